import * as tf from "../../src/index.js";
import type { Case } from "../support/case.js";
import { ints, sample } from "../support/data.js";

const seed = ints([7, -17]);
const wideSeed = tf.tensor([2n ** 40n + 1n, -3n]);

/** The ops that take the seed itself. */
const seeded =
  (op, attrs?, ...bounds) =>
  (s) =>
    tf.currentContext().execute(op, [ints([5]), s, ...bounds], attrs);

const uniform = (options) => (s) => tf.statelessRandomUniform([3], s, options);

// Each `want` is what TensorFlow 2.19 gives.
export const cases: Case[] = [
  {
    name: "uniform",
    fn: uniform({}),
    inputs: [seed],
    want: [0.77838814, 0.27823603, 0.67102337],
    tolerance: 0,
  },
  {
    name: "uniform float64",
    fn: uniform({ dtype: "float64" }),
    inputs: [wideSeed],
    want: [0.07892540433953488, 0.7818530671200876, 0.6661258380649631],
    tolerance: 0,
  },
  {
    name: "uniform float16",
    fn: uniform({ dtype: "float16" }),
    inputs: [seed],
    want: [0.5556640625, 0.3095703125, 0.0234375],
    tolerance: 0,
  },
  {
    name: "uniform bfloat16",
    fn: uniform({ dtype: "bfloat16" }),
    inputs: [seed],
    want: [0.4453125, 0.4765625, 0.1875],
    tolerance: 0,
  },
  {
    name: "uniform int32",
    fn: uniform({ minval: -2e9, maxval: 2e9, dtype: "int32" }),
    inputs: [seed],
    want: [841879097, 1970145597, 429936664],
  },
  {
    name: "uniform int64",
    fn: uniform({ minval: -5, maxval: 1000, dtype: "int64" }),
    inputs: [seed],
    want: [679, 362, 25],
  },
  {
    name: "uniform over all of uint32",
    fn: uniform({ dtype: "uint32" }),
    inputs: [seed],
    want: [2841879097, 3970145597, 2429936664],
  },
  {
    name: "uniform between tensors",
    fn: (s, minval, maxval) => tf.statelessRandomUniform([2, 3], s, { minval, maxval }),
    inputs: [seed, sample([3]), tf.tensor(5)],
  },
  { name: "uniform of nothing", fn: (s) => tf.statelessRandomUniform([0, 3], s), inputs: [seed] },
  {
    name: "normal",
    fn: (s) => tf.statelessRandomNormal([3], s, { mean: 10, stddev: 2 }),
    inputs: [seed],
    want: [11.39349, 9.750151, 11.651026],
  },
  {
    name: "normal float64",
    fn: (s) => tf.statelessRandomNormal([3], s, { dtype: "float64" }),
    inputs: [seed],
    want: [1.2684984786983766, -1.1642973134062782, 0.12206411187543102],
    tolerance: 1e-15,
  },
  {
    name: "normal of a given shape",
    fn: (s, x) => tf.statelessRandomNormal(tf.shape(x), s),
    inputs: [seed, ints([[1, 2, 3]])],
  },
  {
    name: "truncated normal",
    fn: (s) => tf.slice(tf.statelessTruncatedNormal([5001], s), [4998], [3]),
    inputs: [seed],
    want: [-0.52863747, -0.65593195, 0.62824804],
  },
  {
    name: "truncated normal float64",
    fn: (s) => tf.slice(tf.statelessTruncatedNormal([5001], s, { dtype: "float64" }), [4998], [3]),
    inputs: [seed],
    want: [-1.0469295871548816, 1.0190031559474144, -0.03586721060239907],
    tolerance: 1e-15,
  },
  {
    name: "dropout",
    fn: (x, s) => tf.statelessDropout(x, 0.5, s, { noiseShape: [3, 1] }),
    inputs: [tf.ones([3, 2]), seed],
    want: [
      [2, 2],
      [0, 0],
      [2, 2],
    ],
  },
  {
    name: "split",
    fn: (s) => tf.statelessSplit(s),
    inputs: [seed],
    want: [
      [-1453088199, -324821699],
      [-1865030632, 1402471393],
    ],
  },
  { name: "StatelessRandomUniform", fn: seeded("StatelessRandomUniform"), inputs: [wideSeed] },
  { name: "StatelessRandomNormal", fn: seeded("StatelessRandomNormal"), inputs: [seed] },
  {
    name: "StatelessTruncatedNormal",
    fn: seeded("StatelessTruncatedNormal", { dtype: "float16" }),
    inputs: [seed],
  },
  {
    name: "StatelessRandomUniformInt",
    fn: seeded("StatelessRandomUniformInt", {}, ints(3), ints(9)),
    inputs: [seed],
  },
  {
    name: "StatelessRandomUniformFullInt",
    fn: seeded("StatelessRandomUniformFullInt"),
    inputs: [seed],
  },
];
