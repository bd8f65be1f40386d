import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("../..", import.meta.url));

/** Runs `main(tf)` in a new process on the built package, which must exit by itself. Gives its result. */
export function runScript(
  main: (tf) => unknown,
  { flags = [] as string[], env = {}, timeout = 55_000 } = {},
) {
  const code = `import * as tf from "tracefn"; console.log(JSON.stringify(await (${main})(tf)));`;
  const { status, stdout, stderr } = spawnSync(
    process.execPath,
    [...flags, "--input-type=module", "--eval", code],
    {
      cwd: root,
      encoding: "utf8",
      timeout,
      env: { ...process.env, ...env },
    },
  );
  if (status !== 0 || stderr) throw new Error(`the script ended with ${status}: ${stderr}`);
  return JSON.parse(stdout);
}
