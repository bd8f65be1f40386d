import { code } from "../runtime/code.js";
import { startThread, type Thread } from "../runtime/platform.js";

export const CHECK_INTERVAL_MS = Infinity;
/** A module's workers catch what their kernels throw, and nothing else can reach them. */
export const hasEnded = (): boolean => false;
export const awaitWorker = undefined;

/** A module's only workers are those of the pool. */
export function startWorker(_name: string, workerData?: unknown): Thread {
  return startThread(code.worker, workerData);
}
