/** Runs the benchmark under other runtimes, one after another. */
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { nodeEnvironment } from "../scripts/toolchains.js";

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));

/** Each gives the command that runs a script. */
const RUNTIMES = {
  node: () => ["node"],
  newest: () => [join(nodeEnvironment(), "bin/node")],
  deno: () => [pathOf("../node_modules/.bin/deno"), "run", "-A", "--no-lock"],
};

/** `args` without an option and its value. */
const without = (args, option) =>
  args.filter((arg, i) => arg.split("=")[0] !== option && args[i - 1] !== option);

/** Gives the exit code. Only the first runtime draws the chart. */
export function runUnder(list, args) {
  const names = list === "all" ? Object.keys(RUNTIMES) : String(list).split(",");
  if (!names.every((name) => Object.hasOwn(RUNTIMES, name))) {
    console.error(`--runtime takes all, or some of ${Object.keys(RUNTIMES).join(",")}.`);
    return 2;
  }
  const rest = without(args, "--runtime");
  const codes = names.map((name, i) => {
    const [command, ...flags] = RUNTIMES[name]();
    const own = i === 0 ? rest : without(rest, "--chart");
    console.log(`${i === 0 ? "" : "\n"}# Runtime: ${name}\n`);
    const run = spawnSync(command, [...flags, pathOf("main.js"), ...own], { stdio: "inherit" });
    if (run.error) console.error(`${command} could not start: ${run.error.message}`);
    return run.status ?? 1;
  });
  return Math.max(...codes);
}
