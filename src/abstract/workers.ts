import { MessageChannel, type MessagePort, SHARE_ENV, type Worker } from "node:worker_threads";
import { newWorker } from "./package-files.js";

/** How often a thread that is blocked makes sure that what it waits for is alive. */
export const CHECK_INTERVAL_MS = 500;

const endTests = new WeakMap<Worker, () => boolean>();

/** Starts a module, by its path in `src/`, as a worker. It never keeps the process alive. */
export function startWorker(path: string, workerData?: unknown, ports: MessagePort[] = []): Worker {
  // A thread's ports close however it ends, and Node's `postMessage` tells whether it delivered.
  const { port1: lifeline, port2 } = new MessageChannel();
  const delivers = (): boolean => (lifeline.postMessage(null) as unknown) === true;
  const canTell = delivers();
  // The user's own flags, such as --input-type or a loader, are not meant for it. To copy the
  // environment, Deno would ask for permission.
  const transferList = [...ports, port2];
  const worker = newWorker(path, { workerData, transferList, execArgv: [], env: SHARE_ENV });
  let hasExited = false;
  endTests.set(worker, () => hasExited || (canTell && !delivers()));
  worker.once("exit", () => (hasExited = true)).unref();
  return worker;
}

/** Unlike the worker's events, this serves a caller that is blocked. An ended thread writes no more. */
export function hasEnded(worker: Worker): boolean {
  return endTests.get(worker)!();
}

/** Sleeps until a word is no longer `value`. False if the worker ends first, or time runs out. */
export function awaitWorker(
  worker: Worker,
  [words, index, value]: readonly [Int32Array, number, number],
  seconds = Infinity,
): boolean {
  for (let left = 1000 * seconds; left > 0; left -= CHECK_INTERVAL_MS) {
    Atomics.wait(words, index, value, CHECK_INTERVAL_MS);
    if (Atomics.load(words, index) !== value || hasEnded(worker)) break;
  }
  return Atomics.load(words, index) !== value;
}
