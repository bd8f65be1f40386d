import "../support/high-heap.js";
import { expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { machine } from "../../src/wasm-kernels/device.js";
import { shareEverything, testCheckedCases } from "../support/checked-cases.js";
import { testCheckedLayers } from "../support/checked-layers.js";
import { sample } from "../support/data.js";
import { expectClose, expectError } from "../support/expect.js";

shareEverything();
await testCheckedCases(61);
testCheckedLayers(1);

const [x, w] = [sample([300, 64]), sample([64, 64])];
const layer = (y) => y.matmul(w).tanh().softmax();

test("loops and asynchronous calls", async () => {
  const twice = tf.trace(
    (y) =>
      tf.whileLoop(
        ([i]) => i.less(2),
        ([i, z]) => [i.add(1), layer(z)],
        [0, y],
      )[1],
  );
  expectClose(twice(x), layer(layer(x)));
  expectClose(await twice.async(x), layer(layer(x)));
  expect(machine().residency.addressOf(x.storage)).toBeGreaterThan(2 ** 31);
});

test("the heap's end is RESOURCE_EXHAUSTED, and what lies just before it works", () => {
  const expected = layer(x).toArray();
  expectError(() => tf.zeros([2 ** 28]), "RESOURCE_EXHAUSTED", "is full");
  const { heap, residency } = machine();
  residency.spillAll();
  const blocks = [];
  for (let size = 2 ** 29, block; size >= 2 ** 20; size /= 2) {
    while ((block = heap.allocate(size))) blocks.push(block);
  }
  const last = blocks.reduce((a, b) => (a.address > b.address ? a : b));
  // A pointer that steps past the end of a buffer must not wrap to 0.
  expect(2 ** 32 - heap.size).toBe(2 ** 20);
  heap.free(last);
  expectClose(layer(x), expected);
});
