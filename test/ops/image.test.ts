import { expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { cases } from "../cases/image.js";
import { testCases } from "../support/case.js";
import { sample } from "../support/data.js";
import { expectClose, expectError } from "../support/expect.js";

testCases(cases);

test.each([false, true])("resize's gradient is its transpose (aligned: %s)", (alignCorners) => {
  const [x, weights] = [sample([2, 5, 3, 2]), sample([2, 3, 7, 2])];
  const resize = (images) => tf.resize(images, [3, 7], { alignCorners });
  const transposed = (w) => tf.grad((images) => resize(images).mul(w).sum())(x);
  expectClose(transposed(weights).mul(x).sum(), resize(x).mul(weights).sum());
  expectClose(tf.grad((w) => transposed(w).mul(x).sum())(weights), resize(x));
});

function intersectionOverUnion(a: number[], b: number[]) {
  const area = ([y1, x1, y2, x2]) => Math.max(0, y2 - y1) * Math.max(0, x2 - x1);
  const both = area(a.map((edge, i) => (i < 2 ? Math.max : Math.min)(edge, b[i])));
  return both / (area(a) + area(b) - both);
}

test.each([0, 0.3])("suppression follows its definition (sigma: %s)", (softNmsSigma) => {
  const corners = sample([60, 2]);
  const boxes = tf.concat([corners, corners.add(sample([60, 2], { low: 0.5, high: 2 }))], 1);
  const scores = sample([60], { low: 0, high: 1 });
  const weight = (iou) => (softNmsSigma ? Math.exp(-(iou ** 2) / 2 / softNmsSigma) : +(iou <= 0.2));

  const rows = boxes.toArray<number[][]>();
  const left = [...scores.dataSync()];
  const chosen: { index: number; score: number }[] = [];
  for (let score; (score = Math.max(...left)) > 0.05;) {
    const index = left.indexOf(score);
    chosen.push({ index, score });
    rows.forEach((box, i) => (left[i] *= weight(intersectionOverUnion(box, rows[index]))));
    left[index] = 0;
  }

  const options = { iouThreshold: 0.2, scoreThreshold: 0.05, softNmsSigma };
  const actual = tf.nonMaxSuppressionWithScores(boxes, scores, 2 ** 31 - 1, options);
  expect(chosen.length).toBeGreaterThan(8);
  expectClose(
    actual.indices,
    chosen.map(({ index }) => index),
  );
  expectClose(
    actual.scores,
    chosen.map(({ score }) => score),
  );
});

const image = tf.ones([1, 2, 2, 1]);
const box = [[0, 0, 1, 1]];

test.each([
  [() => tf.resize(image, [0, 1]), "cannot be resized to [0, 1]"],
  [() => tf.resize(tf.ones([1, 0, 2, 1]), [1, 1]), "at least 1"],
  [() => tf.resize(image, [1]), "[1] and [2]"],
  [() => tf.resize(image, [1, 1], { method: "cubic" as never }), 'method is "cubic"'],
  [() => tf.nonMaxSuppression(box, [1, 2], 1), "[1, 4] and [2, 4]"],
  [() => tf.nonMaxSuppression(box, [1], -1), "is -1"],
  [() => tf.nonMaxSuppression(box, [1], 1, { iouThreshold: 2 }), "NonMaxSuppressionV3: the IoU"],
  [() => tf.nonMaxSuppressionWithScores(box, [1], 1, { softNmsSigma: -1 }), "sigma is -1"],
])("refuses %s", (action, message) => {
  expectError(action, "INVALID_ARGUMENT", message);
});
