/** Writes the files that the commands of docs/command.md name. */
import { writeFileSync } from "node:fs";
import * as tf from "tracefn";

const weights = new tf.Variable(tf.ones([4, 2]));
const predict = tf.trace((images) => images.matmul(weights));
await tf.save("model", { signatures: { serving_default: predict.concrete(tf.spec([null, 4])) } });
await tf.saveTensor("a.npy", tf.ones([3, 4]));

const node = [
  { name: "x", op: "Placeholder", attr: { dtype: { type: "DT_FLOAT" } } },
  { name: "y", op: "Relu", input: ["x"], attr: { T: { type: "DT_FLOAT" } } },
];
writeFileSync("model.json", JSON.stringify({ modelTopology: { node }, weightsManifest: [] }));
