/** TensorFlow's own tape differentiates the twins in control_flow.py, and must find our gradients. */
import { beforeAll, describe, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { expectClose } from "../support/expect.js";
import { doubles, MODES } from "../support/modes.js";
import { askTensorFlow, readTensor, TIMEOUT_MS, writeTensor } from "../support/tensorflow.js";

const branch = (x) =>
  tf.cond(
    x.sum().greater(0),
    () => x.square().mul(x.sum()),
    () => x.sin().mul(x),
  );
const growWith = (step) => (x) =>
  tf.whileLoop(
    (y) => y.abs().sum().less(20),
    (y) => y.mul(1.5).add(step(y.tanh().mul(x)).mul(0.1)),
    x,
  );

const FUNCTIONS = {
  branch,
  choice: (x) =>
    tf.switchCase(tf.argmax(x).cast("int32"), [() => x.neg(), () => x.exp(), () => x.mul(x.max())]),
  loop: growWith((y) => y),
  branch_in_loop: growWith(branch),
  scan: (x) => tf.scan((state, item) => state.mul(item).sin().add(item), x, x.sum()),
};
/** They take different branches and numbers of turns. With the last, no loop turns at all. */
const POINTS = [
  [0.5, -0.25, 1],
  [-2, 0.75, -1],
  [15, 3, -4],
].map(doubles);
const seed = doubles([1, -2, 0.5]);

let answers;
beforeAll(() => {
  const questions = Object.keys(FUNCTIONS).flatMap((twin) =>
    POINTS.map((x) => ({ twin, inputs: [x, seed].map(writeTensor) })),
  );
  answers = askTensorFlow(questions);
}, TIMEOUT_MS);

describe.each(MODES)("%s, the gradient is TensorFlow's", (_, inner, outer) => {
  Object.entries(FUNCTIONS).forEach(([name, f], i) =>
    test(`for ${name}`, () => {
      const loss = inner((x) => f(x).mul(seed).sum());
      const gradient = outer(tf.grad(loss));
      POINTS.forEach((x, j) => {
        expectClose(gradient(x), readTensor(answers[i * POINTS.length + j]));
      });
    }),
  );
});
