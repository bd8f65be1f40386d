/** One thread of peak.js. It does the named work for a round, and answers with its rate a second. */
import { parentPort } from "node:worker_threads";
import { timeRepeatedly } from "./timing.js";

/** Enough independent sums to hide the latency of each, and few enough to stay in registers. */
const SUMS = 12;
const [UNROLLING, TURNS] = [4, 100_000];
/** More than a processor's caches hold. */
const COPY_BYTES = 128 * 2 ** 20;

const sized = (bytes) => [(bytes.length & 0x7f) | 0x80, bytes.length >> 7, ...bytes];
const [get, set] = [0x20, 0x21].map((code) => (local) => [code, local]);
const splat = (value) => [0x43, ...new Uint8Array(Float32Array.of(value).buffer), 0xfd, 0x13];
const [MUL, ADD, RELAXED_MADD] = [
  [0xfd, 0xe6, 1],
  [0xfd, 0xe4, 1],
  [0xfd, 0x85, 2],
];

/** A module whose `f(turns, x)` repeats `sum = sum * x + x` on vectors, and gives their total. */
function arithmeticModule(isFused) {
  const [turns, scalar, x] = [0, 1, 2];
  const sums = Array.from({ length: SUMS }, (_, i) => 3 + i);
  const multiplyAdd = isFused ? [get(x), get(x), RELAXED_MADD] : [get(x), MUL, get(x), ADD];
  // prettier-ignore
  const body = [
    1, 1 + SUMS, 0x7b, // The locals are vectors.
    get(scalar), 0xfd, 0x13, set(x), // f32x4.splat
    sums.map((sum) => [splat(sum), set(sum)]),
    0x03, 0x40, // loop
    Array(UNROLLING).fill(sums.map((sum) => [get(sum), multiplyAdd, set(sum)])),
    get(turns), 0x41, 1, 0x6b, 0x22, turns, 0x0d, 0, 0x0b, // while (--turns)
    get(x), sums.map((sum) => [get(sum), ADD]), 0xfd, 0x1f, 0, 0x0b, // f32x4.extract_lane
  ].flat(Infinity);
  // prettier-ignore
  return Uint8Array.from([
    0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0,
    1, sized([1, 0x60, 2, 0x7f, 0x7d, 1, 0x7d]), // (i32, f32) => f32
    3, sized([1, 0]),
    7, sized([1, 1, 0x66, 0, 0]), // export "f"
    10, sized([1, ...sized(body)]),
  ].flat());
}

/** Without relaxed SIMD, the fused form does not validate, and the other stands in. */
function arithmetic(isFused) {
  const bytes = [isFused, false].map(arithmeticModule).find((one) => WebAssembly.validate(one));
  const { f } = new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports;
  return { amount: TURNS * UNROLLING * SUMS * 8, run: () => f(TURNS, 0.5) };
}

function copying() {
  const [from, to] = [1, 2].map((value) => new Uint8Array(COPY_BYTES).fill(value));
  return { amount: COPY_BYTES, run: () => to.set(from) };
}

const WORK = { separate: arithmetic(false), fused: arithmetic(true), copying: copying() };

parentPort.on("message", async (name) => {
  const { amount, run } = WORK[name];
  parentPort.postMessage(amount / ((await timeRepeatedly(run)) / 1000));
});
