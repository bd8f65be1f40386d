import { expect, test } from "@jest/globals";
import { DENSE, limitsOf } from "../../src/abstract/dtype.js";
import * as tf from "../../src/index.js";
import { encode, fromText } from "../../src/proto/wire.js";
import { expectError } from "../support/expect.js";
import { FLOAT, shapeProto } from "./library.js";

const hex = (bytes: Uint8Array) => Buffer.from(bytes).toString("hex");
const proto = (dtype: number, shape: number[], fields = {}) =>
  encode("Tensor", { dtype, tensor_shape: shapeProto(shape), ...fields });

test("a tensor is its dtype, its shape and its little-endian content", () => {
  const bytes = tf.tensorToProto(tf.tensor([1, -2]));
  expect(hex(bytes)).toBe("0801" + "120412020802" + "2208" + "0000803f" + "000000c0");
});

test.each(DENSE)("%s keeps its extremes, and every shape", (dtype) => {
  const values = [...limitsOf(dtype), ...(dtype.includes("float") ? [NaN, -0] : [0, 1])];
  const matrix = tf.tensor(values, { dtype, shape: [2, 2] });
  for (const x of [matrix, tf.tensor(1, { dtype }), tf.tensor([], { dtype, shape: [3, 0] })]) {
    const copy = tf.tensorFromProto(tf.tensorToProto(x));
    expect([copy.dtype, copy.shape, copy.toArray()]).toEqual([dtype, x.shape, x.toArray()]);
  }
});

test.each([
  ["float32", 1, { float_val: [0.5, -2] }, [0.5, -2, -2]],
  ["float64", 2, { double_val: [0.1] }, [0.1, 0.1, 0.1]],
  ["int32", 3, { int_val: [1, 2, -3] }, [1, 2, -3]],
  ["uint8", 4, { int_val: [255, 1] }, [255, 1, 1]],
  ["int16", 5, { int_val: [] }, [0, 0, 0]],
  ["int8", 6, { int_val: [-128] }, [-128, -128, -128]],
  ["int64", 9, { int64_val: ["9007199254740993", "-1"] }, [9007199254740993n, -1n, -1n]],
  ["bool", 10, { bool_val: [false, true] }, [false, true, true]],
  ["bfloat16", 14, { half_val: [0x3f80, 0xc000] }, [1, -2, -2]],
  ["uint16", 17, { int_val: [65535, 0] }, [65535, 0, 0]],
  ["float16", 19, { half_val: [0x3c00, 0xc000] }, [1, -2, -2]],
  ["uint32", 22, { uint32_val: [4294967295, 0] }, [4294967295, 0, 0]],
  ["uint64", 23, { uint64_val: ["18446744073709551615", "0"] }, [2n ** 64n - 1n, 0n, 0n]],
])("a list of %s values repeats its last one", (dtype, number, fields, want) => {
  const x = tf.tensorFromProto(proto(number, [3], fields));
  expect([x.dtype, x.toArray()]).toEqual([dtype, want]);
});

test("a list need not be packed, and an absent shape is a scalar's", () => {
  expect(tf.tensorFromProto(Buffer.from("08033807", "hex")).toArray()).toBe(7);
});

test("any byte but 0 is true", () => {
  const x = tf.tensorFromProto(proto(10, [3], { tensor_content: Uint8Array.of(0, 1, 200) }));
  expect([...x.dataSync()]).toEqual([0, 1, 1]);
});

test("strings are kept", () => {
  const list = (...words) => proto(7, [3], { string_val: words.map(fromText) });
  const x = tf.tensorFromProto(list("", "größe"));
  expect(hex(tf.tensorToProto(x))).toBe(hex(list("", "größe", "größe")));
  const packed = proto(7, [3], { tensor_content: fromText("\x01\0\x03abä") });
  expect(hex(tf.tensorToProto(tf.tensorFromProto(packed)))).toBe(hex(list("a", "", "bä")));
});

test("the tensor does not share the caller's bytes, which may be a view or a buffer", () => {
  const bytes = tf.tensorToProto(tf.tensor([1, 2]));
  const padded = Uint8Array.of(9, ...bytes, 9);
  const tensors = [padded.subarray(1, -1), bytes.buffer as ArrayBuffer].map(tf.tensorFromProto);
  [padded, bytes].forEach((array) => array.fill(0));
  for (const x of tensors) expect(x.toArray()).toEqual([1, 2]);
});

test("a variable is written as its value", () => {
  const v = new tf.Variable([1, 2]).assignAdd([10, 10]);
  expect(tf.tensorFromProto(tf.tensorToProto(v)).toArray()).toEqual([11, 12]);
});

test.each([
  ["terabytes", proto(FLOAT, [1e6, 1e6], { float_val: [1] }), "4000000000000 bytes"],
  ["a trillion strings", proto(7, [1e12]), "too many"],
  ["short content", proto(FLOAT, [2], { tensor_content: new Uint8Array(7) }), "has 7"],
  ["short strings", proto(7, [2], { tensor_content: fromText("\x01\x02ab") }), "not 2 strings"],
  ["a long list", proto(FLOAT, [1], { float_val: [1, 2] }), "2 are listed"],
  ["an unknown size", proto(FLOAT, [-1]), "[null]"],
  ["a negative size", proto(FLOAT, [-5]), "is no shape"],
  ["a huge rank", proto(FLOAT, Array(1000).fill(1)), "rank 1000"],
  ["no dtype's number", proto(77, []), "77"],
  ["nothing", new Uint8Array(), "no TensorProto"],
  ["text", fromText("dtype: DT_FLOAT"), "no TensorProto"],
  ["a cut", tf.tensorToProto(tf.tensor([1, 2])).subarray(0, -1), "cut short"],
  ["a path", "x.pb", "Read the file"],
  ["null", null, "Uint8Array"],
])("refuses %s", (_, bytes, message) => {
  expectError(() => tf.tensorFromProto(bytes as never), "INVALID_ARGUMENT", message);
});

test("names a dtype that tracefn lacks", () => {
  expectError(() => tf.tensorFromProto(proto(8, [])), "UNIMPLEMENTED", "complex64");
});

test("refuses to write what has no value", () => {
  expectError(() => tf.tensorToProto([1] as never), "INVALID_ARGUMENT", "not a tensor");
  const traced = tf.trace((x: tf.Tensor) => tf.tensorToProto(x));
  expectError(() => traced(tf.tensor(1)), "INVALID_ARGUMENT", "symbolic");
});
