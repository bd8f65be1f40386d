import { TracingContext } from "../../tracing/tracing-context.js";
import { tick } from "../../tracing/guards.js";
import { assertInstead, type Thrown } from "./failures.js";
import type { Place } from "./places.js";
import { refuse, state, type Trace } from "./state.js";
import type { Fact } from "./symbolic.js";

const MAX_DEPTH = 100;

/** A branch or a loop's turn that a tensor decides. It records a graph, and undoes its writes. */
export class Region {
  readonly bornAt = tick();
  readonly context: TracingContext;
  /** When the innermost loop around it began. */
  readonly loopBornAt: number;
  /** The value at the end, of each place that it wrote. */
  readonly ends = new Map<Place, unknown>();
  result: unknown;
  /** Set if it always throws, so that nothing comes after it. */
  thrown: Thrown | undefined;

  readonly #trace: Trace;
  readonly #outer: Region | undefined;
  readonly #depth: number;
  readonly #journal = new Map<Place, unknown>();

  constructor(
    name: string,
    readonly isLoop = false,
  ) {
    this.#trace = state.trace ?? refuse("a symbolic value escaped its trace. Return it instead.");
    this.#outer = this.#trace.region;
    this.#depth = this.#outer ? this.#outer.#depth + 1 : 0;
    this.loopBornAt = isLoop ? this.bornAt : (this.#outer?.loopBornAt ?? 0);
    if (this.#depth > MAX_DEPTH) {
      refuse(
        `conditions on tensors nest more than ${MAX_DEPTH} deep. Recursion must end while ` +
          "tracing: write it as a loop.",
      );
    }
    this.context = new TracingContext(name);
  }

  /** Called before `place` is written. */
  note(place: Place): void {
    if (!this.#journal.has(place)) this.#journal.set(place, place.peek());
  }

  run(action: () => unknown): void {
    const trace = this.#trace;
    const { narrowings } = trace;
    trace.region = this;
    try {
      this.result = this.context.run(action);
    } catch (error) {
      if (trace.failure === undefined) this.thrown = this.context.run(() => assertInstead(error));
      if (this.thrown) return;
      // Eager code might never come here, so no `catch` outside may act on this.
      trace.failure ??= error;
      this.context.abandon();
      throw error;
    } finally {
      for (const [place, before] of this.#journal) {
        this.ends.set(place, place.peek());
        place.poke(before);
      }
      trace.region = this.#outer;
      trace.narrowings = narrowings;
    }
  }
}

/** From here to the end of the region, the boolean that `fact` belongs to is `outcome`. */
export function assume(fact: Fact | undefined, outcome: boolean): void {
  if (!fact) return;
  const trace = state.trace!;
  trace.narrowings = new Map(trace.narrowings).set(fact.tag, outcome ? fact.ifTrue : fact.ifFalse);
}
