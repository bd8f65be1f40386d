/**
 * Runs the manual. Each page's blocks run in order, as they are written, in a folder of their own
 * with the built package, where loopback is the only network. See test/support/manual.ts.
 */
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { execFile, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { basename, delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import { loopbackOnly } from "../../scripts/loopback-only.js";
import {
  installIpCommand,
  libtensorflowVariables,
  tensorflowEnvironment,
} from "../../scripts/toolchains.js";
import { ROOT } from "../support/command.js";
import { firstMissing, PAGES, scriptOf } from "../support/manual.js";

const INSTALLS = "It installs software.";
const FUZZES = "It takes minutes. CI runs a short, seeded form.";
const IN_CI = "CI runs it, as a step or in another test.";

/** Commands, and the first lines of blocks that are no programs, each with the reason. */
const NOT_RUN = {
  "npm ci": IN_CI,
  "npm ci && npm test": IN_CI,
  "npm pack": IN_CI,
  "npm start": IN_CI,
  "npm run start:deno": IN_CI,
  "npm install ../tracefn/tracefn-0.1.0.tgz": IN_CI,
  "npm install koffi": INSTALLS,
  "micromamba create --prefix ./lavapipe --channel conda-forge mesa-lavapipe": INSTALLS,
  "micromamba create --prefix ./tf --channel conda-forge libtensorflow": INSTALLS,
  "model code ── ops ──▶ AbstractContext ─┬─ TracingContext ─▶ Graph ◀─▶ FunctionDef": "A diagram.",
  "npm run fuzz": FUZZES,
  "npm run fuzz -- op translation --runs 1e6 --seconds 600 --seed 7": FUZZES,
  "npm run fuzz -- npz --replay build/fuzz/npz/findings/FILE": "It needs a finding.",
  "MatMul: a kernel wrote 4 bytes at offset 1624 of the result 2, which has 1627 bytes. This is a bug in tracefn.":
    "The message of a bug.",
  "--- src/ops/elementwise/arithmetic.ts": "A diff of code that is there already.",
};

const MAIN = 'import * as tf from "tracefn"; tf.trace(tf.exp)(tf.ones([2])).toArray();';

/** What a page takes the reader to have, made before its first block. */
const SETUP = {
  "docs/command.md": `node "${join(ROOT, "test/full/docs/command-files.js")}"`,
  "docs/hosts.md": `cp -R "$MODULES" . && echo '${MAIN}' > main.ts`,
  "docs/gpu.md": 'ln -s "${VK_ICD_FILENAMES%/share/*}" lavapipe',
  "docs/tensorflow.md": 'ln -s "$(dirname "$TRACEFN_LIBTENSORFLOW")" tf',
  "docs/clusters.md": `export TF_CONFIG='${JSON.stringify({
    cluster: { worker: ["localhost:2224"] },
    task: { type: "worker", index: 0 },
  })}'`,
};

/** Where prose says `tf.name`, and means Python's. */
const PYTHON_NAMES = /^(function|train|random|custom_gradient|while_loop|Example)$/;

/** In the tables of this page the first column is another library's, and the second is code. */
const COMPARISONS = "docs/coming-from.md";

function comparedCode(prose: string) {
  const cells = Array.from(prose.matchAll(/^\|.*?\|(.*?)\|/gm), ([, cell]) => cell);
  const spans = cells.flatMap((cell) => Array.from(cell.matchAll(/`(.+?)`/g), ([, code]) => code));
  return spans.map((code) => `{ ${code}; }\n`).join("");
}

const scripts = PAGES.map(({ path, blocks, prose }) => {
  const isCompared = path === COMPARISONS;
  const rows = isCompared ? [{ language: "ts", line: 1000, code: comparedCode(prose) }] : [];
  return { path, ...scriptOf([...blocks, ...rows], (command) => command in NOT_RUN) };
});

let scratch: string, compiled: { status: number | null; stdout: string };
const folderOf = (page: string) => join(scratch, page);

function write(path: string, text: string) {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, text);
}

/** A copy of what is packed, so that nothing depends on the folder of the build. */
function install(modules: string) {
  const { files, bin } = JSON.parse(fs.readFileSync(join(ROOT, "package.json"), "utf8"));
  for (const name of ["package.json", ...files.filter((name) => !name.startsWith("!"))]) {
    const path = name.replace(/\/\*.*/, "");
    fs.cpSync(join(ROOT, path), join(modules, "tracefn", path), { recursive: true });
  }
  for (const name of fs.readdirSync(join(ROOT, "node_modules"))) {
    if (!name.startsWith("."))
      fs.symlinkSync(join(ROOT, "node_modules", name), join(modules, name));
  }
  const command = join(modules, "tracefn", bin.tracefn);
  fs.chmodSync(command, 0o755);
  fs.mkdirSync(join(modules, ".bin"));
  fs.symlinkSync(command, join(modules, ".bin/tracefn"));
  fs.symlinkSync(join(modules, "deno/bin.cjs"), join(modules, ".bin/deno"));
}

/** A module that compiles only if the package has each `tf.name` of the page's prose. */
function mentionsOf(path: string, prose: string) {
  const own = path === COMPARISONS ? prose.replace(/^\|.*?\|/gm, "") : prose;
  const names = new Set(Array.from(own.matchAll(/\btf\.(\w+)/g), ([, name]) => name));
  return `export type { ${[...names].filter((name) => !PYTHON_NAMES.test(name))} } from "tracefn";`;
}

beforeAll(() => {
  installIpCommand();
  scratch = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "tracefn-docs-")));
  install(join(scratch, "node_modules"));
  for (const { path, prose } of PAGES) {
    write(join(folderOf(path), "mentions.ts"), mentionsOf(path, prose));
  }
  for (const { path, files } of scripts) {
    for (const [name, source] of files) write(join(folderOf(path), name), source);
  }
  const compilerOptions = {
    strict: true,
    module: "nodenext",
    target: "es2022",
    types: ["node"],
    skipLibCheck: true,
  };
  write(join(scratch, "package.json"), JSON.stringify({ type: "module" }));
  write(join(scratch, "tsconfig.json"), JSON.stringify({ compilerOptions }));
  const tsc = join(ROOT, "node_modules/typescript/bin/tsc");
  compiled = spawnSync(process.execPath, [tsc], { cwd: scratch, encoding: "utf8" });
});
afterAll(() => fs.rmSync(scratch, { recursive: true }));

test("the `ts` blocks type-check strictly, and each `tf.name` in prose exists", () => {
  expect([compiled.stdout, compiled.status]).toEqual(["", 0]);
});

test("all that is not run is listed, and nothing else", () => {
  const skipped = new Set(scripts.flatMap(({ skipped }) => skipped));
  expect([...skipped].sort()).toEqual(Object.keys(NOT_RUN).sort());
});

function environment() {
  return {
    ...process.env,
    ...libtensorflowVariables(),
    PYTHON: join(tensorflowEnvironment(), "bin/python"),
    MODULES: join(scratch, "node_modules"),
    PATH: [join(scratch, "node_modules/.bin"), dirname(process.execPath), process.env.PATH].join(
      delimiter,
    ),
    TRACEFN_CACHE_DIR: join(scratch, "cache"),
    FORCE_COLOR: "0",
    npm_config_offline: "true",
  };
}

test.concurrent.each(scripts.filter(({ commands }) => commands.length > 0))(
  "$path runs, and prints what it says",
  async ({ path, commands, results }) => {
    // bash -e would pass over a failure on the left of an &&.
    const script = [SETUP[path] ?? ":", ...commands]
      .map((line) => `{ ${line}\n} || exit`)
      .join("\n");
    const { stdout } = await promisify(execFile)(...loopbackOnly(["bash", "-xc", script]), {
      cwd: folderOf(path),
      env: environment(),
      timeout: 8 * 60_000,
      killSignal: "SIGKILL",
    });
    const missing = firstMissing(results, stdout);
    if (missing) throw new Error(`it did not print: ${missing}\nIt printed:\n${stdout}`);
  },
);

test("a stated result must be a whole line, in its place", () => {
  const code = "console.log(a); // [ 1 ]\nf(); // prints 0.5…\ng(); // a remark\nb; // 7\n";
  const { results } = scriptOf([{ language: "ts", line: 1, code }], () => false);
  expect(firstMissing(results, "[ 1 ]\nmore\n0.51\n7")).toBeUndefined();
  expect(firstMissing(results, "[ 1 ]\n0.51\n77")).toBe("7");
  expect(firstMissing(results, "0.51\n[ 1 ]\n7")).toBe("0.5…");
});

/** The anchors that GitHub gives to a page's headings. */
function anchorsOf(prose: string) {
  return Array.from(prose.matchAll(/^#+ (.+)/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

const links = PAGES.flatMap(({ path, prose }) =>
  Array.from(
    prose.replace(/`.*?`/g, "").matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g),
    ([, file, anchor]) => ({
      from: path,
      to: join(dirname(path), file || basename(path)),
      anchor,
    }),
  ),
);

test("links lead to a file, and to a heading that it has", () => {
  const broken = links.filter(({ to, anchor }) => {
    if (anchor === undefined) return !fs.existsSync(join(ROOT, to));
    return !anchorsOf(PAGES.find(({ path }) => path === to)?.prose ?? "").includes(anchor);
  });
  expect(broken).toEqual([]);
});

test("the README lists every page", () => {
  const listed = links.filter(({ from }) => from === "README.md").map(({ to }) => to);
  const pages = PAGES.map(({ path }) => path).filter((path) => path.startsWith("docs/"));
  expect(pages.filter((path) => !listed.includes(path))).toEqual([]);
});
