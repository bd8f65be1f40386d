/** `npm run bench -- [--only REGEX] [--rounds N] [--threads N] [--limit SECONDS] [--chart FILE] [--device gpu]` */
import { install } from "./install.js";

// A first call must compile, whatever ran before. This is set before tracefn loads.
process.env.TRACEFN_CACHE_DIR = "off";
install();
// By a computed name, or Deno would resolve its imports before they are installed.
await import(new URL("run.js", import.meta.url));
