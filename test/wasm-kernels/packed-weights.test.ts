import { expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { runScript } from "../support/script.js";

const CALLS = 7;

/** Small whole numbers, whose products and sums are exact. */
function counting(shape: number[], start = 0) {
  const size = shape.reduce((a, b) => a * b);
  return tf.tensor(
    Float32Array.from({ length: size }, (_, i) => ((i * i + start) % 11) - 5),
    { shape },
  );
}

/** The product, by ops that pack nothing. */
const bySums = (a, b) => tf.expandDims(a, 2).mul(b).sum({ axis: 1 }).dataSync();

test("a weight gives the same bits before and after it is packed, and can still be read", () => {
  const x = tf.sin(counting([21, 300]));
  for (const transposeB of [false, true]) {
    const w = tf.cos(counting(transposeB ? [37, 300] : [300, 37]));
    const before = w.dataSync();
    const results = Array.from({ length: CALLS }, () => tf.matmul(x, w, { transposeB }).dataSync());
    for (const result of results) expect(result).toEqual(results[0]);
    expect(w.dataSync()).toEqual(before);
    expect(w.mul(1).dataSync()).toEqual(before);
    expect(tf.matmul(x, w, { transposeB }).dataSync()).toEqual(results[0]);
  }
});

test("a variable is packed again after every kind of change", () => {
  const x = counting([24, 40]);
  const w = new tf.Variable(counting([40, 48]));
  const infer = tf.trace((x) => x.matmul(w));
  const train = tf.trace((x) => {
    const y = x.matmul(w);
    w.assignAdd(tf.ones([40, 48]));
    return y;
  });
  const changes = [
    () => w.assignAdd(tf.ones([40, 48])),
    () => w.assign(counting([40, 48], 3)),
    () => train(x),
  ];
  for (const change of [...changes, ...changes]) {
    const results = Array.from({ length: CALLS }, (_, i) => (i % 2 ? infer(x) : x.matmul(w)));
    change();
    for (const result of results) expect(result.dataSync()).toEqual(results[0].dataSync());
    expect(infer(x).dataSync()).toEqual(bySums(x, w));
  }
});

test("a constant may be a factor, a part of one, a term and a result at once", () => {
  const [x, w] = [counting([32, 32]), counting([32, 32], 1)];
  const part = tf.slice(w, [8, 0], [24, 32]);
  const left = counting([32, 24]);
  const expected = [bySums(x, w), bySums(left, part), w.add(x).dataSync(), w.dataSync()];
  const uses = (x, left, w) => [
    x.matmul(w),
    left.matmul(tf.slice(w, [8, 0], [24, 32])),
    w.add(x),
    w,
  ];
  const [captured, passed] = [tf.trace((x, left) => uses(x, left, w)), tf.trace(uses)];
  for (let i = 0; i < CALLS; i++) {
    for (const results of [captured(x, left), passed(x, left, w)]) {
      expect(results.map((result) => result.dataSync())).toEqual(expected);
    }
  }
});

test("a loop packs the factor that stays, and not the one that it changes", () => {
  const turn = ({ i, a, b }, w) => ({
    i: i.add(1),
    a: tf.sign(a.matmul(w).add(a.matmul(b))),
    b: b.neg(),
  });
  const start = (a, b) => ({ i: tf.tensor(0), a, b });
  const loop = tf.trace(
    (a, b, w) =>
      tf.whileLoop(
        ({ i }) => i.less(3),
        (state) => turn(state, w),
        start(a, b),
      ).a,
  );
  const [a, b, w] = [0, 1, 2].map((i) => counting([24, 24], i));
  const expected = turn(turn(turn(start(a, b), w), w), w).a.dataSync();
  for (let i = 0; i < CALLS; i++) expect(loop(a, b, w).dataSync()).toEqual(expected);
});

test("weights that fill the heap are packed in their own room, or not at all", () => {
  const sums = runScript((tf) => {
    tf.configure({ maxHeapBytes: 2 ** 24 });
    const x = tf.ones([20, 1024]);
    return [[1, 1, 1], [3]].map((widths) => {
      const weights = widths.map((width) => tf.fill([1024, 1000 * width], 2));
      const f = tf.trace((x) => tf.addN(weights.map((w) => x.matmul(w).max())));
      return [f(x).item(), f(x).item(), weights[0].min().item()];
    });
  });
  expect(sums).toEqual([
    [6144, 6144, 2],
    [2048, 2048, 2],
  ]);
});
