/** A module has one engine, whatever is asked for. */
import type { Engine } from "../../runtime/engine.js";

export * from "../../runtime/engine.js";

let only: Engine;

export function setCpuEngine(engine: Engine): void {
  only = engine;
}

export function engineFor(): Engine {
  return only;
}

export { engineFor as engineNamed };
