import { Lru } from "./lru.js";
import { isInLibrary, type LineAndColumn } from "./package-files.js";
import { pinned } from "./pinned-position.js";

export { atPosition } from "./pinned-position.js";

/** The `file:line:column` of a call in the user's code. */
export type SourcePosition = string;

/** Looking costs by the frame, and the user's is seldom far. */
const STACK_DEPTHS = { usual: 10, most: 50 };
const FRAME_LOCATION = /^\s*at (?:async )?(?:.*? \()?(.+):(\d+):(\d+)\)?$/;

/** By the place in the code that ran, which a source map may move. */
const positions = new Lru<string, SourcePosition>(4096);

/** The user's line on whose behalf the current code runs, if any frame is the user's. */
export function here(): SourcePosition | undefined {
  if (pinned !== undefined) return pinned;
  // Formatting a stack applies source maps but is slow, so it is done once for each place. Keeping
  // the stack to format it later is no option: that would keep each caller's `this` alive.
  const place = stack(rawPlace, STACK_DEPTHS.usual) ?? stack(rawPlace, STACK_DEPTHS.most);
  if (place === undefined) return undefined;
  return positions.get(place) ?? positions.set(place, formattedPlace() ?? place);
}

function stack(format: typeof Error.prepareStackTrace, depth: number): string | undefined {
  const { stackTraceLimit, prepareStackTrace } = Error;
  const holder: { stack?: string } = {};
  Error.stackTraceLimit = depth;
  Error.prepareStackTrace = format;
  try {
    Error.captureStackTrace(holder, here);
    return holder.stack;
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
    Error.prepareStackTrace = prepareStackTrace;
  }
}

function rawPlace(_: Error, frames: NodeJS.CallSite[]): string | undefined {
  const frame = frames.find((site) =>
    isUsers(site.getFileName(), () => [site.getLineNumber()!, site.getColumnNumber()!]),
  );
  return frame && `${frame.getFileName()}:${frame.getLineNumber()}:${frame.getColumnNumber()}`;
}

function formattedPlace(): string | undefined {
  return String(stack(Error.prepareStackTrace, STACK_DEPTHS.most))
    .split("\n")
    .map((frame) => FRAME_LOCATION.exec(frame)?.slice(1) ?? [])
    .find(([file, line, column]) => isUsers(file, () => [Number(line), Number(column)]))
    ?.join(":");
}

function isUsers(file: string | null | undefined, place: LineAndColumn): boolean {
  return !!file && !isInLibrary(file, place) && !/^(node|ext):/.test(file);
}
