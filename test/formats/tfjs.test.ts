import { expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { expectClose } from "../support/expect.js";
import { expectRefusal, writeFiles } from "./models.js";

const base64 = (text: string) => Buffer.from(text).toString("base64");
const bytesOf = (...arrays) => Buffer.concat(arrays.map((array) => Buffer.from(array.buffer)));
const weight = (name, dtype = "DT_FLOAT") => ({
  name,
  op: "Const",
  attr: { value: { tensor: { dtype } } },
});
const input = (type = "DT_FLOAT") => ({ name: "x", op: "Placeholder", attr: { dtype: { type } } });

/** The shards end in the middle of weights. */
function writeModel(node, weights, bytes, { paths = ["a.bin", "b.bin"], ...more } = {}) {
  const json = { modelTopology: { node }, weightsManifest: [{ paths, weights }], ...more };
  const shards = { "a.bin": bytes.subarray(0, 5), "b.bin": bytes.subarray(5) };
  return writeFiles({ "model.json": JSON.stringify(json), ...shards });
}

test("weights of every encoding take the dtypes that the graph declares", async () => {
  const quantization = { dtype: "uint8", scale: 0.5, min: -1 };
  const specs = [
    [
      "bytes",
      "DT_FLOAT",
      { dtype: "float32", quantization },
      Uint8Array.of(0, 3, 255),
      [-1, 0.5, 126.5],
    ],
    [
      "halves",
      "DT_HALF",
      { dtype: "float32", quantization: { dtype: "float16" } },
      Uint16Array.of(0x3e00, 0xc000),
      [1.5, -2],
    ],
    [
      "rounded",
      "DT_INT32",
      { dtype: "int32", quantization: { ...quantization, dtype: "uint16" } },
      Uint16Array.of(1001),
      [500],
    ],
    ["wide", "DT_INT64", { dtype: "int32" }, Int32Array.of(-7), [-7n]],
    ["flags", "DT_BOOL", { dtype: "bool" }, Uint8Array.of(0, 2), [false, true]],
  ] as const;
  const folder = await writeModel(
    specs.map(([name, dtype]) => weight(name, dtype)),
    [
      { name: "words", dtype: "string", shape: [1] },
      ...specs.map(([name, , spec, { length }]) => ({ name, shape: [length], ...spec })),
    ],
    bytesOf(Uint8Array.of(2, 0, 0, 0, 104, 105), ...specs.map((spec) => spec[3])),
  );
  const results = (await tf.load(folder)).signatures.serving_default();
  for (const [name, , , , values] of specs) expect(results[name].toArray()).toEqual(values);
});

test.each([
  ["_FusedConv2D", [1, 1, 1, 2], ["BiasAdd", "Prelu"], [3, -10]],
  ["_FusedConv2D", [1, 1, 1, 2], ["BiasAdd", "LeakyRelu"], [3, -2.5]],
  ["FusedDepthwiseConv2dNative", [1, 1, 1, 2], ["NoOp", "Relu6"], [2, 0]],
  ["_FusedMatMul", [1, 2], ["BiasAdd", "Relu"], [3, 0]],
])("%s with %j and %j", async (op, shape, steps, want) => {
  const attr = {
    fused_ops: { list: { s: steps.map(base64) } },
    leakyrelu_alpha: { f: 0.5 },
    strides: { list: { i: ["1", "1", "1", "1"] } },
    padding: { s: [...Buffer.from("SAME")] },
    transpose_a: { b: false },
  };
  const nodes = [
    input(),
    ...["w", "b", "alpha"].map((name) => weight(name)),
    { name: "y", op, input: ["x", "w", "b", "alpha"], attr },
  ];
  const weights = Object.entries({ w: shape, b: [2], alpha: [2] }).map(([name, shape]) => ({
    name,
    shape,
    dtype: "float32",
  }));
  const model = await tf.load(
    await writeModel(nodes, weights, bytesOf(Float32Array.of(1, -3, 1, 1, 2, 2))),
  );
  const { y } = model.signatures.serving_default({ x: tf.fill(shape.with(-1, 1), 2) });
  expectClose(y.reshape([-1]), want);
});

test("the declared outputs are keyed by their nodes, and int32 serves for any integer", async () => {
  const nodes = [
    input("DT_UINT8"),
    { name: "y", op: "Identity", input: ["x"] },
    { name: "z", op: "Identity", input: ["y"] },
  ];
  const signature = { outputs: { scores: { name: "y:0", tensorShape: { unknownRank: true } } } };
  const folder = await writeModel(nodes, [], new Uint8Array(), { signature });
  const x = tf.tensor([200], { dtype: "int32" });
  expect(Object.keys((await tf.load(folder)).signatures.serving_default({ x }))).toEqual(["y"]);
  const model = await tf.load(folder, { outputs: ["scores"] });
  expectClose(model.signatures.serving_default({ x }).scores, [200]);
});

test.each([
  ["NOT_FOUND", /c\.bin.*missing/, [2], ["a.bin", "c.bin"]],
  ["DATA_LOSS", /b\.bin.*truncated/, [3], undefined],
  ["DATA_LOSS", "needs 4000000000000 bytes", [1e6, 1e6], undefined],
  ["INVALID_ARGUMENT", "no shape", [-2], undefined],
  ["INVALID_ARGUMENT", "not inside", [2], ["../0/a.bin"]],
  ["INVALID_ARGUMENT", "twice", [2], ["a.bin", "./a.bin"]],
])("%s: %s", async (code, cause, shape, paths) => {
  const weights = [{ name: "w", dtype: "float32", shape }];
  await expectRefusal(
    await writeModel([weight("w")], weights, new Uint8Array(8), { paths }),
    code,
    cause,
  );
});

test("a weight that the manifest lacks is not taken for zeros", async () => {
  await expectRefusal(
    await writeModel([weight("w")], [], new Uint8Array()),
    "INVALID_ARGUMENT",
    'no weight "w"',
  );
});
