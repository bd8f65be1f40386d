/** Runs a routine and a fused kernel, each large enough to be shared among threads. */
import assert from "node:assert/strict";
import * as tf from "tracefn";

const SIZE = 512;
tf.configure({ threads: 3 });

// Every sum of these small integers is exact in float32.
const values = new Float32Array(SIZE * SIZE).map((_, i) => i % 7);
const rowSums = new Float32Array(SIZE);
values.forEach((value, i) => (rowSums[Math.floor(i / SIZE)] += value));
const want = values.map((value, i) => (rowSums[Math.floor(i / SIZE)] - value) * 2);

const x = tf.tensor(values, { shape: [SIZE, SIZE] });
const fn = tf.trace((x: tf.Tensor) => x.matmul(tf.onesLike(x)).sub(x).mul(2));
// Workers join in once they have started.
for (let call = 0; call < 30; call++)
  assert.ok(
    fn(x)
      .dataSync()
      .every((y, i) => y === want[i]),
  );
console.log("done");
