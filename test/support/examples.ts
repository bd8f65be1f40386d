import { ROOT, run } from "./command.js";

export const inNode = (name, ...flags) =>
  run(ROOT, process.execPath, `build/${name}/src/main.js`, ...flags);
export const inDeno = (name, ...flags) =>
  run(ROOT, "npm", "run", "--silent", `example:${name}:deno`, "--", ...flags);
