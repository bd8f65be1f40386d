import { here } from "./source-position.js";

/** TensorFlow's status names. */
export type ErrorCode =
  | "CANCELLED"
  | "UNKNOWN"
  | "INVALID_ARGUMENT"
  | "DEADLINE_EXCEEDED"
  | "NOT_FOUND"
  | "ALREADY_EXISTS"
  | "PERMISSION_DENIED"
  | "UNAUTHENTICATED"
  | "RESOURCE_EXHAUSTED"
  | "FAILED_PRECONDITION"
  | "ABORTED"
  | "OUT_OF_RANGE"
  | "UNIMPLEMENTED"
  | "INTERNAL"
  | "UNAVAILABLE"
  | "DATA_LOSS";

interface ErrorOrigin {
  readonly op?: string;
  /** Defaults to the line of the user's code that is running. */
  readonly location?: string;
  readonly cause?: unknown;
}

/** Every error that tracefn raises. The message gives the op, the cause and the user's line. */
export class TraceFnError extends Error {
  override readonly name = "TraceFnError";
  readonly code: ErrorCode;
  /** The op that failed, or else the function that refused its arguments. */
  readonly op: string | undefined;
  /** The `file:line:column` of the user's code that led here. */
  readonly location: string | undefined;
  /** @internal The message without the op and the location. */
  readonly reason: string;

  constructor(code: ErrorCode, reason: string, origin: ErrorOrigin = {}) {
    const { op, location = here(), cause } = origin;
    const message = (op ? `${op}: ` : "") + reason + (location ? `\n  (from ${location})` : "");
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
    this.op = op;
    this.location = location;
    this.reason = reason;
  }
}

/** An error about an earlier call, such as the forward call of a gradient. Its `op` stays. */
export class EarlierCallError extends TraceFnError {}

/** It names the op that made the NaN, whichever is running when that is noticed. */
export class StoppedAtNaN extends EarlierCallError {}

export function invalid(reason: string): TraceFnError {
  return new TraceFnError("INVALID_ARGUMENT", reason);
}

export function unimplemented(reason: string): TraceFnError {
  return new TraceFnError("UNIMPLEMENTED", reason);
}

/** A broken invariant: a fault in tracefn, never in the user's program. */
export function internal(reason: string, cause?: unknown): TraceFnError {
  return new TraceFnError("INTERNAL", `${reason}. This is a bug in tracefn.`, { cause });
}

/**
 * Names the op in an error that has none yet, so that rules need not know who called them. The
 * name of an internal op, which starts with "_", gives way to that of the op which it served.
 */
export function blame(error: unknown, op: string): unknown {
  if (!(error instanceof TraceFnError) || (error.op && !error.op.startsWith("_"))) return error;
  return renamed(error, op);
}

export function renamed(error: TraceFnError, op: string): TraceFnError {
  const { code, reason, location, cause } = error;
  return new TraceFnError(code, reason, { op, location, cause });
}

/** A short description of a JavaScript value, for messages. */
export function describeValue(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.slice(0, 40));
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return "a function";
  if (Array.isArray(value)) return `an array of length ${value.length}`;
  if (typeof value === "object" && value !== null) {
    return `an object of class ${value.constructor?.name ?? "Object"}`;
  }
  return Object.is(value, -0) ? "-0" : String(value);
}

export function warn(message: string): void {
  console.warn(`tracefn: ${message}`);
}
