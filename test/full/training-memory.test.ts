import { expect, test } from "@jest/globals";
import { runScript } from "../support/script.js";

/** Never yields and disposes of nothing, while its batches alone come to 625 MiB in 10,000 steps. */
function train(tf) {
  tf.setSeed(1);
  const model = [
    [256, 16],
    [16, 1],
  ].map((shape) => new tf.Variable(tf.heNormal(shape)));
  const optimizer = new tf.Adam();
  const loss = (x) =>
    tf.meanSquaredError(x.at(":", [0, 1]), x.matmul(model[0]).relu().matmul(model[1]));
  const eagerStep = (x) => optimizer.minimize(() => loss(x), model);
  const step = process.env.MODE === "traced" ? tf.trace(eagerStep) : eagerStep;
  const samples = [];
  for (let i = 0; i < 20_000; i++) {
    const value = step(tf.randomNormal([64, 256]));
    if (i % 100 === 0)
      samples.push({ loss: value.item(), mebibytes: process.memoryUsage.rss() / 2 ** 20 });
  }
  return samples;
}

test.each(["traced", "eager"])("10,000 %s training steps leave resident memory flat", (MODE) => {
  const samples = runScript(train, { env: { MODE }, timeout: 5 * 60_000 });
  const peak = (from, to) => Math.max(...samples.slice(from, to).map(({ mebibytes }) => mebibytes));
  // The first 10,000 steps fill the heap's cache and grow the collector's generations to full size.
  expect(peak(100, 200) - peak(0, 100)).toBeLessThan(32);
  expect(samples.at(-1).loss).toBeLessThan(samples[0].loss / 100);
});
