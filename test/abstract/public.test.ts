/** Goes over all that the package exports, so that a new function cannot skip `api`. */
import { describe, expect, test } from "@jest/globals";
import { readFileSync } from "node:fs";
import * as tf from "../../src/index.js";
import { expectClose, expectError } from "../support/expect.js";
import { expectRejection } from "../support/files.js";

const x = tf.tensor([1, 2, 3, 4, 5, 6], { shape: [2, 3] });
const identity = (value) => value;
const isClass = (value) => /^class\b/.test(Function.prototype.toString.call(value));
const functions = Object.entries(tf).filter(
  ([name, value]) => typeof value === "function" && !isClass(value) && name !== "currentContext",
);

/** Each function's parameters as the compiler sees them, such as `["x", "{axis, keepDims}?"]`. */
const reference = readFileSync(new URL("../../docs/api.md", import.meta.url), "utf8");
const documented = new Map(
  Array.from(reference.matchAll(/^### (\w+)\n[^]*?^`\1\((.*?)\)` →/gm), ([, name, list]) => [
    name,
    list.match(/\{.*\}|[.\w]+/g) ?? [],
  ]),
);

/** Only the first of their overloads is read. */
const OVERLOADED = ["trace", "where"];

function expectRefusal(name, action, ...parts) {
  expect(expectError(action, "INVALID_ARGUMENT", ...parts).op).toBe(name);
}

function expectOptions(name, keys, callWith) {
  expectRefusal(name, () => callWith({ colour: 1 }), 'no option "colour"', ...keys);
  expectRefusal(name, () => callWith(1), "must be a plain object", `${name}(`, ...keys);
}

const report = readFileSync(new URL("../../api-report.txt", import.meta.url), "utf8");
const ASYNC = Array.from(report.matchAll(/^function (\w+)\(.*\): Promise</gm), ([, name]) => name);

describe("every function", () => {
  test("is in docs/api.md, which `npm run docs` writes", () => {
    expect(functions.map(([name]) => name).filter((name) => !documented.has(name))).toEqual([]);
  });

  test("refuses options that it does not know, and an argument too many", () => {
    for (const [name, fn] of functions) {
      const parameters = documented.get(name) ?? [];
      const last = parameters.at(-1) ?? "";
      if (last.startsWith("...") || [...OVERLOADED, ...ASYNC].includes(name)) continue;
      const blanks = parameters.map(() => undefined);
      expectError(() => fn(...blanks, 7), "INVALID_ARGUMENT", "given 7");
      if (!last.startsWith("{")) continue;
      expectOptions(name, last.match(/\w+/g), (options) => fn(...blanks.slice(1), options));
    }
  });

  test.each(ASYNC)("that gives a promise rejects them instead: %s", async (name) => {
    const parameters = documented.get(name);
    const blanks = parameters.map(() => undefined);
    const expectRefused = async (args, ...parts) => {
      const { op } = await expectRejection(tf[name](...args), "INVALID_ARGUMENT", ...parts);
      expect(op).toBe(name);
    };
    await expectRefused([...blanks, 7], "given 7");
    if (!parameters.at(-1)?.startsWith("{")) return;
    const keys = parameters.at(-1).match(/\w+/g);
    await expectRefused([...blanks.slice(1), { colour: 1 }], 'no option "colour"', ...keys);
    await expectRefused([...blanks.slice(1), 1], "must be a plain object", `${name}(`, ...keys);
  });

  test("names itself or an op when an argument is of the wrong kind", async () => {
    const unnamed = [];
    for (const [name, fn] of functions.filter(([name]) => name !== "print")) {
      const count = (documented.get(name) ?? []).filter((each) => !each.startsWith("{")).length;
      for (const [first, rest] of [
        [undefined, undefined],
        [x, "a"],
      ]) {
        try {
          await fn(...Array.from({ length: count }, (_, i) => (i === 0 ? first : rest)));
        } catch (error) {
          const isNamed = error.op === name || /^[A-Z]/.test(error.op ?? "");
          if (!isNamed) unnamed.push(`${name}: ${error.message}`);
        }
      }
    }
    expect(unnamed).toEqual([]);
  });
});

test.each([
  ["trace", ["signature", "name"], (options) => tf.trace(identity, options)],
  ["Variable", ["trainable", "name", "dtype"], (options) => new tf.Variable(1, options)],
  ["stack", ["length"], (options) => tf.TensorList.from(x).stack(options)],
  ["GradientTape", ["persistent"], (options) => new tf.GradientTape(options)],
  ["gradient", ["seed", "unconnected"], (options) => new tf.GradientTape().gradient(x, x, options)],
  ["jacobian", ["unconnected"], (options) => new tf.GradientTape().jacobian(x, x, options)],
  ["jvp", ["unconnected"], (options) => new tf.ForwardAccumulator(x, x).jvp(x, options)],
  ["registerOp", ["compute", "gradient"], (options) => tf.registerOp(options)],
  ["SGD", ["learningRate", "momentum"], (options) => new tf.SGD(options)],
  ["Adam", ["learningRate", "beta1"], (options) => new tf.Adam(options)],
  ["AdamW", ["learningRate", "weightDecay"], (options) => new tf.AdamW(options)],
  ["RMSProp", ["learningRate", "rho"], (options) => new tf.RMSProp(options)],
])("%s checks its options too", expectOptions);

// prettier-ignore
test.each([
  ["sum", () => x.sum(1), "sum(x, { axis: 1 })"],
  ["sum", () => x.sum([0, 1], true), "sum(x, { axis: [0, 1], keepDims: true })"],
  ["stack", () => tf.stack([x, x], 1), "stack(values, { axis: 1 })"],
  ["gather", () => tf.gather(x, [0], 1), "gather(x, indices, { axis: 1 })"],
  ["softmax", () => x.softmax(0), "softmax(logits, { axis: 0 })"],
  ["matmul", () => tf.matmul(x, x, true), "matmul(a, b, { transposeA: true })"],
  ["zeros", () => tf.zeros([2], "int32"), 'zeros(shape, { dtype: "int32" })'],
  ["tensor", () => tf.tensor([1], "int32"), 'tensor(values, { dtype: "int32" })'],
  ["tensor", () => tf.tensor([1], undefined, "int32"), "Name each option"],
  ["pad", () => tf.pad([1], [[1, 0]], 5), "pad(x, paddings, { constantValues: 5 })"],
  ["pad", () => tf.pad([1], [[1, 0]], "reflect"), 'pad(x, paddings, { mode: "reflect" })'],
  ["maxPool", () => tf.maxPool(x, 2, "same"), 'maxPool(x, size, { padding: "same" })'],
  ["conv2d", () => tf.conv2d(x, x, 1, "same", "NHWC"), "conv2d(x, filter, { … })"],
  ["layerNorm", () => tf.layerNorm(x, x), "layerNorm(x, { … })"],
  ["sum", () => x.sum(true), "sum(x, { keepDims: true })"],
  ["resize", () => tf.resize(x, [2, 2], true), "{ alignCorners: true })"],
  ["range", () => tf.range(3, { dtype: "float32" }), "range(0, limit, { … })"],
  ["zeros", () => tf.zeros(3), "such as [3]"],
  ["zeros", () => tf.trace((y) => tf.zeros(y.shape)).concrete(tf.spec([null])), "x.dim(i)"],
  ["expandDims", () => x.expandDims(), "an axis or a shape is missing"],
  ["spec", () => tf.spec([-1, 3]), "unknown size as null"],
  ["mean", () => x.mean({ keepdims: true }), "Did you mean mean(x, { keepDims: true })?"],
  ["mean", () => x.mean({ keep_dims: true }), "Did you mean mean(x, { keepDims: true })?"],
  ["trace", () => tf.trace(identity, { signatures: [] }), "trace(fn, { signature: [] })"],
  ["trace", () => tf.trace({ signatures: [] }), "trace({ signature: [] })"],
  ["trace", () => tf.trace(identity, "name"), 'but are "name"'],
  ["watch", () => new tf.GradientTape().watch(x, x), "as one array"],
  ["sum", () => x.sum(null), "but are null"],
  ["sum", () => x.sum(tf.tensor(1, { dtype: "int32" })), "sum(x, { axis: … })"],
  ["transpose", () => x.transpose(1, 0), "(x, perm), but was also given 0"],
  ["reshape", () => x.reshape(2, 3), "as one array"],
  ["gather", () => tf.gather(x, [0.5]), "0.5"],
  ["reshape", () => tf.reshape(x, "a"), '"a"'],
  ["softmax", () => tf.softmax(undefined), "undefined"],
  ["softmax", () => x.softmax({ axis: "last" }), '"last"'],
  ["assign", () => new tf.Variable(1).assign("x"), '"x"'],
  ["push", () => tf.TensorList.from([1]).push(2, 3), "also given 3"],
  ["pad", () => tf.pad([1, 2], [[1, 0]], { mode: "reflect", constantValues: 1 }), "constantValues"],
  ["sum", () => tf.cond(true, () => x.sum(1), () => x), "sum(x, { axis: 1 })"],
])("%s shows the remedy %#", expectRefusal);

test("undefined stands for an argument or an option that is left out", () => {
  expectClose(x.sum(undefined, undefined), 21);
  expectClose(x.sum({ axis: undefined }), 21);
});

test("a function can be the callback of an array's method", () => {
  expect([x, x.neg()].map(tf.sum).map((total) => total.item())).toEqual([21, -21]);
  expectClose([x, x, x].reduce(tf.add), x.mul(3));
  expectClose([x].map(tf.transpose)[0], x.transpose([1, 0]));
});
