import { expect, test } from "@jest/globals";
import { cloneAll } from "../../src/wasm-kernels/slabs.js";
import { runScript } from "../support/script.js";

test("20,000 undisposed results of 256 KB in one synchronous loop stay under 1 GB", () => {
  const { peak, first, last } = runScript((tf) => {
    const step = tf.trace((x) => x.add(1));
    const kept = tf.ones([65536]);
    let x = kept;
    for (let i = 0; i < 20_000; i++) x = i % 2 ? step(x) : x.add(1);
    return {
      peak: process.resourceUsage().maxRSS * 1024,
      first: kept.sum().item(),
      last: x.max().item(),
    };
  });
  expect([first, last]).toEqual([65536, 20_001]);
  expect(peak).toBeLessThan(1e9);
});

test("half a million undisposed scalars, and as many short vectors, leave little behind", () => {
  const { bytes, totals } = runScript(
    (tf) => {
      let [x, y] = [tf.tensor(0), tf.zeros([32])];
      for (let i = 0; i < 500_000; i++) [x, y] = [x.add(1), y.add(1)];
      globalThis.gc();
      return { bytes: process.memoryUsage().heapUsed, totals: [x.item(), y.max().item()] };
    },
    { flags: ["--expose-gc"] },
  );
  expect(totals).toEqual([500_000, 500_000]);
  expect(bytes).toBeLessThan(50e6);
});

test("live tensors may outgrow the heap, a call that does not fit fails, and the next one works", () => {
  const { sums, errors, after } = runScript((tf) => {
    tf.configure({ maxHeapBytes: 2 ** 25 });
    const tensors = Array.from({ length: 24 }, (_, i) => tf.fill([2 ** 20], i));
    const attempts = [
      () => tf.zeros([2 ** 24]),
      () => tf.trace(tf.addN)(tensors),
      () => tf.zeros([2 ** 20, 2 ** 20]),
    ];
    const errors = attempts.map((attempt) => {
      try {
        return attempt().shape;
      } catch (error) {
        return `${error.code} ${error.message}`;
      }
    });
    return {
      sums: tensors.map((x) => x.mean().item()),
      errors,
      after: tf
        .ones([2 ** 22])
        .sum()
        .item(),
    };
  });
  expect(sums).toEqual([...Array(24).keys()]);
  expect(errors).toEqual([
    expect.stringMatching(/^RESOURCE_EXHAUSTED Fill: .*32 MiB is full: 64 MiB.*smaller batches/),
    expect.stringMatching(/^RESOURCE_EXHAUSTED AddN: /),
    expect.stringMatching(/^RESOURCE_EXHAUSTED Fill: .*float32\[1048576, 1048576\]/),
  ]);
  expect(after).toBe(2 ** 22);
});

test("a trace keeps neither its instance nor an object argument alive", () => {
  const collected = runScript(
    async (tf) => {
      const f = tf.trace(function (x, other) {
        return x.mul(this.scale).add(other.scaled(x));
      });
      class Model {
        scale = 2;
        scaled = tf.trace(function (x) {
          return x.mul(this.scale);
        });
      }
      const receiver = new Model();
      const references = [true, false].map((isReceiver) => {
        const model = new Model();
        f.call(isReceiver ? model : receiver, tf.tensor(1), isReceiver ? receiver : model);
        return new WeakRef(model);
      });
      await new Promise((resolve) => setTimeout(resolve));
      globalThis.gc();
      return [
        ...references.map((reference) => reference.deref() === undefined),
        f.traceCount,
        receiver.scale,
      ];
    },
    { flags: ["--expose-gc"] },
  );
  expect(collected).toEqual([true, true, 2, 2]);
});

test("an input in the middle of the heap does not keep a result from fitting", () => {
  const total = runScript((tf) => {
    tf.configure({ maxHeapBytes: 2 ** 25, threads: 1 });
    const filler = tf.zeros([14, 2 ** 18]);
    const row = tf.ones([2 ** 18]);
    filler.dispose();
    return tf
      .broadcastTo(row, [24, 2 ** 18])
      .sum()
      .item();
  });
  expect(total).toBe(24 * 2 ** 18);
});

test("kernels, routines and workers give the same results above 2 GiB", () => {
  const [low, high, heapBytes] = runScript(async (tf) => {
    const compute = () => {
      tf.setSeed(1);
      const [a, image] = [tf.randomNormal([300, 257]), tf.randomNormal([2, 33, 33, 8])];
      const convolve = (x) => tf.maxPool(tf.conv2d(x, tf.ones([3, 3, 8, 4])), 2).sum();
      const results = [a.matmul(a.transpose()), tf.sort(a), tf.gather(a, [5, 2])];
      return [...results, tf.grad(convolve)(image)].map((x) => x.square().sum().item());
    };
    tf.configure({ threads: 2 });
    const before = compute();
    // Blocks that are never touched take addresses, but no memory.
    const { heap } = (await import("./dist/wasm-kernels/device.js")).machine();
    heap.allocate(2 ** 31);
    for (let size = 2 ** 24; size >= 64; size /= 2) while (heap.allocate(size).address < 2 ** 31);
    tf.configure({ threads: 3 });
    return [before, compute(), heap.size];
  });
  expect([high, heapBytes > 2 ** 31]).toEqual([low, true]);
});

test("the room for tensors does not depend on the number of threads", () => {
  const totals = runScript((tf) => {
    tf.configure({ maxHeapBytes: 2 ** 24, threads: 6 });
    return [4, 15].map(
      (rows) =>
        tf
          .ones([rows, 2 ** 18])
          .sum()
          .item() /
        2 ** 18,
    );
  });
  expect(totals).toEqual([4, 15]);
});

test("copies that share a buffer are whole, apart, and aligned for every dtype", () => {
  const sources = Array.from({ length: 600 }, (_, i) => new Uint8Array((i * 7) % 300).fill(i));
  const copies = cloneAll(sources);
  expect(copies.map(String)).toEqual(sources.map(String));
  expect(copies.filter(({ byteOffset }) => byteOffset % 8 !== 0)).toEqual([]);
  expect(new Set(copies.map(({ buffer }) => buffer)).size).toBeLessThan(200);
});
