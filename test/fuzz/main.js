/** The fuzzer's command: see docs/testing.md. Each target runs in a process that may die. */
import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { Journal } from "./journal.js";
import { makeMirror, MIRROR } from "./mirror.js";
import { TARGETS } from "./targets/index.js";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    runs: { type: "string", default: "10000" },
    seconds: { type: "string", default: "Infinity" },
    seed: { type: "string", default: "1" },
    folder: { type: "string", default: "build/fuzz" },
    replay: { type: "string" },
  },
});
const names = positionals.length > 0 ? positionals : Object.keys(TARGETS);
const unknown = names.filter((name) => !Object.hasOwn(TARGETS, name));
if (unknown.length > 0) throw new Error(`${unknown} is none of ${Object.keys(TARGETS).join(", ")}`);

const folder = resolve(values.folder);
const settings = {
  folder,
  runs: Number(values.runs),
  seconds: values.seconds,
  seed: Number(values.seed),
  replay: values.replay,
};

/** Gives the last words of a process that died. */
function runChild(targets) {
  const script = join(MIRROR, "test", "fuzz", "child.js");
  const argument = JSON.stringify({ ...settings, targets });
  const { status, signal, stderr } = spawnSync(
    process.execPath,
    ["--max-old-space-size=768", script, argument],
    {
      stdio: ["ignore", "inherit", "pipe"],
      encoding: "utf8",
      env: { TRACEFN_CHECKED: "1", TRACEFN_CACHE_DIR: join(folder, "kernels"), ...process.env },
    },
  );
  return status === 0 ? undefined : stderr.trim() || `ended with ${signal ?? status}`;
}

function fail(message) {
  // The mirror has the lines of the build.
  console.log(message.replaceAll(`${pathToFileURL(MIRROR)}/`, ""));
  process.exitCode = 1;
}

function report(name, modules) {
  const { runs, findings, seen } = new Journal(folder, name).load();
  const blocks = modules
    .filter(({ path }) => TARGETS[name].covers.test(path))
    .flatMap(({ first, count }) => [...seen.subarray(first, first + count)]);
  const reached = blocks.filter(Boolean).length;
  console.log(`${name}: ${runs} runs, ${reached} of ${blocks.length} blocks`);
  for (const { file, text } of Object.values(findings)) fail(`  FINDING ${file}\n${text}`);
}

mkdirSync(folder, { recursive: true });
const modules = makeMirror();

if (values.replay) {
  const death = runChild(names);
  if (death) fail(death);
} else {
  for (const name of names) rmSync(new Journal(folder, name).statePath, { force: true });
  for (let left = names, death; (death = runChild(left));) {
    const name = readFileSync(join(folder, "target"), "utf8");
    const journal = new Journal(folder, name).load();
    const wasRunning = journal.noteDeath(death);
    if (!wasRunning) fail(`${name} failed between inputs:\n${death}`);
    left = left.slice(left.indexOf(name) + (wasRunning ? 0 : 1));
  }
  for (const name of names) report(name, modules);
}
