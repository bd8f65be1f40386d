import { afterAll, expect } from "@jest/globals";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expectError } from "./expect.js";

/** Gives paths in a folder that lasts as long as the test file. */
export function scratchPaths() {
  const folder = mkdtempSync(join(tmpdir(), "tracefn-test-"));
  afterAll(() => rmSync(folder, { recursive: true }));
  return (...names: string[]) => join(folder, ...names);
}

/** `expectError` for a promise. */
export async function expectRejection(
  promise: Promise<unknown>,
  code: string,
  ...parts: (string | RegExp)[]
) {
  const [outcome] = await Promise.allSettled([promise]);
  expect(outcome.status).toBe("rejected");
  const rethrow = () => {
    throw (outcome as PromiseRejectedResult).reason;
  };
  return expectError(rethrow, code, ...parts);
}
