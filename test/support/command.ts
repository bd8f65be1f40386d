import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../", import.meta.url));

/** Gives the standard output of a command, which must succeed and end by itself. */
export function run(cwd: string, command: string, ...args: string[]) {
  const { status, error, stdout, stderr } = spawnSync(command, args, {
    cwd,
    // Kernels left by an earlier run would hide a compiler that cannot load.
    env: { ...process.env, TRACEFN_CACHE_DIR: "off" },
    encoding: "utf8",
    timeout: 5 * 60_000,
  });
  if (status === 0) return stdout;
  throw new Error(`${command} ${args.join(" ")}: ${error ?? status}\n${stdout}\n${stderr}`);
}
