/** `node --import tracefn/register app.ts` converts the user's modules as they load. */
import module from "node:module";
import process from "node:process";
import type * as hooks from "./hooks.js";

const { registerHooks } = module as { registerHooks?: (hooks: object) => void };

process.setSourceMapsEnabled(true);
if (registerHooks) {
  // Such a Node can require an ES module, so long as none awaits at its top level.
  const { load, resolve } = module.createRequire(import.meta.url)("./hooks.js") as typeof hooks;
  registerHooks({ load, resolve });
} else {
  module.register("./hooks.js", import.meta.url);
}
