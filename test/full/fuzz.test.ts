/** A short campaign. Its seed is fixed, and without a kernel cache so is its course. */
import { expect, test } from "@jest/globals";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { TARGETS } from "../fuzz/targets/index.js";
import { ROOT } from "../support/command.js";

const RUNS = 150;

test("no target has a finding", () => {
  const folder = mkdtempSync(join(tmpdir(), "tracefn-fuzz-"));
  const { status, stdout, stderr } = spawnSync(
    process.execPath,
    ["test/fuzz/main.js", `--runs=${RUNS}`, `--folder=${folder}`],
    {
      cwd: ROOT,
      encoding: "utf8",
      env: { ...process.env, TRACEFN_CACHE_DIR: "off", TRACEFN_CHECKED: "0" },
    },
  );
  const reports = Object.keys(TARGETS).map((name) =>
    expect.stringMatching(`^${name}: ${RUNS} runs, [1-9]`),
  );
  expect([status, stderr, ...stdout.trim().split("\n")]).toEqual([0, "", ...reports]);
  // After a failure the findings stay, to be replayed.
  rmSync(folder, { recursive: true });
});
