import "../support/high-heap.js";
import { expect, test } from "@jest/globals";
import { shareEverything, testCheckedCases } from "../support/checked-cases.js";
import { testCheckedLayers } from "../support/checked-layers.js";
import { runScript } from "../support/script.js";

shareEverything();
await testCheckedCases(1);
testCheckedLayers(10);

test("one tensor of over 2 GiB is read, written, spilled and brought back", () => {
  const outcome = runScript(
    async (tf) => {
      const [rows, width] = [2 ** 19 + 2 ** 12, 1024];
      const last = (y) => y.at(-1).reshape([-1]).at(-1).item();
      // Each element is the number of its row.
      const x = tf
        .range(rows)
        .cast("float32")
        .reshape([rows, 1])
        .add(tf.zeros([width]));
      const images = x.reshape([rows / 64, 64, 64, 16]);
      const results = [
        x.max().item(),
        last(x.max({ axis: 0 })),
        last(x.argmax({ axis: 0 })),
        last(tf.gather(x, [0, rows - 1])),
        last(x.matmul(tf.oneHot([0, 1, 2], width).transpose())),
        last(tf.oneHot([rows - 1], rows).matmul(x)),
        last(tf.topK(x, 1).values),
        last(tf.maxPool(images, 8)),
        last(tf.conv2d(images, tf.fill([1, 1, 16, 1], 1 / 16))),
        last(tf.depthwiseConv2d(images, tf.ones([1, 1, 16, 1]), { strides: 7 })),
        last(
          await tf
            .trace((y) => y.sub(y.min({ axis: 1, keepDims: true })).max({ axis: 1 }))
            .async(x),
        ) +
          rows -
          1,
        x.dataSync().at(-1),
      ];
      // Two do not fit, so each in turn leaves the heap.
      const other = tf.fill([rows, width], rows - 1);
      results.push(last(other), last(x));
      try {
        return x.add(other).shape;
      } catch ({ code }) {
        return {
          wrong: results.map((y) => Number(y) - (rows - 1)).join(""),
          code,
          after: last(x) === rows - 1,
        };
      }
    },
    { timeout: 9 * 60_000 },
  );
  expect(outcome).toEqual({ wrong: "0".repeat(14), code: "RESOURCE_EXHAUSTED", after: true });
});
