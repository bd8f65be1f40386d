/** What goes wrong in a derivative is reported under the op and the line of the forward call. */
import { EarlierCallError, StoppedAtNaN, TraceFnError } from "../abstract/errors.js";
import type { SourcePosition } from "../abstract/source-position.js";
import { onBehalfOf } from "../abstract/user-calls.js";

/** An op, and the user's line that ran it. */
export interface Site {
  readonly op: string;
  /** Where it is left out, the line that is running stands in. */
  readonly position?: SourcePosition;
}

/** Why a derivative does not exist. It becomes an error only when that derivative is wanted. */
export class Refusal {
  constructor(
    readonly site: Site,
    readonly reason: string,
  ) {}

  static noGradient(site: Site): Refusal {
    const reason = "this op has no gradient. If none is meant to flow here, use stopGradient().";
    return new Refusal(site, reason);
  }

  static assignment(site: Site): Refusal {
    return new Refusal(
      site,
      "a value that is being differentiated is assigned to a variable here and then read again, " +
        "but no gradient flows through an assignment. Use the value itself in place of the " +
        "variable, or assign stopGradient(value).",
    );
  }

  toError(): TraceFnError {
    const { op, position } = this.site;
    return new EarlierCallError("UNIMPLEMENTED", this.reason, { op, location: position });
  }
}

let surveying = false;

/** Whether the current backward pass only finds out what a real one may read. */
export function isSurveying(): boolean {
  return surveying;
}

export function withSurveying<T>(isSurvey: boolean, action: () => T): T {
  const outer = surveying;
  surveying = isSurvey;
  try {
    return action();
  } finally {
    surveying = outer;
  }
}

/** What a backward pass does where a gradient is wanted and there is none. A survey goes on. */
export function refuse(refusal: Refusal): null {
  if (surveying) return null;
  throw refusal.toError();
}

/** Runs a gradient rule on behalf of the forward call. */
export function runRule<T>({ op, position }: Site, rule: () => T): T {
  try {
    return onBehalfOf({ position, gradientOf: op }, rule);
  } catch (cause) {
    if (!(cause instanceof TraceFnError) || cause instanceof StoppedAtNaN || cause.op === op)
      throw cause;
    const reason = cause.op ? `in its gradient, ${cause.op}: ${cause.reason}` : cause.reason;
    throw new EarlierCallError(cause.code, reason, { op, location: position, cause });
  }
}
