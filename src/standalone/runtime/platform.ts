/** Files and threads, in Node, in Deno and in a page. */
import type * as Fs from "node:fs";
import type * as Os from "node:os";
import type * as Threads from "node:worker_threads";
import { TraceFnError } from "../../abstract/errors.js";

/** All that the pool asks of a worker. */
export interface Thread {
  on(event: "error" | "exit", listener: (error: unknown) => void): Thread;
  terminate(): unknown;
}

interface BuiltIns {
  fs: typeof Fs;
  os: typeof Os;
  worker_threads: typeof Threads;
}

const { process } = globalThis;
export const isPage = !process?.versions?.node;

const imported: Partial<BuiltIns> = {};

/** Node before 20.16 cannot load its own modules on demand. The names are hidden from bundlers. */
export async function prepareBuiltIns(): Promise<void> {
  if (isPage || Reflect.has(process, "getBuiltinModule")) return;
  for (const name of ["fs", "os", "worker_threads"] as const) {
    imported[name] = await import(`node:${name}`);
  }
}

function builtIn<Name extends keyof BuiltIns>(name: Name): BuiltIns[Name] {
  return imported[name] ?? (process.getBuiltinModule(`node:${name}`) as BuiltIns[Name]);
}

/** Only a page that is isolated from other origins may share its memory with workers. */
export function hasThreads(): boolean {
  return !isPage || globalThis.crossOriginIsolated;
}

export function coreCount(): number {
  if (!hasThreads()) return 1;
  return globalThis.navigator?.hardwareConcurrency ?? builtIn("os").availableParallelism();
}

/** `source` is a function of `data`. The thread never keeps the process alive. */
export function startThread(source: string, data: unknown): Thread {
  if (!isPage) {
    const code = `import { workerData } from "node:worker_threads"; (${source})(workerData);`;
    const url = new URL(`data:text/javascript,${encodeURIComponent(code)}`);
    const threads = builtIn("worker_threads");
    // To copy the environment, Deno would ask for permission.
    const worker = new threads.Worker(url, {
      workerData: data,
      execArgv: [],
      env: threads.SHARE_ENV,
    });
    worker.unref();
    return worker;
  }
  const code = new Blob([`onmessage = ({ data }) => (${source})(data);`], {
    type: "text/javascript",
  });
  const worker = new Worker(URL.createObjectURL(code));
  worker.postMessage(data);
  const thread: Thread = {
    on(event, listener) {
      // A page's worker has no such event as "exit".
      worker.addEventListener(event as "error", (x) =>
        listener(x.message ?? "the page forbids it"),
      );
      return thread;
    },
    terminate: () => worker.terminate(),
  };
  return thread;
}

async function download(url: URL): Promise<Uint8Array<ArrayBuffer>> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}

/** One of the files that lie beside the module. */
export async function readPart(url: URL, length: number): Promise<Uint8Array<ArrayBuffer>> {
  const remedy = "Keep the files of one compilation together.";
  let bytes: Uint8Array<ArrayBuffer>;
  try {
    const isFile = !isPage && url.protocol === "file:";
    bytes = isFile ? new Uint8Array(builtIn("fs").readFileSync(url)) : await download(url);
  } catch (cause) {
    const reason = `${url} cannot be read: ${(cause as Error).message}. ${remedy}`;
    throw new TraceFnError("NOT_FOUND", reason, { cause });
  }
  if (bytes.length === length) return bytes;
  throw new TraceFnError("DATA_LOSS", `${url} has ${bytes.length} bytes, not ${length}. ${remedy}`);
}
