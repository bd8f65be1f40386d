import { Worker } from "node:worker_threads";
import { packageFile } from "./package-files.js";

/** Starts one of this folder's workers. It never keeps the process alive. */
export function startWorker(name: string, workerData?: unknown): Worker {
  // The user's own flags, such as --input-type or a loader, are not meant for it.
  const worker = new Worker(packageFile(`dist/wasm-kernels/${name}.js`), {
    workerData,
    execArgv: [],
  });
  worker.unref();
  return worker;
}
