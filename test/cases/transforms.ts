import * as tf from "../../src/index.js";
import type { Case } from "../support/case.js";
import { sample } from "../support/data.js";

const softplus = tf.customGradient((x: tf.Tensor) => [
  x.exp().log1p(),
  (dy) => dy.mul(x.sigmoid()),
]);
const layer = tf.recompute((x: tf.Tensor, w: tf.Tensor) => x.mul(w).tanh());
const checkedSquare = (x: tf.Tensor) => (tf.assert(tf.isFinite(x).all()), x.square());

export const cases: Case[] = [
  { name: "customGradient", fn: softplus, inputs: [tf.tensor([0])], want: [Math.LN2] },
  {
    name: "a call with an effect",
    fn: (x) => tf.trace(checkedSquare)(x),
    inputs: [tf.tensor([3])],
    want: [9],
  },
  { name: "recompute", fn: layer, inputs: [sample([2, 3]), sample([3])] },
  {
    name: "jvp",
    fn: (x, v) => tf.jvp((moved) => moved.square().sum(), x, v)[1],
    inputs: [tf.tensor([1, 2]), tf.tensor([10, 100])],
    want: 420,
  },
];
