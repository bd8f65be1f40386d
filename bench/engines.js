/** The engines, and the processes that they run in. */
import { fork } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

/**
 * An engine's `file`, in engines/, exports these, which all get the engine's record too:
 *
 * - `prepare(workload)`, if it needs one, which is not timed, and gives what `compile` takes;
 * - `start({threads})`;
 * - `compile(workload)`, which gives a function that copies the inputs in from Float32Arrays, runs,
 *   and gives the result as another;
 * - `compileResident(workload)`, for a GPU, where the inputs stay. Its function gives the promise of
 *   the result if that `isWhole`, and else of its first element.
 */
export const OURS = { name: "tracefn", file: "tracefn.js" };
export const NEVER_DISPOSING = { ...OURS, name: "never disposing", disposes: false };
export const ONE_THREAD = { ...OURS, name: "one thread", threads: 1 };
export const WIDE_SIMD = { ...OURS, name: "wideSimd", wideSimd: true };
export const HAS_WIDE_SIMD = Boolean(process.config.variables.v8_enable_wasm_simd256_revec);

const onnxRuntime = (from, provider) => {
  return { name: from, file: "onnxruntime.js", from, provider, channelsFirst: true };
};
export const ONNX_WEB = onnxRuntime("onnxruntime-web", "wasm");
export const NATIVE = onnxRuntime("onnxruntime-node", "cpu");
export const TFJS = { name: "tfjs-wasm", file: "tfjs.js", from: "@tensorflow/tfjs-backend-wasm" };
export const JAX = { name: "jax-js", file: "jax-js.js", from: "@jax-js/jax", channelsFirst: true };
export const PEERS = [ONNX_WEB, TFJS, JAX];

/** Lets one engine's threads stop spinning before the next is timed. */
export const PAUSE_MS = 30;

/** Why an engine has no figure. `label` stands in the figure's place. */
export class NoFigure extends Error {
  constructor(label, message) {
    super(message);
    this.label = label;
  }
}

/** `ask(request, seconds)` gives an answer of engine-process.js, or throws `NoFigure`. */
export function startProcess(
  engine,
  workload,
  { threads, splitsMemory, cache = "off", script = "engine-process.js" },
) {
  const path = fileURLToPath(new URL(script, import.meta.url));
  const settings = JSON.stringify({ threads, splitsMemory, ...engine, workload: workload.name });
  const env = { ...process.env, TRACEFN_CACHE_DIR: cache };
  const child = fork(path, [settings], { serialization: "advanced", env });
  const ended = new Promise((resolve) => {
    child.on("exit", (code, signal) => resolve({ error: `it ended with ${signal ?? code}` }));
    child.on("error", ({ message }) => resolve({ error: message }));
  });
  async function ask(request, seconds) {
    if (request === "first" || request === "round") await sleep(PAUSE_MS);
    let timer;
    const reply = new Promise((resolve) => {
      if (seconds) timer = setTimeout(resolve, seconds * 1000, { isLate: true });
      child.once("message", resolve).send(request);
    });
    const { answer, error, isLate } = await Promise.race([reply, ended]);
    clearTimeout(timer);
    if (isLate) throw new NoFigure(`over ${seconds} s`, `stopped in its "${request}" request`);
    if (error) throw new NoFigure("cannot", error);
    return answer;
  }
  function stop() {
    child.kill("SIGKILL");
    return ended;
  }
  return { ask, stop };
}
