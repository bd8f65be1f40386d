import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, jest, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { readKit, statementsFor } from "../../src/standalone/link.js";
import { allOps } from "../../src/ops/core/op.js";
import { tracefn } from "../support/cli.js";
import { sample } from "../support/data.js";
import { expectClose, expectError } from "../support/expect.js";
import { thisLine } from "../support/modes.js";
import {
  compileInto,
  importModule,
  plain,
  temporaryFolders,
  tensorOf,
  writeFiles,
} from "../support/standalone.js";

const newFolder = temporaryFolders();

async function moduleOf(fn, ...signature: tf.TensorSpec[]) {
  const folder = newFolder();
  const { warnings } = compileInto(folder, tf.trace(fn, { name: "f", signature }).concrete());
  return { ...(await importModule(folder)), folder, warnings };
}

function failureOf(action: () => unknown) {
  try {
    action();
  } catch (error) {
    return error as tf.TraceFnError;
  }
  throw new Error("nothing failed");
}

test("every op can be linked, and needs nothing of Node", () => {
  const names = allOps().map(({ name }) => name);
  expect(Object.keys(readKit().ops).sort()).toEqual(names.sort());
  expect(statementsFor(names, ["start", "configure", "setSeed"]).length).toBeGreaterThan(0);
});

describe("a module with unknown sizes", () => {
  const weights = sample([3, 5]);
  const fn = (x: tf.Tensor, y: tf.Tensor) => [
    x.matmul(weights).softmax(),
    x.sum({ axis: 0 }).add(y.transpose().square().mean()),
  ];
  const loading = moduleOf(fn, tf.spec([null, 3]), tf.spec([null, null]));

  test("gives the eager results for any, without the interpreter's warning", async () => {
    const { default: run, warnings } = await loading;
    const warn = jest.spyOn(console, "warn");
    for (const [rows, height, width] of [
      [0, 2, 2],
      [1, 1, 1],
      [2, 1, 9],
      [7, 0, 3],
      [20_011, 300, 131],
    ]) {
      const inputs = [sample([rows, 3]), sample([height, width])] as const;
      const want = fn(...inputs);
      run(...inputs.map(plain)).forEach((y, i) => expectClose(tensorOf(y), want[i], 1e-4));
    }
    expect([warnings, warn.mock.calls]).toEqual([[], []]);
    warn.mockRestore();
  });

  test("holds only its own routines", async () => {
    const bytes = readFileSync(join((await loading).folder, "model.wasm"));
    const names = WebAssembly.Module.exports(new WebAssembly.Module(bytes)).map(({ name }) => name);
    expect(names).toContain("matmul_packed_float32");
    expect(names.filter((name) => /float64|int|convolve|pool|sort/.test(name))).toEqual([]);
  });

  test("takes flat and nested values alike", async () => {
    const { default: run } = await loading;
    const want = run({ data: [1, 2, 3, 4, 5, 6], shape: [2, 3] }, [[1]]);
    expect(run(Float32Array.of(1, 2, 3, 4, 5, 6), { data: [[1]] })).toEqual(want);
    expect(want[0].shape).toEqual([2, 5]);
  });

  test.each([
    [[[[1, 2, 3]]], /it takes \(arg0, arg1\), but was given 1 arg/],
    [[[[1, 2]], [[1]]], /arg0 must be float32\[null, 3\], but its shape is \[1, 2\]/],
    [[new Float32Array(4), [[1]]], /its length, 4, is no multiple of 3/],
    [[new Int32Array(3), [[1]]], /it is a Int32Array. Pass a Float32Array/],
    [[new DataView(new ArrayBuffer(12)), [[1]]], /Pass a Float32Array/],
    [[[[1, 2, 3]], new Float32Array(4)], /arg1 must be .* Pass \{ data, shape \}/],
    [[{ data: [1, 2], shape: [1, 3] }, [[1]]], /holds 3 values, but 2 were given/],
    [[{ data: [[1, 2, 3]], dtype: "int32" }, [[1]]], /its dtype is "int32"/],
    [[[[1, 2, 3], [4]], [[1]]], /ragged/],
    [[[[1, "2", 3]], [[1]]], /is "2", not a number/],
    [[null, [[1]]], /it is null/],
    [["1,2,3", [[1]]], /it is "1,2,3"/],
  ])("refuses wrong arguments: %#", async (args, message) => {
    const { default: run, TraceFnError } = await loading;
    const error = failureOf(() => run(...args));
    expect(error).toBeInstanceOf(TraceFnError);
    expect([error.code, error.message]).toEqual([
      "INVALID_ARGUMENT",
      expect.stringMatching(message),
    ]);
  });
});

describe("a first call", () => {
  const [filter, kernel] = [sample([3, 3, 16, 16]), sample([4 * 4 * 16, 24])];
  const fn = (x: tf.Tensor, picks: tf.Tensor) => {
    const features = tf
      .conv2d(x, filter)
      .relu()
      .reshape([x.dim(0), 256]);
    const offsets = tf.range(0, x.dim(0)).cast("float32").reshape([-1, 1]);
    return features.matmul(kernel).add(offsets).softmax().gather(picks, { axis: 1 });
  };
  const folder = newFolder();
  const concrete = tf.trace(fn).concrete(tf.spec([null, 6, 6, 16]), tf.spec([2], "int32"));
  const { files } = compileInto(folder, concrete, { shapes: [[[5, 6, 6, 16], [2]]] });
  const freshModule = async () => {
    const copy = newFolder();
    writeFiles(copy, files);
    return (await importModule(copy)).default;
  };

  test("is planned ahead for one item and for the shapes that were asked for", () => {
    const keys = String(files.get("model.mjs")).match(/(?<="\d+,)float32\[.*?\]/g);
    expect(keys).toEqual(["float32[5, 6, 6, 16]", "float32[1, 6, 6, 16]"]);
  });

  test.each([1, 5, 19])("gives the bits of later calls, with a batch of %i", async (batch) => {
    const [run, x] = [await freshModule(), sample([batch, 6, 6, 16])];
    const [first, ...later] = [0, 1, 2].map(() => run(plain(x), [23, 0]));
    expect(later).toEqual([first, first]);
    expectClose(tensorOf(first), fn(x, tf.tensor([23, 0], { dtype: "int32" })), 1e-4);
  });

  test("that was planned ahead names the op whose check fails", async () => {
    const run = await freshModule();
    expect(failureOf(() => run(new Float32Array(6 * 6 * 16), [24, 0])).op).toBe("GatherV2");
  });
});

test("branches, loops, lists and masks stay, and a failure names its line", async () => {
  let line = "";
  const table = tf.tensor([10, 20, 30]);
  const fn = (x: tf.Tensor, n: tf.Tensor) => {
    const kept = tf.booleanMask(x, x.greater(0));
    const running = tf.scan((sum, item) => sum.add(item), x, tf.tensor(0));
    const [, total] = tf.whileLoop(
      ([i]) => i.less(n),
      ([i, sum]) => ((line = thisLine()), [i.add(1), sum.add(table.gather(i))]),
      [tf.tensor(0, { dtype: "int32" }), tf.tensor(0)],
    );
    return [
      kept,
      running,
      tf.cond(
        n.greater(1),
        () => total.sqrt(),
        () => x.sum(),
      ),
    ];
  };
  const { default: run } = await moduleOf(fn, tf.spec([null]), tf.spec([], "int32"));
  for (const [x, n] of [
    [[1, -2, 3], 3],
    [[-1], 0],
    [[4, 5], 1],
  ] as const) {
    const want = fn(tf.tensor(x), tf.tensor(n, { dtype: "int32" }));
    run(x, n).forEach((y, i) => expectClose(tensorOf(y), want[i]));
  }
  const error = failureOf(() => run([1], 4));
  expect([error.op, error.location]).toEqual(["GatherV2", expect.stringContaining(line)]);
  expect(error.location).toMatch(/^test.standalone/);
});

test("variables keep their values between calls, and draws follow the seed", async () => {
  const total = new tf.Variable([0, 0], { name: "total" });
  const fn = (x: tf.Tensor) => [total.assignAdd(x).read(), tf.randomUniform([2])];
  const { default: run, variables, setSeed, warnings } = await moduleOf(fn, tf.spec([2]));
  expect(warnings).toEqual([expect.stringContaining('"total"')]);
  expect(failureOf(() => run([1, 2])).code).toBe("FAILED_PRECONDITION");
  expect(() => variables.total.assign([1])).toThrow(/must be float32\[2\]/);
  variables.total.assign([10, 20]);
  [setSeed, tf.setSeed].forEach((seed) => seed(7));
  for (const want of [
    [11, 22],
    [12, 24],
  ]) {
    const [sum, draw] = run([1, 2]).map(tensorOf);
    expectClose(sum, want);
    expectClose(draw, tf.randomUniform([2]), 0);
  }
  expect([...variables.total.read().data]).toEqual([12, 24]);
});

test("a function that accepts no size that was tried is interpreted, and says so", async () => {
  const fn = (x: tf.Tensor) =>
    x
      .reshape([x.dim(0).sub(40_000), 2])
      .exp()
      .max();
  const { default: run, warnings } = await moduleOf(fn, tf.spec([null]));
  expect(warnings).toEqual([expect.stringContaining("--shapes")]);
  const x = sample([80_000]);
  const warn = jest.spyOn(console, "warn").mockImplementation(() => {});
  expectClose(tensorOf(run(plain(x))), x.exp().max());
  expect(warn.mock.calls).toEqual([[expect.stringContaining("--shapes '[[80000]]'")]]);
  warn.mockRestore();
});

test("a list cannot leave a module", () => {
  const fn = (x: tf.Tensor) => tf.TensorList.from(x);
  const concrete = tf.trace(fn).concrete(tf.spec([2]));
  expectError(() => compileInto(newFolder(), concrete), "UNIMPLEMENTED", /Stack a list/);
});

describe("the command", () => {
  const folder = newFolder();
  const text = "a'\"`${x}\\ */ </script>\u2028é";
  const fn = (x: tf.Tensor) => (tf.assert(x.greater(0), text), x.neg());
  const bytes = tf.exportFunction(tf.trace(fn, { name: "class" }).concrete(tf.spec([])));
  writeFiles(folder, [
    ["in.pb", bytes],
    ["text.pb", "no model"],
  ]);
  const compile = (file: string, ...args: string[]) =>
    tracefn("compile", join(folder, file), "--out", join(folder, "out"), ...args);

  test("writes a module whose text stays text, and which misses a damaged file", async () => {
    const name = "it's #1%";
    const { status, stdout } = await compile("in.pb", "--name", name, "--no-debug-info");
    expect([status, stdout.match(/\.[.\w]+$/gm)]).toEqual([
      0,
      [".mjs", ".wasm", ".weights", ".d.ts", ".d.mts"],
    ]);
    const read = (extension: string) => readFileSync(join(folder, "out", name + extension));
    expect(String(read(".d.ts"))).toContain('declare function class_1(arg0: Input<"float32"');
    expect(String(read(".mjs"))).not.toMatch(/<\/script|compile\.test/);
    const { default: run } = await importModule(join(folder, "out"), name);
    expect(run(2).data[0]).toBe(-2);
    expect(() => run(-2)).toThrow(text);

    const other = newFolder();
    writeFiles(
      other,
      [".mjs", ".wasm"].map((extension) => [name + extension, read(extension)]),
    );
    writeFiles(other, [[`${name}.weights`, "cut"]]);
    await expect(importModule(other, name)).rejects.toMatchObject({ code: "DATA_LOSS" });
  });

  test("compiles a SavedModel's signature, by names, with its variables' values", async () => {
    const total = new tf.Variable(5, { name: "total" });
    const add = tf.trace(({ by }) => ({ "the sum": total.assignAdd(by).read() }));
    await tf.save(join(folder, "counter"), {
      signatures: { add: add.concrete({ by: tf.spec([]) }) },
    });
    expect(await compile("counter")).toMatchObject({ status: 0, stderr: "" });
    const { default: run, variables } = await importModule(join(folder, "out"), "counter");
    expect([1, 2].map((by) => run({ by })["the sum"].data[0])).toEqual([6, 8]);
    expect(variables.total.read().data[0]).toBe(8);
    expect(() => run({ bye: 1 })).toThrow("it takes one object, { by }, but was given { bye }");
  });

  test.each([
    [["missing.pb"], 1, /missing\.pb/],
    [["text.pb"], 1, /text\.pb/],
    [["in.pb", "--signature", "g"], 1, /no function "g"/],
    [["in.pb", "--shapes", "[[2]]"], 1, /\[\[2\]\] do not fit \[\[\]\]/],
    [["in.pb", "--shapes", "2x3"], 2, /--shapes takes/],
    [["in.pb", "--name", "../x"], 2, /without a folder/],
  ])("refuses %j", async ([file, ...args], status, message) => {
    expect(await compile(file, ...args)).toEqual({
      status,
      stdout: "",
      stderr: expect.stringMatching(message),
    });
  });
});
