/** What the tools that name the user's lines need to know of the code that runs. */
import { atPosition, type SourcePosition } from "./source-position.js";

let linesWanted = 0;

/** Starts or ends one demand that a tape note the line of each op, which is slow. */
export function wantEveryLine(isWanted: boolean): void {
  linesWanted += isWanted ? 1 : -1;
}

export function isEveryLineWanted(): boolean {
  return linesWanted > 0;
}

let differentiated: string | undefined;

/** The op whose gradient the running code computes, if any. */
export function differentiatedOp(): string | undefined {
  return differentiated;
}

/** Runs `action` on behalf of an earlier line, and as a part of that op's gradient if there is one. */
export function onBehalfOf<T>(
  { position, gradientOf }: { readonly position?: SourcePosition; readonly gradientOf?: string },
  action: () => T,
): T {
  const outer = differentiated;
  differentiated = gradientOf ?? outer;
  try {
    return atPosition(position, action);
  } finally {
    differentiated = outer;
  }
}

/** Sees each call of a public or a traced function, whether the user made it or the library. */
export interface UserCallWatcher {
  apply(fn: CallableFunction, receiver: unknown, args: readonly unknown[]): unknown;
}

let watcher: UserCallWatcher | undefined;

export function userCallWatcher(): UserCallWatcher | undefined {
  return watcher;
}

export function setUserCallWatcher(value: UserCallWatcher | undefined): void {
  watcher = value;
}
