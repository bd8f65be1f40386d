/** The library as the fuzzer runs it: without a disk or a network, and with a budget for each input. */
import { Failure } from "../../src/cli/failure.js";
import * as tf from "../../src/index.js";
import { Executor } from "../../src/runtime/executor.js";
import { machine } from "../../src/wasm-kernels/device.js";

const nothing = {
  stat: async () => undefined,
  read: async () =>
    Promise.reject(new tf.TraceFnError("NOT_FOUND", "the fuzzer has no such file.")),
};
for (const scheme of ["file", "http", "https"]) tf.registerFileSystem(scheme, nothing);
tf.configure({ threads: 1, maxHeapBytes: 2 ** 26 });
console.warn = () => {};
// Binaryen loads now, and not in the time of some input.
tf.tensor([[1]])
  .matmul([[1]])
  .neg();

/** In the nanoseconds of the planner's guesses. A graph may rightly ask for more, or never end. */
const BUDGET = 1e7;
const STEP_COST = 1e4;
let fuel = Infinity;

export function refuel(amount = BUDGET) {
  fuel = amount;
}

function meter(object, method, costOf) {
  const original = object[method];
  object[method] = function (...args) {
    fuel -= STEP_COST + costOf(...args);
    if (fuel < 0) throw new tf.TraceFnError("CANCELLED", "the fuzzer's budget is spent.");
    return original.apply(this, args);
  };
}
meter(machine().pool, "run", (entry, args, items, itemCost) => items * (itemCost || 1));
meter(Executor.prototype, "execute", () => 0);

const ENGINE_WORDS = /Cannot (read|set) prop|is not (a function|iterable)|Maximum call stack/;

/** Undefined for a refusal of the input. An error of JavaScript's is none, even if it is wrapped. */
export function faultOf(error) {
  const isOwn = error instanceof tf.TraceFnError || error instanceof Failure;
  if (!isOwn || error.code === "INTERNAL" || ENGINE_WORDS.test(error.message)) {
    return error?.stack ?? String(error);
  }
  const isBug = /^(Type|Range|Reference|Runtime)Error$/.test(error.cause?.name);
  return isBug && error.code !== "RESOURCE_EXHAUSTED" ? error.cause.stack : undefined;
}

/** The result, or undefined after a refusal, so that a target can go on to its next step. */
export function unlessRefused(action) {
  try {
    return action();
  } catch (error) {
    if (faultOf(error)) throw error;
    return undefined;
  }
}

const memory = await tf.getFileSystem("memory");
const FOLDER = "memory://fuzz";

/** Gives the folder that holds just these files. */
export async function mount(files) {
  await memory.remove(FOLDER);
  for (const [name, data] of Object.entries(files)) {
    await memory.makeDirectory(`${FOLDER}/${name}/..`);
    await memory.write(`${FOLDER}/${name}`, Buffer.from(data));
  }
  return FOLDER;
}

/** The files that `write` leaves in a folder. */
export async function filesOf(write) {
  await write(await mount({}));
  const files = {};
  for (const path of await tf.glob(`${FOLDER}/**`)) {
    const { isDirectory } = await memory.stat(path);
    if (!isDirectory) files[path.slice(FOLDER.length + 1)] = await memory.read(path);
  }
  return files;
}
