/** All that finds the package's own files. A bundle has none, and so has a stand-in for this. */
import { Worker, type WorkerOptions } from "node:worker_threads";

const LIBRARY_URL = new URL("..", import.meta.url);
const LIBRARY_FOLDERS = [LIBRARY_URL.href, decodeURIComponent(LIBRARY_URL.pathname)];

/** Finding them takes time, and only a bundle needs them. */
export type LineAndColumn = () => [line: number, column: number];

/** Whether a frame of a stack is the library's. */
export const isInLibrary: (file: string, place: LineAndColumn) => boolean = (file) => {
  // The second is the name that scripts/cacheable-library.js gives it.
  if (file.startsWith(LIBRARY_URL.href) || file.startsWith("tracefn:")) return true;
  const path = file.replaceAll("\\", "/").replace(/^(?=[A-Za-z]:\/)/, "/");
  return LIBRARY_FOLDERS.some((folder) => path.startsWith(folder));
};

/** A file of the package, by its path from the root. `src/` and `dist/` lie equally deep in it. */
export function packageFile(path: string): URL {
  return new URL(`../../${path}`, import.meta.url);
}

export function newWorker(path: string, options: WorkerOptions): Worker {
  return new Worker(packageFile(`dist/${path}.js`), options);
}
