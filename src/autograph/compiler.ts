/** ts-morph takes a third of a second to load, so it loads only when a file has to be parsed. */
import { createRequire } from "node:module";
import type * as Morph from "ts-morph";

/** The compiler's API. It is there once `loadCompiler` has run. */
export let ts: typeof Morph.ts;

export function loadCompiler(): typeof Morph {
  const morph = createRequire(import.meta.url)("ts-morph") as typeof Morph;
  ts = morph.ts;
  return morph;
}
