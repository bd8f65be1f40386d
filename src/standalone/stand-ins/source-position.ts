/** A module traces nothing, so the only lines that it names are those that its nodes came with. */
import type { SourcePosition } from "../../abstract/source-position.js";

export * from "../../abstract/source-position.js";

let pinned: SourcePosition | undefined;

export function here(): SourcePosition | undefined {
  return pinned;
}

export function atPosition<T>(position: SourcePosition | undefined, action: () => T): T {
  const outer = pinned;
  pinned = position ?? outer;
  try {
    return action();
  } finally {
    pinned = outer;
  }
}
