import type { SourcePosition } from "./source-position.js";

/** The line that stands in for the stack's, while `atPosition` runs. */
export let pinned: SourcePosition | undefined;

/** Runs `action` on behalf of an earlier line, such as the one that traced an op. */
export function atPosition<T>(position: SourcePosition | undefined, action: () => T): T {
  const outer = pinned;
  pinned = position ?? outer;
  try {
    return action();
  } finally {
    pinned = outer;
  }
}
