/** Compiles native/emscripten/*.cc. Usage: node scripts/build-native.js [--out DIR] */
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import binaryen from "binaryen";
import { EMSCRIPTEN_VERSION, emscriptenEnvironment } from "./toolchains.js";

const SOURCES = fileURLToPath(new URL("../native/emscripten/", import.meta.url));
const MODULES = { "routines.wasm": [], "routines.relaxed.wasm": ["-mrelaxed-simd"] };

const TARGET_FLAGS = ["-msimd128", "-sSIDE_MODULE=2", "-sSHARED_MEMORY"];
const COMPILE_FLAGS = [
  ...["-std=c++20", "-O2", "-Wall", "-Wextra", "-Werror", "-fwrapv", "-ffp-contract=off"],
  // Nothing may turn into a library call or an import.
  ...["-fno-exceptions", "-fno-rtti", "-fno-builtin", "-fvisibility=hidden"],
  // The sources vectorise and unroll where it pays. More of either only adds start-up time.
  ...["-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops"],
];
const LINK_FLAGS = [
  // Above -O1 the link runs wasm-opt, which would inline the kernels that must stay functions.
  "-O1",
  // Deno checks each access in code, and checks it twice if the memory might be empty.
  "-Wl,--initial-memory=65536",
];

const ALLOWED_IMPORTS = [
  "memory",
  "__stack_pointer",
  "__memory_base",
  "__table_base",
  "__indirect_function_table",
];

/** The environment variables under which `emcc` is the pinned version. */
function findEmscripten() {
  if (process.env.EMSDK) {
    const version = spawnSync("emcc", ["-dumpversion"], { encoding: "utf8" }).stdout?.trim();
    if (version === EMSCRIPTEN_VERSION) return process.env;
    console.error(
      `emsdk has Emscripten ${version}, not ${EMSCRIPTEN_VERSION}: using conda-forge's.`,
    );
  }
  const inherited = Object.entries(process.env).filter(([name]) => !/^EM(_|SDK|CC_)/.test(name));
  const PATH = join(emscriptenEnvironment(), "bin") + delimiter + process.env.PATH;
  return { ...Object.fromEntries(inherited), PATH };
}

function compile(flags, env) {
  const folder = mkdtempSync(join(tmpdir(), "tracefn-native-"));
  const emcc = (...args) =>
    execFileSync("emcc", [...TARGET_FLAGS, ...flags, ...args], {
      cwd: folder,
      env,
      stdio: "inherit",
    });
  try {
    const sources = readdirSync(SOURCES)
      .filter((file) => file.endsWith(".cc"))
      .sort();
    emcc(...COMPILE_FLAGS, "-c", ...sources.map((file) => join(SOURCES, file)));
    emcc(...LINK_FLAGS, ...sources.map((file) => file.replace(/cc$/, "o")), "-o", "linked.wasm");
    return readFileSync(join(folder, "linked.wasm"));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Threads share one memory and run no set-up, so a module may need nothing but a stack. */
function verify(name, bytes) {
  const text = binaryen.readBinary(bytes).emitText();
  const imports = [...text.matchAll(/\(import "[^"]*" "([^"]*)"/g)].map((match) => match[1]);
  const faults = [
    ...imports
      .filter((field) => !ALLOWED_IMPORTS.includes(field))
      .map((field) => `imports ${field}`),
    /\(data |\(global\.get \$__memory_base/.test(text) && "has static data",
    /\(start /.test(text) && "has a start function",
    /call_indirect/.test(text) && "makes an indirect call",
    /memory\.(copy|fill)/.test(text) && "uses memory.copy or memory.fill, which are slow in V8",
    !/\(memory \S+ 1 65536 shared\)/.test(text) && "does not share a memory of 64 KiB to 4 GiB",
  ].filter(Boolean);
  if (faults.length > 0) throw new Error(`${name} ${faults.join(", and ")}.`);
}

const { out } = parseArgs({ options: { out: { type: "string", default: SOURCES } } }).values;
const env = findEmscripten();
mkdirSync(out, { recursive: true });
for (const [name, flags] of Object.entries(MODULES)) {
  const bytes = compile(flags, env);
  verify(name, bytes);
  writeFileSync(join(out, name), bytes);
  console.log(`${name}: ${bytes.length} bytes`);
}
