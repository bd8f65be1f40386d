import { type MessagePort, Worker } from "node:worker_threads";
import { packageFile } from "./package-files.js";

/** Starts a module, by its path in `src/`, as a worker. It never keeps the process alive. */
export function startWorker(path: string, workerData?: unknown, ports: MessagePort[] = []): Worker {
  // The user's own flags, such as --input-type or a loader, are not meant for it.
  const options = { workerData, transferList: ports, execArgv: [] };
  const worker = new Worker(packageFile(`dist/${path}.js`), options);
  worker.unref();
  return worker;
}
