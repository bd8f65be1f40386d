import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll } from "@jest/globals";
import * as tf from "../../src/index.js";
import { compile, type CompileOptions } from "../../src/standalone/compile.js";
import { readExport } from "../../src/standalone/read-model.js";

/** Gives new folders, which go when the tests of the file are done. */
export function temporaryFolders() {
  const root = mkdtempSync(join(tmpdir(), "tracefn-standalone-"));
  afterAll(() => rmSync(root, { recursive: true, maxRetries: 5 }));
  return () => mkdtempSync(join(root, "module-"));
}

export function writeFiles(
  folder: string,
  files: Iterable<readonly [string, string | Uint8Array]>,
) {
  for (const [name, content] of files) writeFileSync(join(folder, name), content);
}

/** Compiles the function's export into `folder`, as `model.mjs`. */
export function compileInto(folder: string, concrete, options: Partial<CompileOptions> = {}) {
  const compiled = compile(readExport(tf.exportFunction(concrete)), { name: "model", ...options });
  writeFiles(folder, compiled.files);
  return compiled;
}

export function importModule(folder: string, name = "model") {
  return import(pathToFileURL(join(folder, `${name}.mjs`)).href);
}

export const plain = (x: tf.Tensor) => ({
  dtype: x.dtype,
  shape: [...x.shape],
  data: x.dataSync(),
});

export const tensorOf = ({ dtype, shape, data }) => tf.tensor(data, { dtype, shape });
