import { describe, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { encode, fromText } from "../../src/proto/wire.js";
import { expectClose, expectError } from "../support/expect.js";
import { callOf, constant, entries, FLOAT, functionDef, INT32 } from "./library.js";
import { library, node, RESOURCE, shapeProto, text } from "./library.js";

const single = (...args: [object[], string, object?]) => library(functionDef("f", ...args));
const apply = (bytes, ...args) => tf.importFunction(bytes)(...args) as tf.Tensor;
const negate = functionDef("negate", [node("n", "Neg", ["x"])], "n:y:0");
const hint = (shape) => ({ list: { shape: [shapeProto(shape)] } });
const shapeHint = (shape) => ({
  arg_attr: [{ key: 0, value: { attr: entries({ _output_shapes: hint(shape) }) } }],
});

describe("what another producer may write", () => {
  test("nodes in any order, with absent and undeclared attributes", () => {
    const nodes = [
      node("sum", "Sum", ["square:y:0", "axis:output:0", "^x"], { _class: text("loc:@x") }),
      node("square", "Square", ["x:0"], { T: { type: FLOAT }, newer: { b: true } }),
      constant("axis", [0], INT32),
    ];
    expectClose(apply(single(nodes, "sum:output"), [1, 2]), 5);
  });

  test("effects in the order of their control edges", () => {
    const nodes = [
      node("read", "ReadVariableOp", ["v", "^done"], { dtype: { type: FLOAT } }),
      node("done", "NoOp", ["^add"]),
      node("add", "AssignAddVariableOp", ["v", "x", "^set"]),
      node("set", "AssignVariableOp", ["v", "x"]),
    ];
    const bytes = single(nodes, "read:value:0", { args: { v: RESOURCE, x: FLOAT } });
    const fn = tf.importFunction(bytes, { resources: [new tf.Variable(100)] });
    expectClose(fn(3) as tf.Tensor, 6);
  });

  test("a chain of nodes that is deeper than the stack, last first", () => {
    const link = (i) => node(`n${i}`, "Neg", [i === 0 ? "x" : `n${i - 1}:y:0`]);
    const nodes = Array.from({ length: 20_000 }, (_, i) => link(i)).reverse();
    const fn = tf.importFunction(single(nodes, "n19999:y:0", shapeHint([2])));
    expect(fn.outputs).toEqual([tf.spec([2])]);
  });

  test("a bare FunctionDef", () => expectClose(apply(encode("Function", negate), 2), -2));

  test("a function's name in place of an op", () => {
    const entry = functionDef("f", [node("call", "negate", ["x"])], "call:y:0");
    expectClose(apply(library(entry, negate), 2), -2);
  });

  test("names that mean something to JavaScript", () => {
    const nodes = [node("__proto__", "Neg", ["constructor"], { ["__proto__"]: { b: true } })];
    const def = functionDef("__proto__", nodes, "__proto__:y:0", { args: { constructor: FLOAT } });
    expectClose(tf.importFunction(library(def), { name: "__proto__" })(2) as tf.Tensor, -2);
  });

  test("the entry's shapes are checked, wherever they are recorded", () => {
    for (const hints of [shapeHint([-1, 2]), { attr: entries({ _input_shapes: hint([-1, 2]) }) }]) {
      const bytes = library({ ...negate, ...hints });
      expectClose(apply(bytes, [[1, 2]]), [[-1, -2]]);
      expectError(() => apply(bytes, [1, 2]), "INVALID_ARGUMENT", "float32[null, 2]");
    }
  });

  test("a nested function's stale shapes change nothing", () => {
    const cast = node("cast", "Cast", ["size:output:0"], { DstT: { type: FLOAT } });
    const size = functionDef(
      "size",
      [node("size", "Size", ["x"]), cast],
      "cast:y:0",
      shapeHint([1]),
    );
    const entry = functionDef("f", [callOf("call", "size", ["x"])], "call:output:0");
    expectClose(apply(library(entry, size), [5, 6, 7]), 3);
  });

  test("an imported function is traced and differentiated like any other", () => {
    const square = functionDef("square", [node("s", "Square", ["x"])], "s:y:0");
    const entry = functionDef("f", [callOf("call", "square", ["x"])], "call:output:0");
    const fn = tf.importFunction(library(entry, square));
    const slope = tf.grad((x: tf.Tensor) => (fn(x) as tf.Tensor).sum());
    for (const run of [slope, tf.trace(slope)]) expectClose(run(tf.tensor([1, 3])), [2, 6]);
  });
});

describe("a node whose shapes do not fit", () => {
  const misfit = [
    constant("a", [1, 2]),
    constant("b", [1, 2, 3]),
    node("bad", "AddV2", ["a:output:0", "b:output:0"]),
  ];
  const failsWhenCalled = (bytes) => {
    const fn = tf.importFunction(bytes);
    for (const run of [fn, tf.importFunction(tf.exportFunction(fn))]) {
      expectError(() => run(1), "INVALID_ARGUMENT", "AddV2", "[2]", "[3]");
    }
  };

  test("fails when called", () => failsWhenCalled(single(misfit, "bad:z:0")));

  test("is pruned when nothing needs it", () => expectClose(apply(single(misfit, "x"), 1), 1));

  test("runs as a control output", () =>
    failsWhenCalled(single(misfit, "x", { controls: ["bad"] })));

  test("runs when a result waits for it", () => {
    const waiting = [node("done", "NoOp", ["^bad"]), node("y", "Identity", ["x", "^done"])];
    failsWhenCalled(single([...waiting, ...misfit], "y:output:0"));
  });
});

describe("resources", () => {
  const [sum, count] = [
    new tf.Variable([0, 0], { name: "sum" }),
    new tf.Variable(0, { name: "n" }),
  ];
  const step = tf.trace((x: tf.Tensor) => sum.assignAdd(x).div(count.assignAdd(1)));
  const bytes = tf.exportFunction(step.concrete(tf.spec([2])));

  test("are bound by name", () => {
    const resources = { n: new tf.Variable(1), sum: new tf.Variable([3, 4]) };
    expectClose(tf.importFunction(bytes, { resources })([1, 2]) as tf.Tensor, [2, 3]);
    expect([resources.n.item(), count.item()]).toEqual([2, 0]);
  });

  test("the random state is this process's unless it is given, and comes last", () => {
    const mine = new tf.Variable([0, 0], { name: "random_state" });
    const draw = tf.trace(() => mine.assign(tf.randomUniform([2]))).concrete();
    const drawn = (fn, seed) => (tf.setSeed(seed), [fn().toArray(), fn().toArray()]);
    const importWith = (...resources) => tf.importFunction(tf.exportFunction(draw), { resources });
    expect(drawn(importWith(mine), 7)).toEqual(drawn(draw, 7));
    tf.setSeed(7);
    const own = new tf.Variable(tf.resourcesOf(draw)[1]);
    expect(drawn(importWith(mine, own), 8)).toEqual(drawn(draw, 7));
  });

  test("one variable may stand for two, and stays a variable when exported again", () => {
    const nodes = [
      node("set", "AssignVariableOp", ["a", "x"]),
      node("read", "ReadVariableOp", ["b", "^set"], { dtype: { type: FLOAT } }),
    ];
    const both = single(nodes, "read:value:0", { args: { a: RESOURCE, x: FLOAT, b: RESOURCE } });
    const v = new tf.Variable(0);
    const fn = tf.importFunction(both, { resources: [v, v] });
    const again = tf.importFunction(tf.exportFunction(fn), { resources: tf.resourcesOf(fn) });
    expect([fn(5), again(6)].map((y) => (y as tf.Tensor).item())).toEqual([5, 6]);
  });

  test.each([
    ["none", undefined, '"sum" (float32[2]), "n" (float32[])'],
    ["too few", [sum], 'not given: "n"'],
    ["too many", [sum, count, count], "was given 3"],
    ["another name", { sum, n: count, m: count }, 'was given "m"'],
    ["another shape", [count, count], "Variable float32[]"],
    ["another dtype", [sum, new tf.Variable(0n)], "Variable int64[]"],
    ["a tensor", [sum, tf.tensor(0)], "needs a Variable"],
    ["a lone variable", sum, "an array or an object"],
  ])("refuses %s", (_, resources, message) => {
    expectError(
      () => tf.importFunction(bytes, { resources } as never),
      "INVALID_ARGUMENT",
      message,
    );
  });
});

describe("unknown ops", () => {
  const inner = functionDef("inner", [node("a", "Svd", ["x"]), node("b", "_Keep", ["x"])], "x");
  const outer = functionDef("outer", [node("a", "FFT", ["x"]), callOf("b", "inner", ["x"])], "x");
  const bytes = library(outer, inner, negate);

  test("are all named on the first line", () => {
    expectError(() => tf.importFunction(bytes), "UNIMPLEMENTED", /^.*no op FFT, Svd, _Keep\./);
  });

  test("do not matter where the entry does not reach", () => {
    expectClose(tf.importFunction(bytes, { name: "negate" })(1) as tf.Tensor, -1);
  });
});

describe("refuses", () => {
  test("constants that together stand for more than a file could hold", () => {
    const nodes = ["a", "b", "c"].map((name) => constant(name, [1], FLOAT, [2 ** 28]));
    const bytes = library(functionDef("f", nodes, "x"));
    expectError(() => tf.importFunction(bytes), "INVALID_ARGUMENT", '"c"', "2 GiB");
  });

  const neg = (name, ...input) => node(name, "Neg", input);
  const calling = (name, callee) => functionDef(name, [callOf("c", callee, ["x"])], "c:output:0");
  const tower = Array.from({ length: 300 }, (_, i) => calling(`f${i}`, `f${i + 1}`));
  const int = constant("i", [1], INT32);
  const callNegate = (input, outputs?) =>
    library(functionDef("f", [int, callOf("c", "negate", input, outputs)], "x"), negate);

  test.each([
    ["nothing", new Uint8Array(), "empty"],
    ["text", fromText('function { signature { name: "f" } }'), "text"],
    ["a cut", library(negate).subarray(0, -3), "cut short"],
    ["a tensor", tf.tensorToProto(tf.tensor([1])), "no FunctionDefLibrary"],
    ["a GraphDef", encode("Graph", { node: [node("x", "Placeholder")] }), "GraphDef"],
    [
      "a SavedModel",
      encode("SavedModelOutline", { schema_version: 1, meta_graphs: [fromText("")] }),
      "SavedModel",
    ],
    ["a path", "model.pb", "Read the file"],
    ["a cycle", single([neg("a", "b:y:0"), neg("b", "a:y:0")], "x"), '"a", "b" form a cycle'],
    ["a control cycle", single([neg("a", "x", "^a")], "x"), "cycle"],
    ["recursion", library(calling("f", "g"), calling("g", "f")), 'recursion through "f", "g"'],
    ["a tower of calls", library(...tower, functionDef("f300", [], "x")), "200 deep"],
    ["a missing function", library(calling("f", "g")), '"g" is not in the library'],
    ["a missing node", single([neg("a", "b:y:0")], "x"), '"b:y:0" names no node'],
    ["a missing control input", single([neg("a", "x", "^b")], "x"), '"^b" names no node'],
    ["a missing output", single([neg("a", "x")], "a:y:1"), '"a:y:1" names no'],
    ["a missing result", library({ ...negate, ret: [] }), "nothing is returned"],
    ["a missing control output", single([], "x", { controls: ["a"] }), '"a" names no node'],
    ["a missing input", single([neg("a")], "x"), "but got 0"],
    ["a missing attribute", single([node("a", "Cast", ["x"])], "x"), '"DstT"'],
    [
      "an attribute of another kind",
      single([node("a", "Cast", ["x"], { DstT: { i: 1 } })], "x"),
      "holds no type",
    ],
    ["two nodes of one name", single([neg("a", "x"), neg("a", "x")], "x"), "two nodes"],
    ["two functions of one name", library(negate, negate), "two functions"],
    ["inputs of two dtypes", single([int, node("a", "Mul", ["x", "i:output:0"])], "x"), "int32"],
    ["a wrong T", single([node("a", "Neg", ["x"], { T: { type: INT32 } })], "x"), '"T" is int32'],
    ["a result of another dtype", single([int], "i:output:0"), "declared as float32"],
    ["a call with another dtype", callNegate(["i:output:0"]), "must be float32"],
    ["a call with too many inputs", callNegate(["x", "x"]), "takes 1"],
    ["a wrong Tout", callNegate(["x"], [INT32]), "declared as [int32]"],
    ["a constant of terabytes", single([constant("c", [1], FLOAT, [1e6, 1e6])], "x"), "2 GiB"],
  ])("%s", (_, bytes, message) => {
    expectError(() => tf.importFunction(bytes as never), "INVALID_ARGUMENT", message);
  });

  test("a name that is not there, and lists those that are", () => {
    const importing = (options) => () => tf.importFunction(library(negate), options);
    expectError(importing({ name: "g" }), "INVALID_ARGUMENT", '"g"', '"negate"');
    expectError(importing("negate"), "INVALID_ARGUMENT", "options are: name, resources");
  });

  test("to pass on control characters or endless names", () => {
    const name = `\x1b[2J\n\u202e${"a".repeat(10_000)}`;
    const failures = [
      () => tf.importFunction(library(functionDef(name, [neg(name, `${name}!`)], "x"))),
      () => tf.importFunction(single([node("a", name)], "x")),
      () => tf.importFunction(library(functionDef(name, [], name, { args: { [name]: FLOAT } })))(),
    ];
    for (const fail of failures) expect(fail).toThrow(/^[^\p{C}]{1,600}\n {2}\(from .*\)$/u);
  });
});
