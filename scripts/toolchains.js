/** Finds or installs the conda-forge environments that the native build and the full tests use. */
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

export const EMSCRIPTEN_VERSION = "4.0.9";
export const TENSORFLOW_VERSION = "2.19.1";
export const NEWEST_NODE_VERSION = "26";

/** What to pass Node, in the root folder and before a script, to run that in each runtime. */
export const RUNTIMES = { Node: [], Deno: ["node_modules/deno/bin.cjs", "run", "-A", "--no-lock"] };

/** The folder of an environment that has `bin/emcc`. */
export function emscriptenEnvironment() {
  return environment(`emscripten-${EMSCRIPTEN_VERSION}`, [`emscripten=${EMSCRIPTEN_VERSION}`]);
}

/** The folder of an environment whose `bin/python` has TensorFlow. */
export function tensorflowEnvironment() {
  const packages = [`tensorflow-cpu=${TENSORFLOW_VERSION}`, "python=3.12"];
  return environment(`tensorflow-${TENSORFLOW_VERSION}`, packages);
}

/** The folder of an environment whose `bin/node` is the newest Node. */
export function nodeEnvironment() {
  return environment(`node-${NEWEST_NODE_VERSION}`, [`nodejs=${NEWEST_NODE_VERSION}`]);
}

/** The variables that make Vulkan, and so WebGPU, use Mesa's software adapter. */
export function lavapipeVariables() {
  const libraries = spawnSync("/sbin/ldconfig", ["-p"], { encoding: "utf8" }).stdout;
  if (!libraries?.includes("libvulkan.so.1")) installFromDebian("libvulkan1");
  const drivers = join(environment("lavapipe", ["mesa-lavapipe"]), "share/vulkan/icd.d");
  const driver = readdirSync(drivers).find((file) => file.startsWith("lvp"));
  return { VK_ICD_FILENAMES: join(drivers, driver) };
}

/** The browser: `CHROMIUM`, or `chromium` on the PATH, where Debian's package is installed if need be. */
export function chromiumPath() {
  const command = process.env.CHROMIUM || "chromium";
  const works = () => spawnSync(command, ["--version"]).status === 0;
  if (works()) return command;
  if (!process.env.CHROMIUM) installFromDebian("chromium");
  if (works()) return command;
  throw new Error("Chromium is not installed. Install it, or name its program in CHROMIUM.");
}

export function installIpCommand() {
  if (spawnSync("ip", ["-Version"]).error) installFromDebian("iproute2");
}

export function installFashionMnist() {
  if (!existsSync("/usr/share/datasets/fashion-mnist")) installFromDebian("dataset-fashion-mnist");
}

function installFromDebian(name) {
  const sudo = process.getuid?.() === 0 ? [] : ["sudo", "--non-interactive"];
  for (const step of [["update"], ["install", "--yes", name]]) {
    const [program, ...args] = [...sudo, "apt-get", "--quiet", "--no-install-recommends", ...step];
    spawnSync(program, args, { stdio: ["ignore", 2, 2] });
  }
}

function environment(name, packages) {
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "tracefn");
  const folder = join(cache, name);
  // An environment holds its own path, so it cannot be built elsewhere and then moved into place.
  // This file lies beside it for as long as it is incomplete.
  const unfinished = `${folder}.unfinished`;
  if (existsSync(join(folder, "conda-meta")) && !existsSync(unfinished)) return folder;

  if (spawnSync("micromamba", ["--version"]).error) {
    throw new Error(
      `${name} is not installed, and micromamba, which installs it, is not on the PATH. ` +
        `Install micromamba (https://mamba.readthedocs.io) and run this again.`,
    );
  }
  console.error(`Installing ${packages.join(" ")} from conda-forge into ${folder}`);
  mkdirSync(cache, { recursive: true });
  writeFileSync(unfinished, "");
  rmSync(folder, { recursive: true, force: true });
  const options = ["--yes", "--quiet", "--prefix", folder, "--override-channels"];
  const { status } = spawnSync(
    "micromamba",
    ["create", ...options, "-c", "conda-forge", ...packages],
    {
      stdio: ["ignore", 2, 2],
    },
  );
  if (status !== 0) throw new Error(`micromamba could not install ${name}: see its output above.`);
  rmSync(unfinished);
  return folder;
}

/** The variable that leads tracefn to the libtensorflow which Python's TensorFlow comes with. */
export function libtensorflowVariables() {
  return { TRACEFN_LIBTENSORFLOW: join(tensorflowEnvironment(), "lib") };
}
