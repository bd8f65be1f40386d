import { expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { resultsOf } from "../support/case.js";
import { expectClose, expectError } from "../support/expect.js";
import { runScript } from "../support/script.js";
import { functionsIn } from "./library.js";
import { type Program, programs } from "./programs.js";

const exported = (fn, ...specs) => functionsIn(tf.exportFunction(tf.trace(fn).concrete(...specs)));
const names = (items) => items.map(({ name }) => name);

function run({ inputs, calls = 1 }: Program, fn, variables: tf.Variable[]) {
  const results = Array.from({ length: calls }, () => resultsOf(fn(...inputs)));
  return [...results.flat(), ...variables.map((variable) => variable.read())];
}

test.each(Object.keys(programs))("%s: the import does as the original does", (name) => {
  const program = programs[name]();
  const bytes = tf.exportFunction(program.fn);
  const variables = tf.resourcesOf(program.fn);
  const resources = variables.map((variable) => new tf.Variable(variable));
  const got = run(program, tf.importFunction(bytes, { resources }), resources);
  const want = run(program, program.fn, variables);
  expect(got).toHaveLength(want.length);
  got.forEach((result, i) => expectClose(result, want[i], 1e-6));
});

test.each(Object.keys(programs))("%s: equal traces give equal bytes", (name) => {
  const [first, second] = [0, 1].map(() => tf.exportFunction(programs[name]().fn));
  expect(Buffer.compare(first, second)).toBe(0);
});

test("another process gives the same bytes, and loads protobufjs only for them", () => {
  const { hex, loaded } = runScript(async (tf) => {
    const { cache } = (await import("node:module")).createRequire(process.execPath);
    const isLoaded = () => Object.keys(cache).some((path) => path.includes("protobufjs"));
    const before = isLoaded();
    const outer = tf.trace((x) => tf.trace(tf.relu)(x), { name: "outer" });
    const bytes = tf.exportFunction(outer.concrete(tf.spec([2])), { debugInfo: false });
    return { hex: Buffer.from(bytes).toString("hex"), loaded: [before, isLoaded()] };
  });
  const outer = tf.trace((x: tf.Tensor) => tf.trace(tf.relu)(x), { name: "outer" });
  const bytes = tf.exportFunction(outer.concrete(tf.spec([2])), { debugInfo: false });
  expect(hex).toBe(Buffer.from(bytes).toString("hex"));
  expect(loaded).toEqual([false, true]);
});

test("a node has the attributes that its tensors imply, sorted, and TensorFlow's references", () => {
  const [{ node_def, ret }] = exported((x) => tf.addN([x, x, x]), tf.spec([2], "int32"));
  expect(node_def).toMatchObject([
    {
      op: "AddN",
      input: ["arg0", "arg0", "arg0"],
      attr: [
        { key: "N", value: { i: { low: 3 } } },
        { key: "T", value: { type: 3 } },
      ],
    },
  ]);
  expect(ret).toMatchObject([{ key: "output_0", value: "AddN:sum:0" }]);
});

test("the signature keeps its name, and its parameters' names and shapes", () => {
  const context = new tf.TracingContext("predict");
  const specs = [tf.spec([null, 0, 3]), tf.spec([], "int64"), tf.spec(null, "bool")];
  const parameters = specs.map((spec, i) => context.addParameter(spec, ["images", "n", "n"][i]));
  const bytes = tf.exportFunction(context.finalize(parameters));
  const [{ signature }] = functionsIn(bytes);
  expect([signature.name, names(signature.input_arg)]).toEqual(["predict", ["images", "n", "n_1"]]);
  expect(signature.is_stateful).toBe(false);
  expect(tf.importFunction(bytes).inputs).toEqual(specs);
});

test("a function whose name was made legal is still found by it", () => {
  const concrete = tf.trace((x: tf.Tensor) => x, { name: "my model" }).concrete(tf.spec([]));
  expect(tf.importFunction(tf.exportFunction(concrete), { name: "my model" }).name).toBe(
    "my_model",
  );
});

test("nested functions are named by their content, and equal ones appear once", () => {
  const scale = (k) => tf.trace((x: tf.Tensor) => x.mul(k), { name: "scale" });
  const [entry, ...nested] = exported((x) => scale(2)(scale(3)(scale(2)(x))), tf.spec([]));
  expect(entry.node_def).toHaveLength(3);
  const nestedNames = nested.map(({ signature }) => signature.name);
  expect(nestedNames).toEqual(Array(2).fill(expect.stringMatching(/^scale_[0-9a-f]{16}$/)));
  expect(nestedNames[0]).not.toBe(nestedNames[1]);
});

test("the order of effects becomes control edges and control outputs", () => {
  const v = new tf.Variable(0, { name: "v" });
  const fn = (x) => {
    const reads = [v.assign(x).read(), v.assignSub(x).read()];
    v.assignAdd(x);
    return reads;
  };
  const [{ signature, node_def, control_ret }] = exported(fn, tf.spec([]));
  expect(node_def.map(({ name, input }) => [name, ...input].join(" "))).toEqual([
    "AssignVariableOp v arg0",
    "ReadVariableOp v ^AssignVariableOp",
    "AssignSubVariableOp v arg0 ^AssignVariableOp ^ReadVariableOp",
    "ReadVariableOp_1 v ^AssignSubVariableOp",
    "AssignAddVariableOp v arg0 ^AssignSubVariableOp ^ReadVariableOp_1",
  ]);
  expect(signature).toMatchObject({ is_stateful: true, control_output: names(node_def) });
  expect(control_ret.map(({ value }) => value)).toEqual(names(node_def).sort());
});

test("a variable that is only read is a constant, with its value at the export", () => {
  const v = new tf.Variable(2);
  const inner = tf.trace((x: tf.Tensor) => x.mul(v));
  const concrete = tf.trace((x: tf.Tensor) => inner(x).add(v)).concrete(tf.spec([]));
  v.assign(3);
  const bytes = tf.exportFunction(concrete);
  v.assign(4);
  expect(tf.resourcesOf(concrete)).toEqual([]);
  expect(functionsIn(bytes).map(({ signature }) => signature.is_stateful)).toEqual([false, false]);
  expectClose(tf.importFunction(bytes)(10) as tf.Tensor, 33);
});

test("assigned variables are the last arguments, in the order that resourcesOf gives", () => {
  const [a, b, c] = ["a", "b", "c"].map((name) => new tf.Variable([1, 2], { name }));
  const bump = tf.trace(() => void a.assignAdd(b));
  const concrete = tf.trace((x: tf.Tensor) => (c.assign(x), bump())).concrete(tf.spec([2]));
  expect(tf.resourcesOf(concrete).map((v) => [a, b, c].indexOf(v))).toEqual([2, 0]);
  const { input_arg } = functionsIn(tf.exportFunction(concrete))[0].signature;
  expect(names(input_arg)).toEqual(["arg0", "c", "a"]);
  expect(input_arg[1].handle_data).toMatchObject([
    { dtype: 1, shape: { dim: [{ size: { low: 2 } }] } },
  ]);
});

test("a variable that is returned is a result of the export, with its last value", () => {
  const v = new tf.Variable(1);
  const concrete = tf.trace((x: tf.Tensor) => v.assignAdd(x)).concrete(tf.spec([]));
  expect(concrete(tf.tensor(2))).toBe(v);
  const imported = tf.importFunction(tf.exportFunction(concrete), { resources: [v] });
  expect([imported(4), imported(8)].map((y) => (y as tf.Tensor).item())).toEqual([7, 15]);
});

test("a captured tensor is exported even after its disposal", () => {
  const k = tf.tensor([2, 3]);
  const concrete = tf.trace((x: tf.Tensor) => x.mul(k)).concrete(tf.spec([]));
  k.dispose();
  expectClose(tf.importFunction(tf.exportFunction(concrete))(2) as tf.Tensor, [4, 6]);
});

test("refuses what is no concrete function", () => {
  const traced = tf.trace((x: tf.Tensor) => x);
  expectError(() => tf.exportFunction(traced as never), "INVALID_ARGUMENT", "fn.concrete(");
  for (const other of [() => 1, null, undefined, {}]) {
    expectError(() => tf.exportFunction(other as never), "INVALID_ARGUMENT", "trace(fn).concrete");
  }
});

test("refuses a function that captured a tensor of the trace around it", () => {
  const outer = tf.trace((x: tf.Tensor) => {
    tf.exportFunction(tf.trace((y: tf.Tensor) => y.add(x), { name: "inner" }).concrete(x));
  });
  expectError(() => outer(tf.tensor(1)), "INVALID_ARGUMENT", "inner captured a symbolic tensor");
});
