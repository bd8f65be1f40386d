/** Protobuf messages as trees, and the functions that seeds are made of. */
import { readdirSync } from "node:fs";
import { ALL_DTYPES } from "../../../src/abstract/dtype.js";
import { translatedOps } from "../../../src/formats/graph/translations/index.js";
import * as tf from "../../../src/index.js";
import { allOps } from "../../../src/ops/core/op.js";
import { unlessRefused } from "../sandbox.js";

export const OP_NAMES = [...allOps().map(({ name }) => name), ...translatedOps()];
export const ATTR_WORDS = [...ALL_DTYPES, "SAME", "VALID", "EXPLICIT", "NCHW", "NHWC", "NCDHW"];

export function toTree(schema, name, bytes) {
  const type = schema.typeOf(name);
  return type.toObject(type.decode(bytes), { longs: Number });
}

/** Bytes stay as they are, so that a seed may also be mutated on the wire. */
export function fromTree(schema, name, tree) {
  if (tree instanceof Uint8Array) return tree;
  return schema.encode(name, schema.typeOf(name).fromObject(tree));
}

export async function caseTable() {
  const files = readdirSync(new URL("../../cases/", import.meta.url));
  const modules = await Promise.all(files.map((file) => import(`../../cases/${file}`)));
  return modules.flatMap(({ cases }) => cases);
}

/** An argument for a spec. A size that the fuzzer has made huge is left wrong. */
export function argumentFor({ shape, dtype }) {
  return tf.ones(shape?.slice(0, 6).map((size) => Math.min(size ?? 2, 8)) ?? [2], { dtype });
}

/** Runs a function of tensors, and differentiates it. */
export function exercise(fn, inputs) {
  const floats = (xs) => xs.filter(({ dtype }) => dtype.includes("float"));
  const results = (xs) => [fn(...xs)].flat();
  const run = () => results(inputs).map((y) => `${y}`);
  if (!unlessRefused(run) || floats(inputs).length === 0) return;
  const [first] = floats(inputs);
  const loss = (x) =>
    floats(results(inputs.map((y) => (y === first ? x : y))))[0]?.sum() ?? x.sum();
  tf.grad(loss)(first);
}

export async function exerciseModel(path) {
  for (const signature of Object.values((await tf.load(path)).signatures)) {
    const [keys, specs] = [Object.keys, Object.values].map((list) => list(signature.inputSpecs));
    const named = (xs) => Object.fromEntries(keys.map((key, i) => [key, xs[i]]));
    exercise((...xs) => Object.values(signature(named(xs))), specs.map(argumentFor));
  }
}
