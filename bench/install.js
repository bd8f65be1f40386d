/** Fills bench/node_modules: the other engines, and a link by which tracefn is imported by name. */
import { execSync } from "node:child_process";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { fileURLToPath } from "node:url";

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));

function manifestOf(folder) {
  const file = pathOf(`${folder}/package.json`);
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
}

export const versionOf = (name) => manifestOf(`node_modules/${name}`).version;

export function install() {
  const pinned = Object.entries(manifestOf(".").dependencies);
  if (pinned.some(([name, version]) => versionOf(name) !== version)) {
    console.error("Installing the other engines into bench/node_modules");
    const options = { cwd: pathOf("."), stdio: ["ignore", 2, 2] };
    execSync("npm ci --ignore-scripts --no-audit --no-fund", options);
  }
  // As a `file:` dependency, tracefn would bring its manifest into this folder's lockfile.
  if (!versionOf("tracefn")) symlinkSync(pathOf(".."), pathOf("node_modules/tracefn"), "junction");
}
