import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";
import * as tf from "tracefn";

/** This file is as deep in `build/` as in `examples/`, so the path holds for both. */
export function inRepository(path: string): string {
  return fileURLToPath(new URL(`../../${path}`, import.meta.url));
}

/** Reads a gzipped IDX file of bytes: its rank is in byte 3, then come its sizes and its values. */
export function readIdx(path: string): tf.Tensor {
  const file = gunzipSync(readFileSync(path));
  const shape = Array.from({ length: file[3] }, (_, axis) => file.readUInt32BE(4 + 4 * axis));
  return tf.tensor(file.subarray(4 + 4 * shape.length), { shape });
}

/** Writes a FunctionDefLibrary, which TensorFlow can run. */
export function exportTo(path: string, fn: Parameters<typeof tf.exportFunction>[0]): void {
  writeFileSync(path, tf.exportFunction(fn));
  console.log(`Exported to ${path}`);
}
