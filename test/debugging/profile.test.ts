import { expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { expectClose, expectError } from "../support/expect.js";

/** The line that calls this, as the start of a location. */
const line = () => /profile\.test\.ts:\d+:/.exec(new Error().stack.split("\n")[2])[0];
const filled = (...shape) =>
  tf.tensor(new Float32Array(shape.reduce((a, b) => a * b)).fill(0.5), { shape });
const runsOf = ({ kernels }, op) =>
  kernels.filter(({ ops }) => ops.includes(op)).reduce((sum, { count }) => sum + count, 0);

const x = filled(100);

test("a fused kernel has its ops, its lines, and the bytes that it moves", () => {
  const lines = [];
  const f = tf.trace(function fused(t, u) {
    const scaled = (lines.push(line()), t.mul(u));
    return (lines.push(line()), scaled.exp());
  });
  const [matrix, row] = [filled(8, 100), filled(100)];
  const { result, kernels, calls } = tf.profile(() => [f(matrix, row), f(matrix, row)][1]);
  expectClose(result, matrix.mul(row).exp());
  expect(kernels).toEqual([
    {
      steps: ["map"],
      ops: ["Mul", "Exp"],
      locations: lines.map((part) => expect.stringContaining(part)),
      device: "cpu",
      timedBy: "clock",
      count: 2,
      totalMs: expect.any(Number),
      bytesRead: 2 * 3600,
      bytesWritten: 2 * 3200,
    },
  ]);
  expect(calls).toMatchObject([{ function: "fused", device: "cpu", mode: "sync", count: 2 }]);
});

test("preparing is told apart from running, and folding is no run", () => {
  const f = tf.trace((t) => t.add(tf.tensor([1, 2]).sin().sum()));
  const [first, second] = [tf.profile(() => f(x)), tf.profile(() => f(x))];
  const { totalMs, ...parts } = first.times;
  for (const ms of Object.values(parts)) expect(ms).toBeGreaterThan(0);
  expect(Object.values(parts).reduce((a, b) => a + b)).toBeCloseTo(totalMs);
  expect(second.times).toMatchObject({ traceMs: 0, lowerMs: 0, compileMs: 0 });
  expect(first.kernels.map(({ ops }) => ops)).toEqual([["AddV2"]]);
});

test("eager ops have a row for each line, and a gradient has the forward op's", () => {
  let forward;
  const f = (t) => ((forward = line()), t.tanh()).sum();
  const { kernels } = tf.profile(() => {
    x.neg();
    x.neg();
    tf.grad(f)(x);
  });
  expect(kernels.filter(({ ops }) => ops[0] === "Neg")).toHaveLength(2);
  expect(kernels.find(({ ops }) => ops[0] === "TanhGrad").locations[0]).toContain(forward);
});

test("a lookup reads what it picks, and not the whole table", () => {
  const [table, indices] = [filled(1000, 10), tf.tensor([1, 5], { dtype: "int32" })];
  const { kernels } = tf.profile(() => table.gather(indices));
  // The two indices become two offsets, and those pick two rows of 40 bytes.
  expect(kernels.find(({ steps }) => steps[0] === "map")).toMatchObject({
    bytesRead: 96,
    bytesWritten: 88,
  });
});

test("steps that run in bands are one row, without what they only hand on", () => {
  const f = tf.trace((t) => t.softmax());
  const large = filled(2048, 256);
  const profile = tf.profile(() => f(large));
  expect(profile.kernels).toMatchObject([
    { ops: ["Softmax"], bytesRead: 2 ** 21, bytesWritten: 2 ** 21 },
  ]);
  expect(profile.kernels[0].steps).toEqual(expect.arrayContaining(["reduce", "map"]));
  expect(String(profile)).toMatch(
    /2\.0 MiB +2\.0 MiB +cpu +reduce\+.* Softmax +profile\.test\.ts:\d+\n/,
  );
  expect(String(profile)).toContain("run as one job");
});

const loop = tf.trace(
  (t, n) =>
    tf.whileLoop(
      ([i]) => i.less(n),
      ([i, y]) => [i.add(1), y.cos()],
      [0, t],
    )[1],
);

test("a long loop counts every turn, and keeps only the first events", async () => {
  const turns = tf.tensor(50_000);
  for (const profile of [
    tf.profile(() => loop(x, turns)),
    await tf.profile(() => loop.async(x, turns)),
  ]) {
    expect(runsOf(profile, "Cos")).toBe(50_000);
    const { traceEvents, otherData } = profile.toChromeTrace();
    expect(traceEvents.length).toBeLessThan(5000);
    expect(otherData.isComplete).toBe(false);
  }
});

test("a profile has what its function causes, across awaits, and nothing else", async () => {
  const [sin, cos] = [tf.trace((t) => t.sin()), tf.trace((t) => t.cos())];
  let inner;
  const [first, second] = await Promise.all([
    tf.profile(async () => {
      await sin.async(x);
      inner = tf.profile(() => sin(x));
      return 7;
    }),
    tf.profile(() => cos.async(x)),
    cos.async(x),
  ]);
  expect([first, inner, second].map((p) => [runsOf(p, "Sin"), runsOf(p, "Cos")])).toEqual([
    [2, 0],
    [1, 0],
    [0, 1],
  ]);
  expect(first.result).toBe(7);
  expect(second.calls).toMatchObject([{ mode: "async", count: 1 }]);
});

test("the Chrome trace has named rows whose spans nest", async () => {
  const f = tf.trace((t) => t.exp().sum(), { name: "drawn" });
  const profile = await tf.profile(() => Promise.all([f(x), f.async(x), f.async(x)]));
  await profile.saveChromeTrace("memory://profile.json");
  const files = await tf.getFileSystem("memory");
  const { size } = await files.stat("memory://profile.json");
  const text = new TextDecoder().decode(await files.read("memory://profile.json", 0, size));
  const { traceEvents } = JSON.parse(text);
  const names = (ph) => traceEvents.filter((event) => event.ph === ph).map(({ name }) => name);
  expect(names("X")).toEqual(
    expect.arrayContaining(["trace drawn", "drawn", "lower drawn", "Exp Sum"]),
  );
  expect([names("b"), names("e")]).toEqual([
    ["drawn", "drawn"],
    ["drawn", "drawn"],
  ]);
  const spans = traceEvents.filter(({ ph }) => ph === "X");
  spans.forEach(({ tid, ts, dur }, i) => {
    expect(traceEvents).toContainEqual(expect.objectContaining({ name: "thread_name", tid }));
    const within = spans
      .slice(i + 1)
      .filter((next) => next.tid === tid && next.ts < ts + dur - 1e-4);
    for (const next of within) expect(next.ts + next.dur).toBeLessThan(ts + dur + 1e-4);
  });
});

test("a failure passes through, and ends the profile", async () => {
  expectError(() => tf.profile(() => x.reshape([7])), "INVALID_ARGUMENT", "Reshape");
  await expect(tf.profile(() => Promise.reject(new Error("mine")))).rejects.toThrow("mine");
  expect(String(tf.profile(() => {}))).toContain("No kernel ran.");
});
