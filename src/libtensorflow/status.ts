/** `TF_Status` as an exception. */
import { type ErrorCode, TraceFnError } from "../abstract/errors.js";
import { inert } from "../proto/names.js";
import type { CApi, Pointer } from "./c-api.js";

/** From number 1 on. */
// prettier-ignore
const CODES: readonly ErrorCode[] = [
  "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS",
  "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE",
  "UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED",
];

/** What TensorFlow adds to an error, and is not so here: each launch has an executor to itself. */
const FALSE_ALARM = /^Encountered when executing an operation using EagerExecutor/;

export class Status {
  readonly pointer: Pointer;

  constructor(
    private readonly c: CApi,
    /** Puts an error in better words. */
    public explain = (error: TraceFnError): TraceFnError => error,
  ) {
    this.pointer = c.TF_NewStatus();
  }

  /** The error of the last call, if it failed. Some calls leave a status as it is, so it is reset. */
  take(): TraceFnError | undefined {
    const { c, pointer } = this;
    const code = c.TF_GetCode(pointer);
    if (code === 0) return undefined;
    const reason = c
      .TF_Message(pointer)
      .trim()
      .split(/\s*\n\s*/)
      .filter((line) => !FALSE_ALARM.test(line))
      .map(inert)
      .join("\n");
    this.clear();
    return this.explain(new TraceFnError(CODES[code - 1] ?? "UNKNOWN", reason));
  }

  clear(): void {
    this.c.TF_SetStatus(this.pointer, 0, "");
  }

  /** Gives the result of the last call, unless that failed. */
  check<T>(result: T): T {
    const error = this.take();
    if (error) throw error;
    return result;
  }
}
