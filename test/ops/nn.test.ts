import { test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { cases } from "../cases/nn.js";
import { testCases } from "../support/case.js";
import { positive, sample } from "../support/data.js";
import { expectClose, expectError } from "../support/expect.js";

testCases(cases);

const fused = (inputs, attrs?) => tf.currentContext().execute("FusedBatchNormV3", inputs, attrs);

/** What `FusedBatchNormV3` gives for 12 elements a channel, out of other ops. */
function composed([x, scale, offset, mean, variance], { is_training, exponential_avg_factor }) {
  const used = is_training ? tf.moments(x, { axis: [0, 1, 2] }) : { mean, variance };
  const y = tf.batchNorm(x, used.mean, used.variance, { scale, offset, epsilon: 1e-4 });
  const running = (old, batch) =>
    is_training ? old.add(batch.sub(old).mul(exponential_avg_factor)) : old;
  return [y, running(mean, used.mean), running(variance, used.variance.mul(12 / 11))];
}

test.each([true, false])("FusedBatchNormV3 has two derivatives (training: %s)", (is_training) => {
  const attrs = { is_training, exponential_avg_factor: 0.25 };
  const inputs = [sample([2, 3, 2, 2]), sample([2]), sample([2]), sample([2]), positive([2])];
  const weights = inputs.map((x) => sample([...x.shape]));
  const loss = (ys) => tf.addN(ys.map((y, i) => y.mul(weights[i]).sin().sum()));
  const [actual, expected] = [fused, composed].map((normalize) => {
    const first = tf.grad((xs) => loss(normalize(xs, attrs).slice(0, 3)));
    return [...first(inputs), ...tf.grad((xs) => loss(first(xs)))(inputs)];
  });
  actual.forEach((gradient, i) => expectClose(gradient, expected[i], 1e-3));
});

test("attention weighs the values by the softmax of the scaled scores", () => {
  const query = [[Math.log(3) / 2, 0, 0, 0]];
  expectClose(
    tf.attention(
      query,
      [
        [0, 0, 0, 0],
        [4, 0, 0, 0],
      ],
      [[4], [8]],
    ),
    [[7]],
  );
});

const [one, two] = [tf.ones([1]), tf.ones([2])];

test.each([
  [() => tf.biasAdd([[1, 2]], [1]), "the bias has 1 values"],
  [() => tf.softmax(1), "rank 1 or more"],
  [() => tf.sparseSoftmaxCrossEntropyWithLogits([2], [[0, 0]]), "out of range for 2 classes"],
  [() => fused([tf.ones([1, 1, 1, 2]), two, one, two, two]), "the shape of offset"],
  [() => fused([tf.ones([1, 2]), two, two, two, two]), "must have rank 4"],
])("refuses %s", (action, message) => {
  expectError(action, "INVALID_ARGUMENT", message);
});
