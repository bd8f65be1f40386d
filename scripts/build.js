/** Builds `dist/`, unless nothing that it is made from has changed since the last time. */
import { execSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const STEPS = [
  "tsc --build",
  "rollup --config --silent",
  "node scripts/build-kernels.js",
  "node scripts/build-code-cache.js",
  "node scripts/build-standalone.js",
  "node scripts/build-portable.js",
];
const FOLDERS = ["src", "scripts", "native"];
const FILES = ["package.json", "package-lock.json", "tsconfig.json", "rollup.config.js"];
const STAMP = "dist/.inputs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const inputs = FOLDERS.flatMap((folder) =>
  readdirSync(folder, { recursive: true }).map((file) => join(folder, file)),
);
const state = [...inputs, ...FILES].filter(existsSync).map((x) => `${x} ${statSync(x).mtimeMs}`);
const stamp = createHash("sha256")
  .update([process.version, ...state].join("\n"))
  .digest("hex");

if (!existsSync(STAMP) || readFileSync(STAMP, "utf8") !== stamp) {
  rmSync(STAMP, { force: true });
  // Its record of what it has written would keep tsc from filling an empty folder.
  if (!existsSync("dist")) rmSync("tsconfig.tsbuildinfo", { force: true });
  try {
    for (const step of STEPS) execSync(step, { stdio: "inherit" });
  } catch ({ status }) {
    process.exit(status ?? 1);
  }
  writeFileSync(STAMP, stamp);
}
