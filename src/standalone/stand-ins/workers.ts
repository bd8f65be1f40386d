import { code } from "../runtime/code.js";
import { startThread, type Thread } from "../runtime/platform.js";

/** A module's only workers are those of the pool. */
export function startWorker(_name: string, workerData?: unknown): Thread {
  return startThread(code.worker, workerData);
}
