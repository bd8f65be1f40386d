/** Finds libtensorflow, loads it once, and checks its version. */
import { existsSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import process from "node:process";
import { TraceFnError, unimplemented } from "../abstract/errors.js";
import { C_API, type CApi, MANGLED_NAMES } from "./c-api.js";
import { bind, koffi, type Linker, openLibrary, setVariable } from "./ffi.js";
import { openInOwnNamespace } from "./namespace.js";

const OLDEST_MINOR_VERSION = 15;

/** The C++ library comes first: it has all of the C API, and DLPack too. */
const FILE_NAMES: Partial<Record<string, string[]>> = {
  darwin: ["libtensorflow_cc.2.dylib", "libtensorflow.2.dylib", "libtensorflow.dylib"],
  win32: ["tensorflow.dll"],
};
const ELF_NAMES = ["libtensorflow_cc.so.2", "libtensorflow.so.2", "libtensorflow.so"];

const REMEDY =
  "Install it, as with `micromamba create --prefix ./tf --channel conda-forge libtensorflow`, " +
  "and name its folder, ./tf/lib, in TRACEFN_LIBTENSORFLOW.";

/** The user's own settings win. */
const ENVIRONMENT = {
  // Every failure comes back as an error, so the log would only repeat it.
  TF_CPP_MIN_LOG_LEVEL: "3",
  GRPC_VERBOSITY: "NONE",
  // oneDNN's kernels lose NaN.
  TF_ENABLE_ONEDNN_OPTS: "0",
  // Without these two, a call to a dead worker hangs.
  TF_ENABLE_EAGER_CLIENT_STREAMING_ENQUEUE: "false",
  GRPC_FAIL_FAST: "true",
};

export interface Library {
  readonly c: CApi;
  readonly path: string;
  readonly version: string;
}

function unavailable(problem: string): TraceFnError {
  return new TraceFnError("UNAVAILABLE", `${problem} ${REMEDY}`);
}

/** The one file that TRACEFN_LIBTENSORFLOW leads to, or else names for the system to look for. */
function candidates(): string[] {
  const names = FILE_NAMES[process.platform] ?? ELF_NAMES;
  const given = process.env.TRACEFN_LIBTENSORFLOW;
  if (!given) return names;
  const place = resolve(given);
  if (existsSync(place) && statSync(place).isFile()) return [place];
  const paths = [place, join(place, "lib")].flatMap((folder) => names.map((x) => join(folder, x)));
  const found = paths.find((path) => existsSync(path));
  if (found) return [found];
  throw unavailable(`there is no libtensorflow in ${place}, which TRACEFN_LIBTENSORFLOW names.`);
}

/** Deno has no libstdc++ until koffi asks for one, so the library's own can still come first. */
function preferOwnCppLibrary(path: string): void {
  const { Deno } = globalThis as { Deno?: { dlopen(path: string, symbols: object): unknown } };
  const own = resolve(dirname(path), "libstdc++.so.6");
  if (Deno && dirname(path) !== "." && existsSync(own)) Deno.dlopen(own, {});
}

function open(path: string): Linker {
  try {
    return openLibrary(path);
  } catch (error) {
    if (!/version `(GLIBCXX|CXXABI|GCC)_/.test(String(error))) throw error;
    return openInOwnNamespace(path);
  }
}

function check(link: Linker, path: string): Library {
  const c = bind(C_API, (name, result, parameters) => {
    try {
      return link(MANGLED_NAMES[name] ?? name, result, parameters);
    } catch {
      if (name === "TF_Version") throw unavailable(`${path} is not libtensorflow.`);
      throw unimplemented(`${path} lacks ${name}. Install conda-forge's libtensorflow_cc.`);
    }
  });
  const version = c.TF_Version();
  const [major, minor] = String(version).split(".").map(Number);
  if (major === 2 && minor >= OLDEST_MINOR_VERSION) return { c, path, version };
  const needed = `2.${OLDEST_MINOR_VERSION} or a later 2.x`;
  throw unavailable(`${path} is libtensorflow ${version}, but tracefn needs ${needed}.`);
}

/** In a worker thread, and under jest, `process.env` is only a copy of what the library reads. */
function publishEnvironment(): void {
  for (const [name, value] of Object.entries(ENVIRONMENT)) {
    if (process.platform === "win32") process.env[name] ??= value;
    else setVariable(openLibrary(null), name, process.env[name] ?? value);
  }
}

function find(): Library {
  const paths = candidates();
  preferOwnCppLibrary(paths[0]);
  koffi();
  publishEnvironment();
  for (const path of paths) {
    let link: Linker;
    try {
      link = open(path);
    } catch (error) {
      const problem = (error as Error).message.replace(/^Failed to load shared library: /, "");
      const isAbsent = problem.includes(path) && /no such file|not be found/i.test(problem);
      if (isAbsent && dirname(path) === ".") continue;
      throw unavailable(`libtensorflow does not load from ${path}: ${problem}.`);
    }
    return check(link, path);
  }
  throw unavailable("libtensorflow is not on the system's search path.");
}

let loaded: Library | undefined;

export function library(): Library {
  return (loaded ??= find());
}

/** glibc does not reuse an aligned block for another of its size, so it must give the pages back. */
export function returnFreePages(): void {
  try {
    loaded?.c.malloc_trim(0);
  } catch {
    // Another libc has neither the function nor the need.
  }
}
