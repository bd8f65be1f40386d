/** One case of each kind of fault that fuzzing has shown. */
import { describe, expect, test } from "@jest/globals";
import { readCsv } from "../../src/cli/inputs/csv.js";
import { parseJson } from "../../src/cli/inputs/json.js";
import { bundleSchema } from "../../src/formats/bundle/schema.js";
import { slicesOf } from "../../src/formats/bundle/slices.js";
import { join } from "../../src/formats/file-system/path.js";
import * as tf from "../../src/index.js";
import { findSelf, membersOf } from "../../src/libtensorflow/cluster/spec.js";
import { encode } from "../../src/proto/wire.js";
import { expectRefusal, graphDef, placeholder, writeFile, writeFiles } from "../formats/models.js";
import { BOOL, constant, functionDef, INT32, node, shapeProto, text } from "../proto/library.js";
import { expectError } from "../support/expect.js";
import { expectRejection } from "../support/files.js";

const execute = (op: string, ...inputs: tf.Tensor[]) => tf.currentContext().execute(op, inputs);

describe("an input that is no array", () => {
  test("as a shape, once the op has a plan", () => {
    const x = tf.ones([1]);
    x.reshape([1]);
    const { handle } = new tf.Variable([1]);
    expectError(() => execute("Reshape", x, handle), "INVALID_ARGUMENT", "resource");
  });

  test("to a translation", async () => {
    const ones = { list: { i: [1, 1, 1, 1] } };
    const nodes = [
      ...[placeholder("x", [1, 1, 1, 1], 21), constant("w", [1], 1, [1, 1, 1])],
      node("y", "Dilation2D", ["x", "w"], { strides: ones, rates: ones, padding: text("SAME") }),
    ];
    await expectRefusal(await writeFile(graphDef(nodes)), "INVALID_ARGUMENT", "variant");
  });
});

test("branches that give unequal numbers of results", async () => {
  const [one, none] = [functionDef("one", [], "x"), functionDef("none", [], "x")];
  none.signature.output_arg = [];
  const attrs = { then_branch: { func: { name: "one" } }, else_branch: { func: { name: "none" } } };
  const nodes = [placeholder("p", [], BOOL), placeholder("x"), node("y", "If", ["p", "x"], attrs)];
  await expectRefusal(await writeFile(graphDef(nodes, one, none)), "INVALID_ARGUMENT", "branches");
});

test("a slice without a length has the whole axis", () => {
  const bytes = bundleSchema.encode("BundleEntry", { slices: [{ extent: [{}] }] });
  const { slices } = bundleSchema.decode("BundleEntry", bytes)!;
  expect(slicesOf("w", [3], slices)).toEqual([
    { key: "\0w\0\x01\x01\x01\x80\x7f", start: [0], shape: [3] },
  ]);
});

test("JSON with an object in place of a number", () => {
  const [members, index] = [membersOf({ worker: ["a:1"] }), JSON.parse('{ "toString": 0 }')];
  expectError(() => findSelf(members, "worker", index), "INVALID_ARGUMENT", "no task an object");
});

describe("a small number that stands for much work", () => {
  const inputs = [placeholder("x"), constant("axis", [0], INT32, [])];

  test.each([
    node("y", "Split", ["axis", "x"], { num_split: { i: 1e7 } }),
    node("y", "_SwitchN", ["x", "axis"], { num_outs: { i: 65535 } }),
  ])("as the outputs of a $op", async (y) => {
    const path = await writeFile(graphDef([...inputs, y, node("z", "Neg", ["y"])]));
    await expectRefusal(path, "INVALID_ARGUMENT", "outputs");
  });

  test("as the parts of nothing", () => {
    expectError(() => tf.zeros([0]).split(2 ** 30), "RESOURCE_EXHAUSTED", "too many");
  });

  test("as a size of an empty tensor", () => {
    const x = tf.tensorFromProto(
      encode("Tensor", { dtype: 1, tensor_shape: shapeProto([2 ** 40, 0]) }),
    );
    expectError(() => tf.shape(x), "INVALID_ARGUMENT", "too large for int32");
    expect(tf.shape(x, { dtype: "int64" }).toArray()).toEqual([2n ** 40n, 0n]);
    expectError(() => x.toArray(), "RESOURCE_EXHAUSTED");
  });

  test("as the length of a list of sizes", () => {
    const sizes = tf.zeros([2 ** 24 + 1], { dtype: "int32" });
    expectError(() => execute("Reshape", tf.ones([1]), sizes), "RESOURCE_EXHAUSTED");
  });
});

// None of these would end within a test's time if it took time quadratic in its length.
describe("long text", () => {
  const [spaces, length] = [" ".repeat(2 ** 19), 2 ** 19];

  test("as the command's input", () => {
    expect(readCsv(`1${spaces}2`, false, {})).toEqual([[1, 2]]);
    expect(parseJson(`[1,${spaces}2]\n[3]`)).toEqual([[1, 2], [3]]);
    expect(() => parseJson('\\"'.repeat(length))).toThrow("no JSON");
  });

  test("as an equation", () => {
    expectError(() => tf.einsum("a".repeat(255), tf.ones([1])), "INVALID_ARGUMENT", "254 labels");
  });

  test("as a path", () => {
    expect(join("memory://a", "b/".repeat(length))).toBe(`memory://a${"/b".repeat(length)}`);
  });

  test("as a glob", async () => {
    await expectRejection(tf.glob(`memory://a/${"(".repeat(length)}*`), "INVALID_ARGUMENT");
    const folder = await writeFiles({});
    await (await tf.getFileSystem("memory")).makeDirectory(folder + "/d".repeat(20));
    expect(await tf.glob(`${folder}${"/**".repeat(20)}/variables`)).toEqual([
      `${folder}/variables`,
    ]);
  });
});
