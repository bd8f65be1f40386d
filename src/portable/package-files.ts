/** Stands in for `abstract/package-files.ts`, where one file may hold the library and its user. */
import { resolve } from "node:path";
import { Worker, type WorkerOptions } from "node:worker_threads";
import type { LineAndColumn } from "../abstract/package-files.js";

/** The build puts these two around the library. Each only calls `look`. */
declare function $firstFunction<T>(look: () => T): T;
declare function $lastFunction<T>(look: () => T): T;

function callerSite(): NodeJS.CallSite {
  const { stackTraceLimit, prepareStackTrace } = Error;
  const holder = {} as { stack: NodeJS.CallSite[] };
  Object.assign(Error, { stackTraceLimit: 1, prepareStackTrace: (_: Error, x: unknown) => x });
  Error.captureStackTrace(holder, callerSite);
  const [site] = holder.stack;
  Object.assign(Error, { stackTraceLimit, prepareStackTrace });
  return site;
}

const [first, last] = [$firstFunction(callerSite), $lastFunction(callerSite)];
const ownFile = first.getFileName() ?? "";

function isAfter(site: NodeJS.CallSite, [line, column]: number[]): boolean {
  return (line - site.getLineNumber()! || column - site.getColumnNumber()!) > 0;
}

export function isInLibrary(file: string, place: LineAndColumn): boolean {
  if (file === ownFile) return isAfter(first, place()) && !isAfter(last, place());
  // A bundle's source map gives the library its own name back.
  return /portable[\\/]library\.cjs$/.test(file);
}

/** The build replaces a worker's path by its code. */
export function newWorker(code: string, options: WorkerOptions): Worker {
  return new Worker(code, { ...options, eval: true });
}

// Optional packages are looked for from here.
const base = ownFile.startsWith("file:") ? ownFile : resolve(ownFile);
export { base as "import.meta.url" };
