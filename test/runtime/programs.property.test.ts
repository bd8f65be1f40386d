/** Random programs give the same results eager, traced and imported, on any number of threads. */
import { afterAll, expect, test } from "@jest/globals";
import fc from "fast-check";
import * as tf from "../../src/index.js";
import { randomStream } from "../support/data.js";

const SPECIAL = [0, -0, 1, -1, 0.5, NaN, Infinity, -Infinity, 1e-40, 3e38];
const { threads } = tf.configure();
afterAll(() => void tf.configure({ threads }));

/** Whole numbers below 9, which add up exactly in any order; so every result can be compared exactly. */
const coarse = (x) => tf.clipByValue(x, -8, 8).floor();
const v = new tf.Variable(0, { trainable: false });

/** Each takes two matrices of one shape, and gives a third. */
const STEPS = [
  ...[
    tf.add,
    tf.sub,
    tf.mul,
    tf.div,
    tf.pow,
    tf.atan2,
    tf.floorMod,
    tf.divideNoNan,
    tf.squaredDifference,
  ],
  ...[
    tf.exp,
    tf.log,
    tf.tanh,
    tf.sigmoid,
    tf.erf,
    tf.sin,
    tf.sqrt,
    tf.abs,
    tf.sign,
    tf.round,
    tf.softplus,
  ].map((f) => (x) => f(x)),
  (x) => x.mul(0),
  (x) => tf.sub(1, x).add(1e-10),
  (x) => x.relu().add(0),
  (x, y) => tf.maximum(x, y).add(0),
  (x, y) => tf.where(x.less(y), x, y.neg()),
  (x) => x.cast("float16").add(1).cast(x.dtype),
  (x, y) => x.add(tf.where(tf.isNan(y), 0, coarse(y)).cast("int8").mul(100).cast(x.dtype)),
  (x, y) => x.add(coarse(y).sum({ axis: 0 })),
  (x, y) => x.sub(y.max({ axis: 1, keepDims: true }).add(0)),
  (x, y) => x.mul(coarse(y).mean()),
  (x) => tf.cumsum(coarse(x), { axis: 1 }).add(0),
  (x, y) =>
    x.add(
      coarse(y)
        .matmul(tf.ones([y.dim(1), 1], { dtype: y.dtype }))
        .add(0),
    ),
  (x) => x.transpose().reshape(tf.shape(x)),
  (x) => tf.reverse(x, [1]),
  (x, y) => tf.concat([x, y], 1).at([], [1, null, 2]),
  (x) =>
    tf
      .pad(x, [
        [1, 0],
        [0, 1],
      ])
      .at([null, -1], [1, null]),
  (x) => tf.gather(x, tf.range(x.dim(0)).floorDiv(2)),
  (x, y) =>
    tf.cond(
      coarse(x).sum().greater(0),
      () => x.add(y),
      () => y.square(),
    ),
  (x, y) =>
    tf.whileLoop(
      ({ i }) => i.less(3),
      ({ i, z }) => ({ i: i.add(1), z: z.mul(y).add(1) }),
      { i: 0, z: x },
    ).z,
  (x) => x.add(v.assignAdd(1).cast(x.dtype)),
];

const programs = fc.array(fc.tuple(fc.nat(STEPS.length - 1), fc.nat(99), fc.nat(99)), {
  minLength: 1,
  maxLength: 8,
});
const shapes = fc.oneof(
  {
    weight: 5,
    arbitrary: fc.tuple(fc.constantFrom(0, 1, 2, 5, 16), fc.constantFrom(0, 1, 3, 7, 33)),
  },
  { weight: 1, arbitrary: fc.constantFrom([301, 257], [7, 9001]) },
);

function compile(program) {
  return (...inputs) => {
    const values = [...inputs];
    for (const [step, a, b] of program)
      values.push(STEPS[step](values.at(-1 - (a % 2)), values[b % values.length]));
    return values.slice(-2);
  };
}

function inputOf(shape, dtype, next) {
  const draw = () => (next() < 0.1 ? SPECIAL[Math.floor(next() * SPECIAL.length)] : 6 * next() - 3);
  return tf.tensor(Float64Array.from({ length: shape[0] * shape[1] }, draw), { shape, dtype });
}

test("eager, traced and exported programs agree bit for bit", () => {
  const property = fc.property(
    programs,
    shapes,
    fc.constantFrom("float32", "float64"),
    fc.nat(2 ** 20),
    (program, shape, dtype, seed) => {
      const next = randomStream(seed);
      const inputs = [0, 1].map(() => inputOf(shape, dtype, next));
      const fn = compile(program);
      const general = tf.trace(fn).concrete(...inputs.map(() => tf.spec([null, null], dtype)));
      const imported = tf.importFunction(tf.exportFunction(general), {
        resources: tf.resourcesOf(general),
      });
      const run = (f, count) => {
        tf.configure({ threads: count });
        v.assign(0);
        return [...f(...inputs), v].map((y) => ({ shape: y.shape, data: y.dataSync() }));
      };
      const expected = run(fn, 1);
      for (const results of [run(tf.trace(fn), 1), run(fn, 3), run(general, 3), run(imported, 3)]) {
        results.forEach(({ shape, data }, i) => {
          expect(shape).toEqual(expected[i].shape);
          const index = data.findIndex((value, j) => !Object.is(value, expected[i].data[j]));
          expect([index, data[index]]).toEqual([index, expected[i].data[index]]);
        });
      }
    },
  );
  fc.assert(property, {
    seed: Number(process.env.SEED ?? 1),
    numRuns: Number(process.env.RUNS ?? 100),
  });
});
