/** `verify`. */
import { currentContext, MutableTensor } from "../../abstract/context.js";
import { CPU, currentScope, onDevice } from "../../abstract/device-scope.js";
import { EagerTensor } from "../../abstract/eager-tensor.js";
import { describeValue, invalid, TraceFnError } from "../../abstract/errors.js";
import { formatPath, leavesOf, mapLeaves } from "../../abstract/nest.js";
import { api } from "../../abstract/public.js";
import { formatType } from "../../abstract/tensor-type.js";
import { Tensor } from "../../abstract/tensor.js";
import { wantEveryLine } from "../../abstract/user-calls.js";
import { toTensor } from "../../ops/core/call.js";
import { parallelDeviceNamed } from "../../runtime/custom/parallel-device.js";
import { engineNamed } from "../../runtime/engine.js";
import type { ConcreteFunction } from "../../tracing/concrete-function.js";
import { setRunEagerly } from "../../tracing/eager-call.js";
import { rehearse } from "../../tracing/rehearsal.js";
import type { AnyFunction } from "../../tracing/tracer.js";
import { contentOf } from "../elements.js";
import { findDivergence, type Pair } from "./align.js";
import { Bench } from "./bench.js";
import { compareDeeply, type Mismatch, type Tolerance, unlike } from "./compare.js";
import { type VerifyDifference, reportOf, type VerifyReport } from "./report.js";
import { compareVariables, type Disagreement, type Trial, tryOut, variablePairs } from "./trial.js";
import { Examiner, Witness } from "./witness.js";

export type { VerifyDifference, VerifyReport } from "./report.js";

export interface VerifyOptions extends Tolerance {
  /** Where the compiled function runs. The default is where a call would. */
  device?: string;
  /** Where the eager one runs. The default is the CPU, or the `ParallelDevice` of the call. */
  eagerDevice?: string;
}

/** What a function gave, by the path of each leaf. */
type Leaves = ReadonlyMap<string, unknown>;

function leavesByPath(result: unknown): Leaves {
  const leaves = new Map<string, unknown>();
  mapLeaves(result, (leaf, path) => {
    const value = leaf instanceof MutableTensor ? contentOf(leaf.handle) : leaf;
    leaves.set(formatPath(path), value instanceof EagerTensor ? value.alias() : value);
  });
  return leaves;
}

function compareLeaves(a: unknown, b: unknown, tolerance: Tolerance): Mismatch | undefined {
  if (b instanceof EagerTensor) {
    // A converted function's trace gives a tensor for a number that depends on the data.
    const isElement = ["number", "boolean", "bigint"].includes(typeof a) && b.rank === 0;
    const eager = isElement ? toTensor(a as number, b.dtype) : a;
    if (eager instanceof EagerTensor) return compareDeeply(eager, b, tolerance);
  }
  const show = (x: unknown): string =>
    x instanceof EagerTensor ? formatType(x.type) : describeValue(x);
  // Objects that are no structures are made anew by each run, and are not looked into.
  const isSame = Object(a) === a ? show(a) === show(b) : Object.is(a, b);
  return isSame ? undefined : unlike(show(a), show(b));
}

function compareRuns(
  eager: Trial<Leaves>,
  traced: Trial<Leaves>,
  tolerance: Tolerance,
): Disagreement | undefined {
  for (const path of new Set([...eager.result.keys(), ...traced.result.keys()])) {
    const mismatch = compareLeaves(eager.result.get(path), traced.result.get(path), tolerance);
    if (mismatch) return { ...mismatch, subject: `result${path}` };
  }
  return compareVariables(eager, traced, tolerance);
}

function finalsOf(eager: Trial<Leaves>, traced: Trial<Leaves>): Pair[] {
  const results = Array.from(eager.result, ([path, leaf]) => [leaf, traced.result.get(path)]);
  const isPair = (pair: readonly unknown[]): pair is Pair =>
    pair.every((x) => x instanceof EagerTensor);
  const all: (readonly unknown[])[] = [...results, ...variablePairs(eager, traced).values()];
  return all.filter(isPair);
}

/** Calls `action` in a new witness, with traced functions run as graphs or as JavaScript. */
function observe<W extends Witness>(
  create: (guard: (inputs: readonly EagerTensor[]) => void) => W,
  isEager: boolean,
  action: () => unknown,
): [W, Trial<Leaves>] {
  const wasEager = setRunEagerly(undefined);
  let witness!: W;
  setRunEagerly(isEager);
  wantEveryLine(true);
  try {
    const trial = tryOut((guard) => {
      witness = create(guard);
      return leavesByPath(rehearse(() => witness.run(action)));
    });
    return [witness, trial];
  } finally {
    setRunEagerly(wasEager);
    wantEveryLine(false);
  }
}

function checkCall(fn: unknown, args: unknown, { rtol, atol }: Tolerance): void {
  if (typeof fn !== "function") {
    throw invalid(`it takes a traced function, not ${describeValue(fn)}.`);
  }
  if (Object.prototype.toString.call(fn).includes("Async")) {
    throw invalid("it cannot take back what a function does after an await. Pass the traced one.");
  }
  if (!Array.isArray(args)) {
    throw invalid(`the arguments must be in an array, as in [x], not ${describeValue(args)}.`);
  }
  for (const [name, value = 0] of Object.entries({ rtol, atol })) {
    if (typeof value === "number" && value >= 0) continue;
    throw invalid(`${name} must be a number of at least 0, not ${describeValue(value)}.`);
  }
  if (currentContext().parent === null) return;
  const reason = "it cannot run under a trace, a tape or another transform. Call it outside.";
  throw new TraceFnError("FAILED_PRECONDITION", reason);
}

/** Replicas differ and meet in collectives, so no single device could be their reference. */
function defaultReference(target: string | undefined, values: readonly unknown[]): string {
  // A graph has its own copy of a capture that was disposed of.
  const alive = values.filter((x) => !(x instanceof EagerTensor && x.isDisposed));
  const places = alive.flatMap((x) => (x instanceof Tensor && x.device) || []);
  return [target, ...places].find(parallelDeviceNamed) ?? CPU;
}

function verifyCall(
  fn: AnyFunction,
  args: readonly unknown[],
  options: VerifyOptions,
): VerifyReport {
  const { device = currentScope()?.device, eagerDevice, ...tolerance } = options;
  const target = device === undefined ? undefined : engineNamed(device).name;
  // Tracing comes first and stays, with the variables that it makes.
  const { concrete } = fn as { concrete?: (...values: unknown[]) => CallableFunction };
  const graph = typeof concrete === "function" ? onDevice(target, () => concrete(...args)) : fn;
  const { captures = [] } = (graph as Partial<ConcreteFunction>).closure ?? {};
  const reference = eagerDevice ?? defaultReference(target, leavesOf([args, captures]));
  const bench = new Bench(engineNamed(reference), tolerance);
  const call = (f: CallableFunction) => (): unknown =>
    onDevice(bench.reference.name, () => Reflect.apply(f, undefined, args));

  const examine = (): [Examiner, Trial<Leaves>] =>
    observe((guard) => new Examiner(bench, guard, target), false, call(graph));
  let [examiner, traced] = examine();
  if (examiner.hasInitialised) {
    // A plain function was traced midway, with random draws that the eager run would lack.
    examiner.release();
    [examiner, traced] = examine();
  }
  if (examiner.device === undefined) {
    throw invalid("the function is not traced, and calls none that is. Pass trace(fn).");
  }
  const [witness, eager] = observe((guard) => new Witness(bench, guard), true, call(fn));
  const disagreement = compareRuns(eager, traced, tolerance);
  let difference: VerifyDifference | undefined = examiner.fault;
  if (disagreement) {
    const finals = finalsOf(eager, traced);
    const isComplete = witness.isComplete && examiner.isComplete;
    const located =
      isComplete && findDivergence(witness.entries, examiner.entries, finals, tolerance);
    difference = located || { cause: "trace", op: undefined, location: undefined, ...disagreement };
  }
  witness.release();
  examiner.release();
  return reportOf(fn.name || "function", examiner.device, difference);
}

/**
 * Runs a traced function on `args` both eagerly and compiled, and reports the first op that differs.
 * Both runs start from the same variables and random state, which are left as they were.
 */
export const verify = api(
  "verify",
  "traced, args, { device, eagerDevice, rtol, atol }",
  <F extends AnyFunction>(
    traced: F,
    args: Readonly<Parameters<F>>,
    options: VerifyOptions = {},
  ): VerifyReport => {
    checkCall(traced, args, options);
    return verifyCall(traced, args, options);
  },
);
