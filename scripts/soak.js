/**
 * Runs a seeded mix of chores for a long time, and fails unless memory stays flat.
 *
 *     npm run soak -- [--minutes 30 | --iterations N] [--seed 1] [--only CHORE] [--narrow]
 */
import { setImmediate } from "node:timers/promises";
import { parseArgs } from "node:util";
import * as tf from "tracefn";
import { makeChores } from "./soak/chores.js";

const MIB = 2 ** 20;
const ITERATIONS_A_SAMPLE = 200;
/** In MiB: by how much the level at the end may pass the peak of the warm-up. */
const ALLOWED_GROWTH = { "JS heap": 4, "WASM heap": 32, external: 32, RSS: 64 };

const { values: options } = parseArgs({
  options: {
    minutes: { type: "string", default: "30" },
    iterations: { type: "string" },
    seed: { type: "string", default: "1" },
    only: { type: "string" },
    narrow: { type: "boolean" },
  },
});

// Thousands of throwaway kernels do not belong in the user's cache.
process.env.TRACEFN_CACHE_DIR = "off";

let heap;
WebAssembly.Memory = class extends WebAssembly.Memory {
  constructor(limits) {
    heap = super(limits);
  }
};

async function sample() {
  // The second pass takes what finalizers and weak references let go of after the first.
  for (let pass = 0; pass < 2; pass++) await setImmediate(globalThis.gc());
  const { heapUsed, external, rss } = process.memoryUsage();
  const bytes = { "JS heap": heapUsed, "WASM heap": heap.buffer.byteLength, external, RSS: rss };
  return Object.fromEntries(Object.entries(bytes).map(([name, count]) => [name, count / MIB]));
}

let state = Number(options.seed);
const below = (limit) => (state = (state * 48271) % 2147483647) % limit;
tf.setSeed(state);
const named = makeChores(below, options.narrow);
const chores = options.only ? [named[options.only]] : Object.values(named);

const samples = [];
const minutes = () => performance.now() / 60_000;
let iterations = 0;
while (options.iterations ? iterations < options.iterations : minutes() < options.minutes) {
  for (let i = 0; i < ITERATIONS_A_SAMPLE; i++, iterations++) {
    // Most chores follow each other without a turn of the event loop, where no finalizer runs.
    const pending = chores[below(chores.length)]();
    if (pending) await pending;
  }
  samples.push(await sample());
  const figures = Object.entries(samples.at(-1)).map(([name, x]) => `${name} ${x.toFixed(1)}`);
  console.error(`${minutes().toFixed(1)} min, ${iterations} iterations: ${figures.join(", ")}`);
}

// The first half is the warm-up, in which the bounded caches fill.
const half = Math.ceil(samples.length / 2);
const lastQuarter = samples.slice(-Math.ceil(half / 2));
console.log(`${iterations} iterations in ${minutes().toFixed(1)} minutes. In MiB:`);
for (const [name, allowed] of Object.entries(ALLOWED_GROWTH)) {
  const sorted = (part) => part.map((figures) => figures[name]).sort((a, b) => a - b);
  const before = sorted(samples.slice(0, half)).at(-1);
  // The median, since a thread that starts or an optimising compiler makes a peak that passes.
  const after = sorted(lastQuarter)[(lastQuarter.length - 1) >> 1];
  const isFlat = samples.length > 1 && after - before <= allowed;
  const halves = `at most ${before.toFixed(1)} in the first half, ${after.toFixed(1)} at the end`;
  console.log(`${name}: ${halves}: ${isFlat ? "flat" : "GROWS"}`);
  if (!isFlat) process.exitCode = 1;
}
