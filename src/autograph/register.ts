/** `node --import tracefn/register app.ts` converts the user's modules as they load. */
import module from "node:module";
import process from "node:process";

const { registerHooks } = module as { registerHooks?: (hooks: object) => void };

process.setSourceMapsEnabled(true);
if (registerHooks) {
  const { load, resolve } = await import("./hooks.js");
  registerHooks({ load, resolve });
} else {
  module.register("./hooks.js", import.meta.url);
}
