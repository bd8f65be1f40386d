/** `traced.async()`: from the arguments of a call to its job in the queue. */
import { currentContext, MutableTensor } from "../abstract/context.js";
import { CPU, currentScope } from "../abstract/device-scope.js";
import { Cell, EagerTensor } from "../abstract/eager-tensor.js";
import { blame, describeValue, invalid, TraceFnError } from "../abstract/errors.js";
import { isPlainObject, leavesOf, mapLeaves } from "../abstract/nest.js";
import type { StandIn } from "../abstract/stand-in.js";
import type { Task } from "../abstract/task.js";
import type { Tensor } from "../abstract/tensor.js";
import { callTimer } from "../metrics/probes.js";
import type { Op } from "../ops/core/op.js";
import { callNode } from "../tracing/call.js";
import type { Recording } from "../tracing/record.js";
import { isRehearsing } from "../tracing/rehearsal.js";
import type { AsyncCaller, Resolve, RunEagerly } from "../tracing/tracer.js";
import { executeOn } from "./async-executor.js";
import {
  type Call,
  cancellation,
  checkRoom,
  enqueue,
  type Job,
  type Outcome,
} from "./call-queue.js";
import { engineFor } from "./engine.js";
import { checkInputsAreOn } from "./placement.js";
import { variablesOf } from "./variable-use.js";

const callsByPromise = new WeakMap<object, Call>();

/** A call whose trace is known. A variable that a signature takes for a tensor is still unread. */
interface Bound {
  readonly recording: Recording;
  readonly op: Op;
  readonly inputs: readonly (EagerTensor | MutableTensor)[];
}

class TracedJob implements Job<unknown> {
  claims: Map<Cell, boolean> | undefined;
  /** Until it runs, a guess. */
  device = currentScope()?.device ?? CPU;
  /** What the earlier calls among the arguments came to. */
  readonly #outcomes = new Map<unknown, Outcome>();
  #held: EagerTensor[] | undefined = [];
  #bound: Bound | (() => Bound);

  constructor(
    readonly name: string,
    private readonly resolve: Resolve,
    args: readonly unknown[],
    readonly signal: AbortSignal | undefined,
  ) {
    const promises = leavesOf(args).filter(isPromise);
    if (promises.length === 0) {
      this.#bound = this.#bind(args);
      return;
    }
    for (const promise of promises) {
      // Its failure is reported through this call.
      promise.catch(() => {});
      callsByPromise.get(promise)!.observe((end) => {
        this.#outcomes.set(promise, "value" in end ? { value: this.#keepAll(end.value) } : end);
      });
    }
    const kept = this.#keepAll(args);
    const fill = (leaf: unknown): unknown =>
      isPromise(leaf) ? valueFrom(this.#outcomes.get(leaf)!, name) : leaf;
    this.#bound = () => this.#bind(mapLeaves(kept, fill) as unknown[]);
  }

  *run(): Task<unknown> {
    const { recording, op, inputs } =
      typeof this.#bound === "function" ? this.#bound() : this.#bound;
    const values = inputs.map((x) =>
      x instanceof MutableTensor ? this.#keep((x.handle.payload as Cell).value) : x,
    );
    // Holding the old values also keeps them from being written over in place.
    const undo = [...(this.signal ? this.claims! : [])]
      .filter(([cell, writes]) => writes && cell instanceof Cell)
      .map(([cell]) => [cell, this.#keep(cell.value)] as const);
    try {
      const engine = engineFor(values);
      this.device = engine.name;
      const attrs = { f: recording.closure.graph };
      attrs.f.latestDevice = engine.name;
      checkInputsAreOn(engine.name, op, values, attrs);
      return recording.pack(yield* executeOn(engine, op, values, attrs));
    } catch (error) {
      throw blame(error, op.name);
    } finally {
      if (this.signal?.aborted) for (const [cell, old] of undo) cell.replace(old.alias());
    }
  }

  release(): void {
    for (const tensor of this.#held!) tensor.dispose();
    this.#held = undefined;
  }

  #bind(args: readonly unknown[]): Bound {
    const { recording, slots } = this.resolve(args);
    const { closure } = recording;
    const inputs = closure
      .inputsFor(slots)
      .map((x) => (x instanceof MutableTensor ? x : this.#keep(x)));
    const { op, attrs } = callNode(closure.graph, []);
    const handles = inputs.map((x) => (x instanceof MutableTensor ? x.handle : x));
    this.claims = variablesOf(op, handles, attrs);
    return { recording, op, inputs };
  }

  /** A handle of the call's own, so that the caller may dispose of its one. */
  #keep(tensor: Tensor): EagerTensor {
    if (!(tensor instanceof EagerTensor)) throw (tensor as StandIn).misplaced();
    const own = Object.assign(tensor.alias(), {
      isWeak: tensor.isWeak,
      isLiteral: tensor.isLiteral,
    });
    this.#held!.push(own);
    return own;
  }

  #keepAll(structure: unknown): unknown {
    if (this.#held === undefined) return undefined;
    return mapLeaves(structure, (leaf) => (leaf instanceof EagerTensor ? this.#keep(leaf) : leaf));
  }
}

/** The argument that an earlier call gives to a call of the function `name`. */
function valueFrom(outcome: Outcome, name: string): unknown {
  if ("value" in outcome) return outcome.value;
  throw dependencyFailure(name, outcome.error);
}

function isPromise(value: unknown): value is Promise<unknown> {
  return Object.prototype.toString.call(value) === "[object Promise]";
}

function dependencyFailure(op: string, cause: unknown): TraceFnError {
  // Along a chain of calls, each names the first failure.
  const first = cause instanceof DependencyFailure ? cause.cause : cause;
  const code = first instanceof TraceFnError ? first.code : "ABORTED";
  const reason = `an argument was to come from a call that failed: ${(first as Error)?.message ?? first}`;
  return new DependencyFailure(code, reason, { op, cause: first });
}

class DependencyFailure extends TraceFnError {}

/** Takes a last argument of the form `{ signal }` off the others. */
function splitOptions(args: readonly unknown[]): [readonly unknown[], AbortSignal | undefined] {
  const last = args.at(-1);
  if (last instanceof AbortSignal) throw invalid("pass the signal by name: async(…, { signal }).");
  if (!isPlainObject(last) || !Object.hasOwn(last, "signal")) return [args, undefined];
  const { signal, ...others } = last;
  const [other] = Object.keys(others);
  if (signal instanceof AbortSignal && other !== undefined) {
    throw invalid(`there is no option ${describeValue(other)}. The only one is signal.`);
  }
  const areOptions = other === undefined && (signal === undefined || signal instanceof AbortSignal);
  return areOptions ? [args.slice(0, -1), signal] : [args, undefined];
}

function submit(
  name: string,
  resolve: Resolve,
  args: readonly unknown[],
  signal: AbortSignal | undefined,
): Promise<unknown> {
  if (signal?.aborted) throw cancellation(name, signal);
  if (leavesOf(args).some((leaf) => isPromise(leaf) && !callsByPromise.has(leaf))) {
    return awaitLeaves(name, args, signal).then((values) => submit(name, resolve, values, signal));
  }
  checkRoom(name);
  const job = new TracedJob(name, resolve, args, signal);
  const [timer, call] = [callTimer(name, "async"), enqueue(job)];
  call.observe((outcome) => timer.end(job.device, "error" in outcome ? outcome : undefined));
  callsByPromise.set(call.promise, call);
  return call.promise;
}

/** Only the event loop settles other promises, so such a call joins the queue once they have. */
function awaitLeaves(
  name: string,
  args: readonly unknown[],
  signal: AbortSignal | undefined,
): Promise<unknown[]> {
  const copy = mapLeaves(args, (leaf) => leaf);
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(cancellation(name, signal!));
    signal?.addEventListener("abort", abort);
    Promise.all(leavesOf(copy))
      .then((values) => resolve(mapLeaves(copy, () => values.shift()) as unknown[]))
      .catch((error) => reject(dependencyFailure(name, error)))
      .finally(() => signal?.removeEventListener("abort", abort));
  });
}

/** What the calls that ran eagerly came to. A later one takes that at once, and so keeps its turn. */
const eagerOutcomes = new WeakMap<object, Outcome>();

function runAtOnce(
  name: string,
  run: RunEagerly,
  args: readonly unknown[],
  signal: AbortSignal | undefined,
): Promise<unknown> {
  if (signal?.aborted) throw cancellation(name, signal);
  if (leavesOf(args).some((leaf) => isPromise(leaf) && !eagerOutcomes.has(leaf))) {
    return awaitLeaves(name, args, signal).then((values) => runAtOnce(name, run, values, signal));
  }
  const fill = (leaf: unknown): unknown => {
    if (!isPromise(leaf)) return leaf;
    // Its failure is reported through this call.
    leaf.catch(() => {});
    return valueFrom(eagerOutcomes.get(leaf)!, name);
  };
  let outcome: Outcome;
  try {
    outcome = { value: run(mapLeaves(args, fill) as unknown[]) };
  } catch (error) {
    outcome = { error };
  }
  const promise =
    "value" in outcome ? Promise.resolve(outcome.value) : Promise.reject(outcome.error);
  eagerOutcomes.set(promise, outcome);
  return promise;
}

export const callAsync: AsyncCaller = (name, resolve, given, eagerly) => {
  // Thrown and not rejected: the code around it is synchronous, and would never see a rejection.
  if (currentContext().parent !== null) {
    const reason =
      "async() cannot be used under a trace, a tape or another transform, which end when their " +
      "function returns. Call it directly there, and use async() on the outermost traced function.";
    throw new TraceFnError("FAILED_PRECONDITION", reason, { op: name });
  }
  if (isRehearsing()) {
    const reason = "verify cannot take back an async() call. Verify the function itself.";
    throw new TraceFnError("FAILED_PRECONDITION", reason, { op: name });
  }
  try {
    if (eagerly) return runAtOnce(name, eagerly, ...splitOptions(given));
    return submit(name, resolve, ...splitOptions(given));
  } catch (error) {
    return Promise.reject(blame(error, name));
  }
};
