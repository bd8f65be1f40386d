/** Small programs that tracing compilers get wrong, with their exact results, for every device. */
import * as tf from "../../src/index.js";

const one = tf.tensor(1);
const zeros = tf.tensor([0, 0]);
const gradientOfSum =
  (f) =>
  (x, ...rest) =>
    tf.grad((moved) => f(moved, ...rest).sum())(x);

function askedTwice(x) {
  const tape = new tf.GradientTape({ persistent: true });
  const y = tape.record(() => {
    tape.watch(x);
    return tf.cond(
      x.greater(0),
      () => x.square(),
      () => x.pow(3),
    );
  });
  return tf.stack([tape.gradient(y, x), tape.gradient(y, x)]);
}

export const EXACT_VALUES: [name: string, fn, inputs: tf.Tensor[], want: unknown][] = [
  ["x * 0", (x) => x.mul(0), [tf.tensor([5, Infinity, NaN])], [0, NaN, NaN]],
  ["(1 - x) + 1e-10", (x) => tf.sub(1, x).add(1e-10), [one], Math.fround(1e-10)],
  ["an int32 sum", (x) => x.sum(), [tf.tensor(Int32Array.of(16777216, 1))], 16777217],
  ["float64 exp", (x) => x.exp(), [tf.tensor(1, { dtype: "float64" })], Math.E],
  [
    "a stride that is longer than the image",
    (x, filter) => tf.conv2d(x, filter, { strides: 3 }),
    [tf.tensor([[[[2]]]]), tf.tensor([[[[2]]]])],
    [[[[4]]]],
  ],
  [
    "prelu with an alpha for each row",
    (x, alpha) => tf.prelu(x, alpha),
    [tf.tensor([-1, -2, 3, -4], { shape: [2, 2] }), tf.tensor([[0.5], [0.25]])],
    [
      [-0.5, -1],
      [3, -1],
    ],
  ],

  [
    "the gradient of clipByNorm at zero",
    gradientOfSum((x) => tf.clipByNorm(x, 1)),
    [zeros],
    [1, 1],
  ],
  ["the gradient of norm at zero", gradientOfSum((x) => tf.norm(x)), [zeros], [0, 0]],
  [
    "the gradient of pow by a negative base",
    gradientOfSum((x, y) => x.pow(y)),
    [tf.tensor(-3), tf.tensor(2)],
    -6,
  ],
  [
    "the gradient of that by the exponent",
    gradientOfSum((y, x) => x.pow(y)),
    [tf.tensor(2), tf.tensor(-3)],
    0,
  ],
  [
    "the gradient of a gather that repeats",
    gradientOfSum((x) => tf.gather(x, [0, 2, 0])),
    [tf.ones([3])],
    [2, 0, 1],
  ],
  [
    "the gradient of conv2d by its filter",
    (filter, x) => gradientOfSum((w) => tf.conv2d(x, w))(filter).reshape([2, 2]),
    [tf.ones([2, 2, 1, 1]), tf.tensor([1, 2, 3, 4, 5, 6, 7, 8, 9], { shape: [1, 3, 3, 1] })],
    [
      [12, 16],
      [24, 28],
    ],
  ],
  [
    "the gradient of a broadcast",
    gradientOfSum((x, y) => x.mul(y)),
    [tf.ones([2, 1]), tf.tensor([1, 10, 100, 1000], { shape: [2, 2] })],
    [[11], [1100]],
  ],
  ["the gradient of a cond, asked twice", askedTwice, [tf.tensor(3)], [6, 6]],
];

/** Nine draws, which must all differ. `mode` traces a function, or does not. */
export function drawsOfBranchesAndTurns(mode): number[] {
  const draw = () => tf.randomUniform([]);
  const turn = ([i, last]) => [i.add(1), draw(), last];
  const f = mode((flag) => [
    tf.cond(flag, draw, draw),
    ...tf.whileLoop(([i]) => i.less(2), turn, [0, 0, 0]).slice(1),
  ]);
  tf.setSeed(1);
  return [true, false, true].flatMap((flag) => f(tf.tensor(flag)).map((x) => x.item()));
}
