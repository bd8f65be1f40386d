import { expect, test } from "@jest/globals";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("../../", import.meta.url));
const COMMITTED = join(ROOT, "native", "emscripten");
/** The first run installs Emscripten. */
const TIMEOUT_MS = 20 * 60_000;

test(
  "the committed .wasm files are what the sources build",
  () => {
    const out = mkdtempSync(join(tmpdir(), "tracefn-rebuilt-"));
    try {
      execFileSync(process.execPath, [join(ROOT, "scripts", "build-native.js"), "--out", out]);
      const modules = readdirSync(COMMITTED).filter((file) => file.endsWith(".wasm"));
      expect(readdirSync(out).sort()).toEqual(modules.sort());
      const stale = modules.filter(
        (file) => !readFileSync(join(out, file)).equals(readFileSync(join(COMMITTED, file))),
      );
      expect(stale).toEqual([]);
    } finally {
      rmSync(out, { recursive: true });
    }
  },
  TIMEOUT_MS,
);
