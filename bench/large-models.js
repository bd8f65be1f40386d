/** Writes a chain of dense layers of a given size, in each format. Each gives the path to load. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import * as tf from "tracefn";

const WIDTH = 2500;
const LAYER_BYTES = 4 * WIDTH ** 2;
const SHARD_BYTES = 2 ** 22;

const layersIn = (bytes) => Array.from({ length: bytes / LAYER_BYTES }, (_, i) => i);

function chain(bytes) {
  const weights = layersIn(bytes).map((i) => new tf.Variable(tf.fill([WIDTH, WIDTH], i / 1e6)));
  const apply = ({ x }) => ({ y: weights.reduce((y, w) => y.matmul(w), x) });
  return tf.trace(apply).concrete({ x: tf.spec([null, WIDTH]) });
}

function writeGraphModel(folder, bytes) {
  const shape = [WIDTH, WIDTH];
  const node = layersIn(bytes).flatMap((i) => [
    { name: `w${i}`, op: "Const", attr: { value: { tensor: { dtype: "DT_FLOAT" } } } },
    { name: `x${i + 1}`, op: "MatMul", input: [`x${i}`, `w${i}`] },
  ]);
  node.push({ name: "x0", op: "Placeholder", attr: { dtype: { type: "DT_FLOAT" } } });
  const weights = layersIn(bytes).map((i) => ({ name: `w${i}`, shape, dtype: "float32" }));
  const paths = Array.from({ length: Math.ceil(bytes / SHARD_BYTES) }, (_, i) => `shard${i}.bin`);
  for (const name of paths) writeFileSync(join(folder, name), Buffer.alloc(SHARD_BYTES, 1));
  const json = { modelTopology: { node }, weightsManifest: [{ paths, weights }] };
  writeFileSync(join(folder, "model.json"), JSON.stringify(json));
  return folder;
}

export const LARGE_MODELS = {
  async SavedModel(folder, bytes) {
    const path = join(folder, "model");
    await tf.save(path, { signatures: { serving_default: chain(bytes) } });
    return path;
  },
  GraphDef(folder, bytes) {
    const path = join(folder, "model.pb");
    writeFileSync(path, tf.exportGraphDef(chain(bytes)));
    return path;
  },
  "TF.js": writeGraphModel,
};
