/** `npm run bench`: see README.md for the options. */
import { parseArgs } from "node:util";
import { install } from "./install.js";
import { runUnder } from "./runtimes.js";

// A first call must compile, whatever ran before. This is set before tracefn loads.
process.env.TRACEFN_CACHE_DIR = "off";
install();
const { runtime } = parseArgs({ options: { runtime: { type: "string" } }, strict: false }).values;
if (runtime !== undefined) process.exit(runUnder(runtime, process.argv.slice(2)));
// By a computed name, or Deno would resolve its imports before they are installed.
await import(new URL("run.js", import.meta.url));
