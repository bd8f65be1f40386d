/** Where a trace begins, and where converted functions are entered and left. */
import { callerFor, nameOf, originOf } from "./callees.js";
import { type Completion, resultOf } from "./completions.js";
import { guardStructures, symbolicIn } from "./contents.js";
import { checkNotSymbolic } from "./foreign-calls.js";
import { forLibrary, restore } from "./library-calls.js";
import { type Caller, refuse, state, Trace, within } from "./state.js";
import * as symbolic from "./symbolic.js";
import { Union } from "./symbolic.js";

/** What `caller` gets for a result. */
export function handOver(result: unknown, caller: Caller = state.caller): unknown {
  if (caller === "converted" || !state.trace) return result;
  guardStructures(result);
  if (caller === "library") return forLibrary(result);
  checkNotSymbolic([result], caller.foreign);
  return result;
}

/** The traced function's own result, which leaves the trace. */
function checkResult(result: unknown): void {
  guardStructures(result);
  const isPartial = (part: unknown): boolean =>
    part instanceof Union && symbolic.optionsOf(symbolic.narrowed(part)).includes(undefined);
  const partial = symbolic.findIn(result, isPartial, symbolic.isStructure);
  if (partial instanceof Union) symbolic.refuseUnion(partial);
  const isHiding = (part: unknown): boolean =>
    !symbolic.isStructure(part) && !symbolic.isSymbolic(part) && symbolicIn([part]) !== undefined;
  if (symbolic.findIn(result, isHiding, symbolic.isStructure) !== undefined) {
    refuse("a traced function can return a symbolic value only in arrays and plain objects.");
  }
}

/** How many converted functions are running in the current trace. */
let depth = 0;

/** Runs the converted copy of a function. */
export function runConverted(
  args: readonly unknown[],
  body: (...args: unknown[]) => Completion,
): unknown {
  const { caller } = state;
  const isTraced = depth++ === 0 && caller === "converted" && state.trace !== undefined;
  try {
    const result = within("caller", "converted", () => resultOf(body(...args.map(restore))));
    if (isTraced) within("site", state.trace!.returnedAt, () => checkResult(result));
    return handOver(result, caller);
  } finally {
    depth--;
  }
}

/** Between any two of the user's frames there are a dozen of this runtime. */
const STACK_DEPTH = 200;
const OWN_FRAME =
  /^\s+at .*[\\/](dist[\\/]bundle[\\/]runtime\.js|autograph[\\/]runtime[\\/]).*\n?/gm;

function withoutOwnFrames(error: unknown): unknown {
  if (error instanceof Error && error.stack) {
    Reflect.set(error, "stack", error.stack.replace(OWN_FRAME, ""));
  }
  return error;
}

/** Runs the function that `trace` was given. */
export function runTraced(
  fn: CallableFunction,
  receiver: unknown,
  args: readonly unknown[],
): unknown {
  const [trace, outerDepth] = [new Trace(state.trace?.places), depth];
  if (!["converted", "traced"].includes(originOf(fn))) checkNotSymbolic(args, nameOf(fn));
  symbolic.freshStructure(args);
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = Math.max(stackTraceLimit, STACK_DEPTH);
  depth = 0;
  try {
    const run = (): unknown => Reflect.apply(fn, receiver, args);
    const result = within("trace", trace, () => within("caller", callerFor(fn), run));
    if (trace.failure !== undefined) throw trace.failure;
    return result;
  } catch (error) {
    throw withoutOwnFrames(error);
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
    depth = outerDepth;
  }
}
