import * as tf from "../../src/index.js";
import type { Case } from "../support/case.js";
import { sample } from "../support/data.js";

const softplus = tf.customGradient((x: tf.Tensor) => [
  x.exp().log1p(),
  (dy) => dy.mul(x.sigmoid()),
]);
const layer = tf.recompute((x: tf.Tensor, w: tf.Tensor) => x.mul(w).tanh());
const checkedSquare = (x: tf.Tensor) => (tf.assert(tf.isFinite(x).all()), x.square());
const lookUp = (table: tf.Tensor, ids: tf.Tensor) => table.gather(ids).sin().sum();

/** A recurrence over the first `count` rows of `ids`. */
function embedSteps(table: tf.Tensor, ids: tf.Tensor, count: tf.Tensor) {
  const embed = tf.trace(lookUp);
  const turn = ([i, state]) => [
    i.add(1),
    state
      .add(embed(table, ids.gather(i)))
      .sin()
      .reshape([]),
  ];
  return tf.whileLoop(([i]) => i.less(count), turn, [
    ints(0),
    embed(table, ints(1)).reshape([]),
  ])[1];
}
const ints = (data) => tf.tensor(data, { dtype: "int32" });
const stepInputs = (count) => [
  sample([7, 2]),
  ints([1, 4, 4, 0, 6, 1]).reshape([3, 2]),
  ints(count),
];

export const cases: Case[] = [
  { name: "customGradient", fn: softplus, inputs: [tf.tensor([0])], want: [Math.LN2] },
  {
    name: "a call with an effect",
    fn: (x) => tf.trace(checkedSquare)(x),
    inputs: [tf.tensor([3])],
    want: [9],
  },
  { name: "lookups in a loop", fn: embedSteps, inputs: stepInputs(3) },
  { name: "lookups in a loop of no turns", fn: embedSteps, inputs: stepInputs(0) },
  { name: "recompute", fn: layer, inputs: [sample([2, 3]), sample([3])] },
  {
    name: "jvp",
    fn: (x, v) => tf.jvp((moved) => moved.square().sum(), x, v)[1],
    inputs: [tf.tensor([1, 2]), tf.tensor([10, 100])],
    want: 420,
  },
];
