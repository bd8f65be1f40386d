import { describe, expect, jest, test } from "@jest/globals";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import * as tf from "../../src/index.js";
import { expectError } from "../support/expect.js";

const { metrics } = tf;
const x = tf.tensor([1, 2, 3]);

function textOf(name) {
  return metrics
    .prometheus()
    .split("\n")
    .filter((line) => line.replace(/^# \w+ /, "").startsWith(name));
}

async function messagesOf(name, action) {
  const messages = [];
  const listener = (message) => messages.push(message);
  subscribe(name, listener);
  try {
    await action();
  } finally {
    unsubscribe(name, listener);
  }
  return messages;
}

describe("the library's metrics", () => {
  test("count traces, compilations, and the hits and misses of each cache", () => {
    const read = () => [
      metrics.value("tracefn_traces_total", { function: "counted" }),
      metrics.value("tracefn_compilations_total", { kind: "plan", device: "cpu" }),
      ...["trace", "plan", "kernel"].flatMap((cache) => [
        metrics.value("tracefn_cache_hits_total", { cache }),
        metrics.value("tracefn_cache_misses_total", { cache }),
      ]),
    ];
    const f = tf.trace((t) => t.mul(t).add(t), { name: "counted" });
    const before = read();
    for (const size of [5, 5, 5, 6]) f(tf.tensor(new Float32Array(size)));
    // The second shape needs a plan, but has the kernel of the first.
    expect(read().map((count, i) => count - before[i])).toEqual([2, 2, 2, 2, 2, 2, 1, 1]);
  });

  test("time each call once, by function, device and mode, and count those that fail", async () => {
    const inner = tf.trace((t) => t.gather([3]), { name: "within" });
    const f = tf.trace(
      (t) =>
        tf.cond(
          t.sum().greater(0),
          () => inner(t),
          () => t.slice([0], [1]),
        ),
      { name: "timed" },
    );
    const good = tf.ones([4]);
    f(good);
    await f.async(good);
    await f.async(good.neg());
    const departure = new AbortController();
    const cancelled = f.async(good, { signal: departure.signal });
    departure.abort();
    await expect(cancelled).rejects.toThrow("aborted");
    const count = (name, labels) => metrics.value(name, { function: "timed", ...labels });
    expect(count("tracefn_call_duration_seconds", { device: "cpu", mode: "sync" })).toBe(1);
    expect(count("tracefn_call_duration_seconds", { mode: "async" })).toBe(3);
    expect(count("tracefn_call_errors_total")).toBe(1);
    expect(metrics.prometheus()).not.toMatch(/duration.*(ifTrue|within)/);
  });

  test("follow the heap", () => {
    const used = () => metrics.value("tracefn_heap_used_bytes");
    const before = used();
    const large = tf.tensor(new Float32Array(2 ** 18));
    expect(used() - before).toBe(2 ** 20);
    expect(metrics.value("tracefn_heap_size_bytes")).toBeGreaterThan(used());
    large.dispose();
    expect(used()).toBe(before);
  });
});

test("traces, compilations and calls are published", async () => {
  const f = tf.trace((t, i) => t.cos().gather(i), { name: "published" });
  expect(await messagesOf("tracefn:trace", () => f.concrete(x, tf.spec([], "int32")))).toEqual([
    {
      function: "published",
      location: expect.stringContaining("metrics.test.ts"),
      durationMs: expect.any(Number),
    },
  ]);
  const [inside, outside] = [0, 9].map((i) => tf.tensor(i, { dtype: "int32" }));
  const compiled = await messagesOf("tracefn:compile", () => f(x, inside));
  expect(compiled.at(-1)).toMatchObject({ kind: "plan", device: "cpu" });
  expect(compiled[0]).toMatchObject({ kind: "kernel", device: "cpu" });
  const calls = await messagesOf("tracefn:call", async () => {
    await f.async(x, inside);
    expect(() => f(x, outside)).toThrow();
  });
  expect(calls).toMatchObject([
    { function: "published", device: "cpu", mode: "async", error: undefined },
    { mode: "sync", error: expect.any(tf.TraceFnError) },
  ]);
});

test("spills are counted and published", async () => {
  const { maxHeapBytes } = tf.configure();
  const before = metrics.value("tracefn_spilled_bytes_total", { device: "cpu" });
  const spills = await messagesOf("tracefn:spill", () => {
    tf.configure({ maxHeapBytes: 2 ** 24 });
    const count = metrics.value("tracefn_heap_size_bytes") / 2 ** 21 + 10;
    const kept = Array.from({ length: count }, (_, i) => tf.fill([2 ** 19], i));
    tf.configure({ maxHeapBytes });
    return kept;
  });
  expect(spills).toHaveLength(1);
  expect(spills[0].bytes).toBeGreaterThanOrEqual(2 ** 21);
  expect(metrics.value("tracefn_spilled_bytes_total") - before).toBe(spills[0].bytes);
});

describe("the user's metrics", () => {
  test("give Prometheus's text, with cumulative buckets and escapes", () => {
    const help = 'a \\ and "b"\nmore';
    const sizes = metrics.histogram("sizes", { help, labels: ["path"], buckets: [1, 2.5] });
    for (const size of [1, 2, 2.5, 7]) sizes.observe(size, { path: 'a"\\\n' });
    const path = String.raw`path="a\"\\\n"`;
    expect(textOf("sizes")).toEqual([
      String.raw`# HELP sizes a \\ and "b"\nmore`,
      "# TYPE sizes histogram",
      `sizes_bucket{${path},le="1"} 1`,
      `sizes_bucket{${path},le="2.5"} 3`,
      `sizes_bucket{${path},le="+Inf"} 4`,
      `sizes_sum{${path}} 12.5`,
      `sizes_count{${path}} 4`,
    ]);
    const level = metrics.gauge("level");
    expect(textOf("level")).toEqual(["# TYPE level gauge", "level 0"]);
    level.set(-Infinity);
    expect(textOf("level")[1]).toBe("level -Inf");
  });

  test("are read as values, and defining one again gives the same", () => {
    const define = () => metrics.counter("jobs_total", { labels: ["code", "ok"] });
    define().inc(2, { ok: true, code: 200 });
    const earlier = metrics.values().jobs_total;
    define().inc(undefined, { code: "200", ok: true });
    define().inc(4, { code: 500, ok: false });
    expect(earlier.series).toEqual([{ labels: { code: "200", ok: "true" }, value: 2 }]);
    expect([{ code: 200 }, {}].map((labels) => metrics.value("jobs_total", labels))).toEqual([
      3, 7,
    ]);
  });

  test("refuse what Prometheus would, and change nothing", () => {
    const counter = metrics.counter("strict_total", { labels: ["a"] });
    const histogram = metrics.histogram("waits");
    for (const [action, part] of [
      [() => metrics.counter("9lives"), "no digit"],
      [() => metrics.counter("a\n"), "no digit"],
      [() => metrics.counter("tracefn_mine"), "library's own"],
      [() => metrics.gauge("g", { labels: ["__a"] }), '"__a"'],
      [() => metrics.gauge("g", { labels: ["a", "a"] }), "twice"],
      [() => metrics.histogram("h", { labels: ["le"] }), "buckets"],
      [() => metrics.histogram("h", { buckets: [2, 1] }), "greater"],
      [() => counter.inc(-1, { a: 1 }), "at least 0"],
      [() => counter.inc({ a: 1 }), "then the labels"],
      [() => counter.inc(1), "{ a: … }"],
      [() => counter.inc(1, { a: 1, b: 2 }), 'no label "b"'],
      [() => counter.inc(1, { a: undefined }), "undefined"],
      [() => histogram.observe(NaN), "finite"],
    ]) {
      expectError(action, "INVALID_ARGUMENT", part);
    }
    expectError(() => metrics.gauge("strict_total"), "ALREADY_EXISTS");
    expectError(() => metrics.counter("waits_count"), "ALREADY_EXISTS");
    expectError(() => metrics.value("g"), "NOT_FOUND");
    expect(metrics.values().strict_total.series).toEqual([]);
  });
});

test("the sets of labels stay bounded", () => {
  const warn = jest.spyOn(console, "warn").mockImplementation(() => {});
  const users = metrics.counter("visits_total", { labels: ["user"], maxSeries: 3 });
  for (let user = 0; user < 10; user++) users.inc(1, { user });
  expect(metrics.values().visits_total.series.map(({ value }) => value)).toEqual([1, 1, 1, 7]);
  expect(warn).toHaveBeenCalledTimes(1);
  warn.mockRestore();

  for (let i = 0; i < 220; i++) tf.trace((t) => t, { name: `made${i}` })(x);
  expect(metrics.values().tracefn_traces_total.series.length).toBeLessThanOrEqual(201);
  expect(metrics.value("tracefn_call_duration_seconds", { function: "(other)" })).toBeGreaterThan(
    19,
  );
});
