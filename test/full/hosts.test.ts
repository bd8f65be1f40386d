/** The packed package under each host of docs/hosts.md. None may print a warning. */
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { buildSync } from "esbuild";
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { nodeEnvironment } from "../../scripts/toolchains.js";
import { ROOT, run } from "../support/command.js";

const NODE = process.execPath;
const MODULES = join(ROOT, "node_modules");
const IMPORTS = `import * as tf from "tracefn"; import exercise from "./exercise.cjs";`;
const REQUIRES = `const tf = require("tracefn"); const exercise = require("./exercise.cjs");`;
const MAIN = "exercise(tf, process.argv[2]).then(console.log);";
const TEST = `test("it works", async () => expect(await exercise(tf)).toBe("ok"), 300_000);`;

const FILES = {
  "package.json": "{}",
  "main.mjs": IMPORTS + MAIN,
  "main.cjs": REQUIRES + MAIN,
  // Deno asks for permission to load a CommonJS file.
  "deno.mjs": `import * as tf from "tracefn"; const module = {};
    ${fs.readFileSync(join(ROOT, "test/full/hosts/exercise.cjs"))}
    console.log(await module.exports(tf));`,
  "one-copy.cjs": `import("tracefn").then((tf) => console.log(tf.Tensor === require("tracefn").Tensor));`,
  "jest.test.js": REQUIRES + TEST,
  "jest-esm.test.mjs": IMPORTS + TEST,
  "vitest.test.mjs": `import { expect, test } from "vitest"; ${IMPORTS} ${TEST}`,
  "converted.mjs": `import { tensor, trace } from "tracefn";
    const halve = trace((x) => { while (x.item() > 1) x = x.div(2); return x; });
    console.log(halve(tensor(12)).item(), halve(tensor(5)).item(), halve.traceCount);`,
};

let scratch: string, app: string;

beforeAll(() => {
  scratch = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "tracefn-hosts-")));
  app = join(scratch, "app");
  fs.cpSync(join(ROOT, "test/full/hosts"), app, { recursive: true });
  for (const [name, text] of Object.entries(FILES)) fs.writeFileSync(join(app, name), text);
  const [{ filename }] = JSON.parse(
    run(ROOT, "npm", "pack", "--json", "--silent", "--pack-destination", scratch),
  );
  run(
    app,
    "npm",
    "install",
    "--prefer-offline",
    "--no-audit",
    "--no-fund",
    join(scratch, filename),
  );
  fs.symlinkSync(join(MODULES, "vitest"), join(app, "node_modules/vitest"));
});
afterAll(() => fs.rmSync(scratch, { recursive: true }));

/** All that a command prints. It must succeed, and end by itself. */
function output(command: string, args: string[], { cwd = app, env = {} } = {}) {
  const { status, stdout, stderr } = spawnSync(command, args, {
    cwd,
    env: { PATH: process.env.PATH, NO_COLOR: "1", TRACEFN_CACHE_DIR: "off", ...env },
    encoding: "utf8",
    timeout: 5 * 60_000,
  });
  if (status !== 0) throw new Error(`${args.join(" ")} ended with ${status}:\n${stdout}${stderr}`);
  return stdout + stderr;
}

/** Runs the bundle of `entry` in a folder that has nothing else. */
function runBundled(entry: string, options: object, flags: string[] = []) {
  const cwd = fs.mkdtempSync(join(scratch, "bundle-"));
  const outfile = join(cwd, options.format === "esm" ? "out.mjs" : "out.cjs");
  const settings = { entryPoints: [join(app, entry)], bundle: true, platform: "node", outfile };
  expect(buildSync({ ...settings, ...options }).warnings).toEqual([]);
  return output(NODE, [...flags, outfile, cwd], { cwd });
}

test("in worker threads, several at once, of which one is terminated midway", () => {
  expect(output(NODE, ["workers.mjs"])).toBe("ok ok terminated\n");
});

test("require gives the copy that import gives, where Node can require an ES module", () => {
  const newest = join(nodeEnvironment(), "bin/node");
  expect(output(newest, ["one-copy.cjs"])).toBe("true\n");
  const canRequire = output(NODE, ["--print", "process.features.require_module === true"]);
  expect(output(NODE, ["one-copy.cjs"])).toBe(canRequire);
});

test("require works where it cannot", () => {
  expect(output(NODE, ["--no-experimental-require-module", "main.cjs", scratch])).toBe("ok\n");
});

test.each([
  ["its default setup", [], "jest.test.js"],
  ["ES modules", ["--experimental-vm-modules"], "jest-esm.test.mjs"],
])("under jest, with %s", (_, flags, file) => {
  const jest = join(MODULES, "jest/bin/jest.js");
  const text = output(NODE, [...flags, jest, "--no-cache", "--testRegex", file]);
  expect(text).toMatch("1 passed");
  expect(text).not.toMatch(/tracefn:|did not exit/);
});

test.each(["threads", "forks", "vmThreads"])("under vitest, with the pool %s", (pool) => {
  const text = output(NODE, [join(MODULES, "vitest/vitest.mjs"), "run", "vitest", "--pool", pool]);
  expect(text).toMatch("1 passed");
  expect(text).not.toMatch(/tracefn:|stderr/);
});

test.each([
  ["main.mjs", { format: "esm", minify: true }, []],
  ["main.mjs", { format: "esm", sourcemap: true }, ["--enable-source-maps"]],
  ["main.cjs", { format: "cjs" }, []],
])("%s, bundled by esbuild with %j", (entry, options, flags) => {
  expect(runBundled(entry, options, flags)).toBe("ok\n");
});

test("converted code, bundled by esbuild", () => {
  output(NODE, ["node_modules/.bin/tracefn", "build", "converted.mjs", "--out-dir", "built"]);
  expect(runBundled("built/converted.mjs", { format: "cjs", minify: true })).toBe("0.75 0.625 1\n");
});

test("on a read-only file system", () => {
  const mount = 'mount --bind -o ro "$HOME" "$HOME" && cd "$PWD" && ! touch x 2>&- && "$@"';
  const command = ["--map-root-user", "--mount", "sh", "-c", mount, "sh", NODE, "main.mjs"];
  const env = { TRACEFN_CACHE_DIR: "", HOME: scratch, TMPDIR: scratch };
  expect(output("unshare", command, { env })).toBe("ok\n");
});

test("under Node's permissions, where nothing may be written", () => {
  const flag = process.allowedNodeEnvironmentFlags.has("--permission") ? "" : "experimental-";
  const flags = [`--${flag}permission`, "--allow-fs-read=*", "--allow-worker", "--no-warnings"];
  const env = { TRACEFN_CACHE_DIR: "", HOME: scratch };
  expect(output(NODE, [...flags, "main.mjs"], { env })).toBe("ok\n");
  expect(fs.existsSync(join(scratch, ".cache"))).toBe(false);
});

test("under Deno, with no permission but to read the packages", () => {
  const deno = [join(MODULES, "deno/bin.cjs"), "run", "--no-lock", "--allow-read=node_modules"];
  const audit = join(scratch, "audit");
  const env = { DENO_AUDIT_PERMISSIONS: audit, DENO_DIR: join(scratch, "deno") };
  expect(output(NODE, [...deno, "deno.mjs"], { env })).toBe("ok\n");
  // In a terminal, asking for anything else would prompt, even if a refusal is caught.
  const asked = fs
    .readFileSync(audit, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const isGranted = ({ permission, value }) => permission === "read" && /node_modules/.test(value);
  expect(asked.filter((request) => !isGranted(request))).toEqual([]);
});
