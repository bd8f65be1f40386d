/** What a tape and an accumulator share: when they are recording, and what they cannot have seen. */
import { type AbstractContext, currentContext } from "../abstract/context.js";
import { invalid, TraceFnError } from "../abstract/errors.js";
import type { Tensor } from "../abstract/tensor.js";
import { SymbolicTensor } from "../tracing/symbolic-tensor.js";
import { TracingContext } from "../tracing/tracing-context.js";
import { BatchContext } from "./batch-context.js";
import { BatchedTensor } from "./batched-tensor.js";
import type { ObservingContext } from "./observing-context.js";
import { checkFunction } from "./structures.js";

function chainFrom(context: AbstractContext | null): AbstractContext[] {
  return context ? [context, ...chainFrom(context.parent)] : [];
}

function traceAround(context: AbstractContext): TracingContext | undefined {
  return chainFrom(context).find((outer) => outer instanceof TracingContext);
}

export class Recorder {
  readonly #running = new Set<ObservingContext>();
  /** The traces that it recorded under. Undefined stands for eager code. */
  readonly #traces = new Set<TracingContext | undefined>();
  /** The calls of `vmap` that it recorded under. */
  readonly #batches = new Set<BatchContext>();

  /** `noun` is what messages call the owner. */
  constructor(private readonly noun: string) {}

  record<T>(context: ObservingContext, action: () => T): T {
    checkFunction(action);
    this.#traces.add(traceAround(context));
    for (const outer of chainFrom(context))
      if (outer instanceof BatchContext) this.#batches.add(outer);
    // Within another `record`, the outer context would note each op a second time.
    return this.suspend(() => {
      this.#running.add(context);
      try {
        const result = context.run(action);
        if (typeof (result as PromiseLike<unknown> | undefined)?.then !== "function") return result;
        throw invalid(
          `${this.noun} cannot record past an await. Await outside, and record the rest.`,
        );
      } finally {
        this.#running.delete(context);
      }
    });
  }

  /** Runs `action` with every running `record` paused. */
  suspend<T>(action: () => T): T {
    const active = this.#active();
    for (const context of active) context.isPaused = true;
    try {
      return action();
    } finally {
      for (const context of active) context.isPaused = false;
    }
  }

  /** `suspend` for users, who must not be led to think that it reaches into a graph. */
  pause<T>(action: () => T): T {
    checkFunction(action);
    this.checkOutsideGraphs("pause", "Use stopGradient().");
    return this.suspend(action);
  }

  /** Refuses to `verb` under a trace that began inside a running `record`. */
  checkOutsideGraphs(verb: string, remedy: string): void {
    const trace = traceAround(currentContext());
    if (this.#active().every((context) => traceAround(context) === trace)) return;
    const reason =
      `${this.noun} cannot ${verb} inside ${trace?.name}, which is traced and which it records ` +
      `as a whole. ${remedy}`;
    throw new TraceFnError("FAILED_PRECONDITION", reason);
  }

  /** Refuses a result that has no derivative only because the recording was elsewhere, or nowhere. */
  checkUnconnected(result: Tensor): void {
    if (this.#traces.size === 0) {
      const reason = `${this.noun} has recorded nothing. Compute the result inside its record(() => …).`;
      throw new TraceFnError("FAILED_PRECONDITION", reason);
    }
    this.#checkSameBatch(result);
    const home = result instanceof SymbolicTensor ? result.context : undefined;
    if (this.#traces.has(home)) return;
    const around = chainFrom(home ?? null);
    const isInside = [...this.#running].some((context) => around.includes(context));
    const ended = [...this.#traces].find((trace) => trace && !trace.isOpen);
    if (!isInside && !ended) return;
    const reason = isInside
      ? `this result was computed inside ${home!.name}, which is traced, but record() was called`
      : `record() was called inside ${ended!.name}, which is traced, but this result is from`;
    const remedy = "outside it. Record and differentiate on the same side.";
    throw new TraceFnError("FAILED_PRECONDITION", `${reason} ${remedy}`);
  }

  #checkSameBatch(result: Tensor): void {
    const isApart =
      result instanceof BatchedTensor
        ? !this.#batches.has(result.context)
        : [...this.#batches].some(({ isOpen }) => !isOpen);
    if (!isApart) return;
    const reason =
      "of record() and this result, one is inside vmap() and the other outside it. " +
      "Record and differentiate on the same side.";
    throw new TraceFnError("FAILED_PRECONDITION", reason);
  }

  #active(): ObservingContext[] {
    return [...this.#running].filter((context) => !context.isPaused);
  }
}
