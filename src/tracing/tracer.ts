import { currentContext } from "../abstract/context.js";
import { describeValue, invalid, TraceFnError } from "../abstract/errors.js";
import { leavesOf, mapLeaves } from "../abstract/nest.js";
import { TensorSpec } from "../abstract/tensor-type.js";
import type { Tensor } from "../abstract/tensor.js";
import { countHit, countMiss, tracing } from "../metrics/probes.js";
import {
  CallKey,
  conform,
  isSlot,
  refuseSpecs,
  type Slot,
  type SpecStructure,
  typeOfSlot,
} from "./arguments.js";
import { asConcreteFunction, type ConcreteFunction } from "./concrete-function.js";
import { applyTraced } from "./conversion.js";
import { callEagerly, runsEagerly } from "./eager-call.js";
import { xlaGraphs } from "./graph.js";
import { collectGuards, dependOn } from "./guards.js";
import { History } from "./history.js";
import { asyncRefusal, record, type Recording } from "./record.js";
import { isRehearsing } from "./rehearsal.js";
import { type TensorKeys, tensorKeysOf } from "./tensor-keys.js";
import { type Trace, TraceCache, warnOfRetracing } from "./trace-cache.js";

export interface TraceOptions {
  /** The name in messages and in an exported library. The default is the function's own. */
  name?: string;
  /** The specs of the first arguments. One trace then serves all the tensors that fit them. */
  signature?: readonly SpecStructure[];
  /** Whether XLA compiles it on TensorFlow's devices. Other devices ignore this. */
  jitCompile?: boolean;
}

export type AnyFunction = (...args: never[]) => unknown;

/** Finds the trace for some arguments, and the tensors to pass it. */
export type Resolve = (args: readonly unknown[]) => { recording: Recording; slots: Tensor[] };

/** Calls the function itself, with no trace. */
export type RunEagerly = (args: readonly unknown[]) => unknown;

export type AsyncCaller = (
  name: string,
  resolve: Resolve,
  args: readonly unknown[],
  eagerly?: RunEagerly,
) => Promise<unknown>;

let asyncCaller: AsyncCaller;

/** Wires in the runtime's queue. */
export function setAsyncCaller(caller: AsyncCaller): void {
  asyncCaller = caller;
}

/** How deep traces may nest. A function that calls itself for the same key would never end. */
const MAX_DEPTH = 100;
let depth = 0;

/** Finds or makes the trace of one function for each call. */
export class Tracer {
  readonly name: string;
  /** For all receivers together. */
  readonly #history = new History();
  readonly #fn: AnyFunction;
  readonly #signature: readonly SpecStructure[];
  readonly #isMethod: boolean;
  readonly #usesThis: boolean;
  readonly #isForXla: boolean;
  readonly #ownCache = new TraceCache();
  readonly #instanceCaches = new WeakMap<object, TraceCache>();
  #hasWarned = false;

  constructor(
    fn: AnyFunction,
    { name, signature = [], jitCompile = false }: TraceOptions,
    isMethod: boolean,
  ) {
    this.name = name ?? (fn.name || "function");
    if (typeof this.name !== "string")
      throw invalid(`name must be a string, not ${describeValue(name)}.`);
    if (Object.prototype.toString.call(fn).includes("Async")) throw asyncRefusal(this.name);
    if (!Array.isArray(signature) || !leavesOf(signature).every((x) => x instanceof TensorSpec)) {
      throw invalid("a signature is an array with a spec(shape, dtype) for each tensor argument.");
    }
    if (typeof jitCompile !== "boolean") {
      throw invalid(`jitCompile must be true or false, not ${describeValue(jitCompile)}.`);
    }
    this.#fn = fn;
    this.#isMethod = isMethod;
    this.#isForXla = jitCompile;
    this.#signature = mapLeaves(signature, (spec) => spec) as SpecStructure[];
    // `model.step(x)` and `step(x)` share their traces unless the function can tell them apart.
    this.#usesThis = isMethod || /\b(this|super)\b/.test(Function.prototype.toString.call(fn));
  }

  historyOf(instance: object | undefined): History {
    return instance ? this.#cacheOf(instance).history : this.#history;
  }

  #cacheOf(receiver: unknown): TraceCache {
    const instance = this.#instanceOf(receiver);
    if (instance === undefined) return this.#ownCache;
    let cache = this.#instanceCaches.get(instance);
    if (cache === undefined) this.#instanceCaches.set(instance, (cache = new TraceCache()));
    return cache;
  }

  call(receiver: unknown, args: readonly unknown[]): unknown {
    if (runsEagerly()) return this.#callEagerly(receiver, args);
    const { recording, slots } = this.#prepareCall(receiver, args);
    return recording.call(currentContext(), slots);
  }

  callAsync(receiver: unknown, args: readonly unknown[]): Promise<unknown> {
    const eagerly: RunEagerly = (values) => this.#callEagerly(receiver, values);
    const resolve: Resolve = (values) => this.#prepareCall(receiver, values);
    return asyncCaller(this.name, resolve, args, runsEagerly() ? eagerly : undefined);
  }

  #callEagerly(receiver: unknown, args: readonly unknown[]): unknown {
    return callEagerly(this.name, this.#fn.bind(receiver), this.#signature, args);
  }

  #prepareCall(receiver: unknown, args: readonly unknown[]): ReturnType<Resolve> {
    const { trace, slots } = this.#resolve(receiver, args);
    refuseSpecs(slots, this.name);
    const { firstCall, recording } = trace;
    if (firstCall === undefined || isRehearsing()) return { recording, slots: slots as Tensor[] };
    trace.firstCall = undefined;
    return { recording: firstCall, slots: slots as Tensor[] };
  }

  concrete(receiver: unknown, given: readonly unknown[]): ConcreteFunction<unknown[], unknown> {
    const args = given.length === 0 ? this.#signature : given;
    const { trace, traced, slots } = this.#resolve(receiver, args);
    const model = mapLeaves(traced, (leaf) => {
      if (!isSlot(leaf)) return leaf;
      return new TensorSpec(typeOfSlot(leaf).shape, typeOfSlot(leaf).dtype);
    }) as unknown[];
    const { recording } = trace;
    const call = (...values: unknown[]): unknown => {
      if (values.length > model.length) {
        throw invalid(
          `${this.name} was traced for ${model.length} arguments, not ${values.length}.`,
        );
      }
      return recording.call(currentContext(), conform(model, values, this.name) as Tensor[]);
    };
    const keys = (): TensorKeys => tensorKeysOf(this.#fn, model, recording);
    const origin = { traces: [trace.cause], argumentTypes: slots.map(typeOfSlot) };
    return asConcreteFunction(recording.closure, call, keys, origin);
  }

  #instanceOf(receiver: unknown): object | undefined {
    const isInstance = this.#usesThis && Object(receiver) === receiver && receiver !== globalThis;
    return isInstance ? (receiver as object) : undefined;
  }

  /** The trace for a call, the arguments that it is a trace of, and the tensors to pass it. */
  #resolve(
    receiver: unknown,
    args: readonly unknown[],
  ): { trace: Trace; traced: readonly unknown[]; slots: Slot[] } {
    const signature = this.#signature;
    const free = signature.length === 0 ? args : args.slice(signature.length);
    const traced = signature.length === 0 ? args : [...signature, ...free];
    const key = new CallKey(free);
    const slots =
      signature.length === 0 ? key.slots : [...conform(signature, args, this.name), ...key.slots];

    const cache = this.#cacheOf(receiver);
    let trace = cache.find(key);
    if (trace) {
      countHit("trace");
      dependOn(trace.guards);
    } else {
      countMiss("trace");
      const miss = cache.noteMiss(key, traced);
      if (miss.isSuspicious && !this.#hasWarned) {
        this.#hasWarned = true;
        warnOfRetracing(this.name, miss.reason);
      }
      const traceOnce = (reason: string): Trace => {
        const made = this.#traceOnce(receiver, traced, slots, key);
        this.#history.add(reason);
        return { ...made, cause: cache.history.add(reason), firstCall: undefined };
      };
      trace = this.#settle(traceOnce, miss.reason);
      cache.add(key, trace, miss);
    }
    cache.history.graph = trace.recording.closure.graph;
    // A method outlives its instances, and must not keep what one of them captured.
    if (!this.#isMethod) this.#history.graph = cache.history.graph;
    return { trace, traced, slots };
  }

  /** A function may make variables when first called. A second trace shows that it then stops. */
  #settle(traceOnce: (reason: string) => Trace, reason: string): Trace {
    const first = traceOnce(reason);
    if (!first.recording.variableCreation) return first;
    const second = traceOnce(
      `the trace before made a variable, at ${first.recording.variableCreation}`,
    );
    const creation = second.recording.variableCreation;
    if (!creation) return { ...second, firstCall: first.recording };
    throw new TraceFnError(
      "FAILED_PRECONDITION",
      `${this.name} makes a new Variable on every call, but a trace would keep reusing one. ` +
        "Make it outside, or only on the first call (this.w ??= new Variable(…)).",
      { op: "Variable", location: creation },
    );
  }

  #traceOnce(
    receiver: unknown,
    args: readonly unknown[],
    slots: Slot[],
    key: CallKey,
  ): Pick<Trace, "recording" | "guards"> {
    if (depth >= MAX_DEPTH) {
      const within = describeValue(this.name);
      throw invalid(`traces nest ${depth} deep in ${within}. Recursion must end while tracing.`);
    }
    const body = (...values: unknown[]): unknown => applyTraced(this.#fn, receiver, values);
    depth++;
    try {
      const [recording, guards] = collectGuards(this.#instanceOf(receiver), key.objects, () =>
        tracing(this.name, () => record(this.name, body, args, slots)),
      );
      if (this.#isForXla) xlaGraphs.add(recording.closure.graph);
      return { recording, guards };
    } finally {
      depth--;
    }
  }
}
