/** A module traces nothing, so the only lines that it names are those that its nodes came with. */
import { pinned } from "../../abstract/pinned-position.js";
import type { SourcePosition } from "../../abstract/source-position.js";

export * from "../../abstract/source-position.js";

export function here(): SourcePosition | undefined {
  return pinned;
}
