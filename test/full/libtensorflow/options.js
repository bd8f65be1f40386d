/** Runs one function under the options in its argument, and prints what can be seen of them. */
import { readdirSync } from "node:fs";
import * as tf from "../../../dist/index.js";
import { localSession } from "../../../dist/libtensorflow/provider.js";
import { callable } from "../../../dist/libtensorflow/session.js";

tf.configureTensorFlow(JSON.parse(process.argv[2]));

localSession();
const threads = readdirSync("/proc/self/task").length;

// Five ops that XLA can compile, and one that follows from a constant.
const f = tf.trace(function sample(x) {
  return x.sin().cos().exp().mul(x).add(tf.tanh(0.5));
});
const run = () => tf.withDevice("tensorflow", () => f(tf.zeros([2])).toArray());
const results = [run(), run(), run()];
tf.resetTensorFlow();
results.push(run());

function runsOnAbsentDevice() {
  const session = localSession();
  const handle = session.upload(new Uint8Array(4), { dtype: "float32", shape: [] });
  try {
    return session.execute(callable("Neg", [], 1), "/device:GPU:99", [handle]).length === 1;
  } catch {
    return false;
  }
}

console.log(JSON.stringify({ results, threads, isSoft: runsOnAbsentDevice() }));
