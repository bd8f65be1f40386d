/** Loops run while tracing until a tensor decides an exit. The rest is then one graph loop. */
import { MutableTensor } from "../../abstract/context.js";
import { StandIn } from "../../abstract/stand-in.js";
import { Tensor } from "../../abstract/tensor.js";
import { toTensor } from "../../ops/core/call.js";
import { identity, range } from "../../ops/functions.js";
import { emitLoop } from "../../tracing/control/emit.js";
import { TracingContext } from "../../tracing/tracing-context.js";
import { branch, overDefined, type Truth } from "./branch.js";
import { type Completion, endsWith, forget, land, resume, type Statement } from "./completions.js";
import { iterable, refuseOverrun } from "./contents.js";
import { type Layout, Merge, sequence } from "./layout.js";
import { binary, truthOf } from "./operators.js";
import { Cell, type Place } from "./places.js";
import { Region } from "./region.js";
import { birthOf, isIterator, isOuter, Refusal, refuse, state } from "./state.js";
import { describe, narrowed, optionsOf, Symbolic, Union } from "./symbolic.js";

/** How a turn ends if another follows. */
const AGAIN = "again";

/** A loop's turn is traced until what it carries settles. Each pass settles at least one value. */
const SPARE_PASSES = 6;

/** A loop with no test is taken for one that only a `throw` ends, after staging this many. */
const MAX_UNROLLED_THROWS = 64;

export interface Loop {
  /** The number in its "break" and "continue" completions. */
  readonly label: number;
  readonly body: Statement;
  readonly test?: () => unknown;
  readonly update?: () => unknown;
  readonly startsWithBody?: boolean;
  /** The variables of a `for`, which nothing reads once it has ended. */
  readonly counters?: readonly Cell[];
}

function againIf(test: Truth): Completion {
  return branch(
    test,
    () => AGAIN,
    () => undefined,
  );
}

/** Runs a loop's body, and where that neither broke nor returned, `next`. */
function takeTurn(
  label: number,
  body: Statement,
  next: Statement,
  counters: readonly Cell[] = [],
): Completion {
  const ending = land(`continue ${label}`, body());
  const leave = (): Completion => forget(counters, narrowed(ending));
  return land(`break ${label}`, branch(endsWith(ending, undefined), next, leave));
}

export function loop({ label, body, test, update, startsWithBody, counters }: Loop): Completion {
  const check = (): Completion => againIf(!test || truthOf(test()));
  const turn = (): Completion => takeTurn(label, body, () => (update?.(), check()), counters);
  let outcome = startsWithBody ? AGAIN : check();
  const stagedThrows = (): number => state.trace?.stagedThrows ?? 0;
  const limit = test ? Infinity : stagedThrows() + MAX_UNROLLED_THROWS;
  while (outcome === AGAIN && stagedThrows() < limit) outcome = turn();
  if (!optionsOf(outcome).includes(AGAIN)) return outcome;
  try {
    return stage(outcome, turn);
  } catch (error) {
    if (!(error instanceof Refusal) || !test) throw error;
    // If the test needs no tensor, each turn can lie in the branch of the one before it.
    const unrolled = (): Completion =>
      takeTurn(label, body, () => {
        update?.();
        const next = check();
        if (next instanceof Union) throw error;
        return next === AGAIN ? unrolled() : next;
      });
    return instead(error, () => resume(outcome, AGAIN, unrolled));
  }
}

/** Tries another way after a refusal, which stands if that fails too. */
function instead(refusal: Refusal, action: Statement): Completion {
  const trace = state.trace!;
  trace.failure = undefined;
  try {
    return action();
  } catch {
    throw (trace.failure = refusal);
  }
}

/** Whether a turn certainly gives its first value to something that had none. */
function givesFirstValue({ ends }: Region): boolean {
  return [...ends].some(
    ([place, end]) => place.peek() == null && optionsOf(end).every((option) => option != null),
  );
}

/**
 * Records `turn` as a While that runs for as long as its outcome, at first `start`, is AGAIN.
 * It gives AGAIN, and records nothing, if `declines` the first trace of the turn.
 */
function stage(
  start: Completion,
  turn: Statement,
  declines?: (turn: Region) => boolean,
): Completion {
  const outcome = new Cell("the loop's outcome").declare(start);
  // Whatever a carried structure was made from has other references to it.
  const merge = new Merge(Infinity);
  const samples = new Map<Place, unknown[]>([[outcome, [start]]]);
  const layoutsNow = (): Layout[] => [...samples.values()].map((values) => merge.layoutOf(values));
  let layouts = layoutsNow();
  for (let pass = 0; ; pass++) {
    const [places, carried] = [[...samples.keys()], sequence(layouts)];
    const assign = (tensors: Tensor[]): void => {
      const values = carried.unflatten(tensors) as unknown[];
      places.forEach((place, i) => place.write(values[i]));
    };
    const initial = carried.flatten(places.map((place) => place.peek()));
    const region = new Region("loopBody", true);
    merge.contexts.add(region.context);
    const parameters = addParameters(region.context, carried, initial);
    region.run(() => {
      assign(parameters);
      outcome.write(undefined);
      outcome.write(turn());
    });
    if (pass === 0 && declines?.(region)) return (region.context.abandon(), AGAIN);
    for (const [place, end] of region.ends) {
      samples.set(place, [...(samples.get(place) ?? [place.peek()]), end]);
    }
    const before = layouts;
    layouts = layoutsNow();
    const unsettled = layouts.findIndex(
      ({ key }, i) => key !== (before[i]?.key ?? ownKey(merge, samples, i)),
    );
    if (unsettled < 0) {
      const { context, ends } = region;
      const results = context.run(() => carried.flatten(places.map((place) => ends.get(place))));
      assign(emitLoop(testOf(layouts[0], carried), context.close(results), initial));
      return afterLastTurn(outcome.peek());
    }
    region.context.abandon();
    if (pass > SPARE_PASSES + samples.size) refuseUnsettled([...samples][unsettled]);
  }
}

/** A loop that has ended did not end with AGAIN. */
function afterLastTurn(outcome: Completion): Completion {
  if (!(outcome instanceof Union)) return undefined;
  return outcome.only(
    [...outcome.options.keys()].filter((key) => outcome.options.get(key) !== AGAIN),
  );
}

/** The layout of a place that the loop does not carry. */
function ownKey(merge: Merge, samples: ReadonlyMap<Place, unknown[]>, index: number): string {
  return merge.layoutOf([...samples.values()][index].slice(0, 1)).key;
}

function addParameters(context: TracingContext, layout: Layout, initial: Tensor[] = []): Tensor[] {
  return layout.leaves.map(({ type }, i) => {
    const parameter = context.addParameter(type, `carried${i}`);
    if (initial[i]) context.outerValues.set(parameter.edge, initial[i]);
    return parameter;
  });
}

function testOf(outcome: Layout, carried: Layout): ReturnType<TracingContext["close"]> {
  const context = new TracingContext("loopTest");
  const goesOn = context.run(() => {
    const truth = endsWith(outcome.unflatten(addParameters(context, carried)), AGAIN);
    return truth instanceof Symbolic ? truth.wrapped : toTensor(truth);
  });
  return context.close([goesOn]);
}

function refuseUnsettled([place, values]: [Place, unknown[]]): never {
  const seen = new Set(values.flatMap(optionsOf).map(describe));
  return refuse(
    `a loop that depends on a tensor cannot carry ${place.name}, which is something new on each ` +
      `turn (${[...seen].slice(0, 3).join(", then ")}). It carries numbers, booleans, tensors, ` +
      "and arrays and plain objects of a fixed form. Collect tensors in a TensorList.",
  );
}

/** Gives the closures of a turn of `for (let …)` variables of their own. */
export function withCopies(cells: readonly Cell[], body: (...own: Cell[]) => Completion): unknown {
  const own = cells.map((cell) => cell.copy());
  try {
    return body(...own);
  } finally {
    cells.forEach((cell, i) => cell.write(own[i].peek()));
  }
}

type Visit = (item: unknown) => Completion;

/** `for…of`. */
export function each(label: number, items: unknown, visit: Visit): Completion {
  return overDefined(items, (source) => {
    const isStaged = source instanceof StandIn || source instanceof MutableTensor;
    if (isStaged && state.trace && source.rank !== 0) return eachRow(label, source, visit);
    return eachItem(label, source as Iterable<unknown>, visit);
  });
}

/** A graph loop, unless that cannot be converted and the rows can be counted. */
function eachRow(label: number, source: Tensor, visit: Visit, isRest = false): Completion {
  const rows = source instanceof MutableTensor ? identity(source) : source;
  const count = rows.dim(0);
  if (typeof count === "number" && count < 2) return eachItem(label, rows, visit);
  const index = new Cell("the row's index").declare(toTensor(0, "int32"));
  const hasRow = (): Completion => againIf(new Symbolic((index.peek() as Tensor).less(count)));
  const turn = (): Completion => {
    const current = index.peek() as Tensor;
    index.write(current.add(1));
    return takeTurn(label, () => visit(rows.gather(current)), hasRow);
  };
  const mayPeel = typeof count === "number" && !isRest;
  try {
    const start = againIf(binary(">", count, 0) as Truth);
    const outcome = stage(start, turn, mayPeel ? givesFirstValue : undefined);
    if (outcome !== AGAIN) return outcome;
  } catch (error) {
    if (!(error instanceof Refusal) || typeof count !== "number") throw error;
    state.trace!.failure = undefined;
    return eachItem(label, rows, visit);
  }
  // A While might not run, for all that its results say, so the first row comes before it.
  const rest = (): Completion => eachRow(label, rows.gather(range(1, count)), visit, true);
  return resume(
    takeTurn(
      label,
      () => visit(rows.gather(0)),
      () => AGAIN,
    ),
    AGAIN,
    rest,
  );
}

/** Once a tensor decides an exit, each further item gets a branch of its own. */
function eachItem(label: number, items: Iterable<unknown>, visit: Visit): Completion {
  let outcome: Completion = AGAIN;
  for (const item of iterable(items)) {
    const body = (): Completion => visit(item);
    outcome = resume(outcome, AGAIN, () => takeTurn(label, body, () => AGAIN));
    if (!optionsOf(outcome).includes(AGAIN)) return outcome;
    if (outcome instanceof Union) noteOverrun(items);
  }
  return land(AGAIN, outcome);
}

/** Taking too many items does no harm if it runs none of the user's code, and nothing takes more. */
function noteOverrun(items: Iterable<unknown>): void {
  const isLazy = /Generator|Iterator Helper/.test(Object.prototype.toString.call(items));
  if (isLazy || !isBuiltIn(items)) refuseOverrun();
  if (!isIterator(items)) return;
  if (isOuter(birthOf(items))) refuseOverrun();
  state.trace!.overrun.add(items);
}

function isBuiltIn(items: Iterable<unknown>): boolean {
  const source = Function.prototype.toString.call(items[Symbol.iterator]);
  return items instanceof Tensor || source.includes("[native code]");
}
