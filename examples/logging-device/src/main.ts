/** Shows what a device sees of eager code, of a gradient, and of a traced call. */
import * as tf from "tracefn";
import { readFlags } from "../../shared/command.ts";
import { loggingDevice } from "./logging-device.ts";

const { device } = readFlags({ device: "cpu" });
const logged = loggingDevice("log", device, (line) => console.log(`  ${line}`));

function norm(x: tf.Tensor): tf.Tensor {
  return x.square().sum().sqrt();
}

console.log("Eager code, op by op:");
const x = tf.tensor([3, 4]).to(logged);
console.log(norm(x).item());

console.log("Its gradient:");
console.log(tf.grad(norm)(x).toArray());

console.log("Traced, as one call:");
console.log((await tf.trace(norm).async(x)).item());
