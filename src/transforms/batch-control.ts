/**
 * If, Case and While under `vmap`. Where all examples go one way, the op stays, with batched graphs.
 * Where they part, a graph runs for the whole batch, and each example keeps what is meant for it.
 * One that has no business in that graph runs it on inputs that do, so it cannot make it fail.
 */
import { isDense } from "../abstract/dtype.js";
import { TraceFnError } from "../abstract/errors.js";
import { isKnown, sequence } from "../abstract/shape.js";
import type { TensorType } from "../abstract/tensor-type.js";
import type { Tensor } from "../abstract/tensor.js";
import { zeros } from "../ops/array/creation.js";
import { identity } from "../ops/array/identity.js";
import type { Size } from "../ops/core/call.js";
import type { Batching, BatchResults } from "../ops/core/op.js";
import {
  exampleNumbers,
  isStackable,
  type Layout,
  type Operand,
  withUnitAxes,
} from "../ops/core/operand.js";
import { where } from "../ops/elementwise/select.js";
import type { Branching } from "../tracing/control/branch-ops.js";
import { cond } from "../tracing/control/cond.js";
import { emitBranches, emitLoop } from "../tracing/control/emit.js";
import { whileLoop } from "../tracing/control/while-loop.js";
import { invariantsOf, type Loop } from "../tracing/control/while-op.js";
import type { Graph } from "../tracing/graph.js";
import { writersIn } from "./batch-effects.js";
import {
  batchedGraph,
  callBatched,
  operandsLike,
  type OperandType,
  storedType,
} from "./batched-graph.js";
import { laidOut, loopOverExamples } from "./example-loop.js";
import { subgraph } from "./subgraph.js";

/** A graph that does not fit these shapes is an error only for an example that reaches it. */
function ifItFits<T>(batchGraphs: () => T): T | undefined {
  try {
    return batchGraphs();
  } catch (error) {
    if (error instanceof TraceFnError && error.code === "INVALID_ARGUMENT") return undefined;
    throw error;
  }
}

/** Whether the op's graphs may run for examples that do not ask for it, and give these results. */
function canMask(
  { attrs }: Batching,
  condition: TensorType,
  inputs: readonly Operand[],
  results: readonly TensorType[],
): boolean {
  return (
    condition.shape?.length === 0 &&
    // The effects that have a rule are checks and draws, which may happen once too often.
    [...writersIn(attrs)].every((op) => op.batch) &&
    inputs.every(({ type, isBatched }) => !isBatched || isDense(type.dtype)) &&
    results.every(({ dtype, shape }) => isDense(dtype) && isKnown(shape))
  );
}

/** The inputs, with those of a chosen example in the place of each example that is not chosen. */
function borrowed(inputs: readonly Operand[], chosen: Tensor, size: Size): Operand[] {
  const own = exampleNumbers(size);
  const sources = where(chosen, own, where(chosen, own, 0).max());
  return inputs.map((x) => (x.isBatched ? x.with(x.tensor.gather(sources)) : x));
}

function choose(chosen: Tensor, updated: readonly Tensor[], others: readonly Tensor[]): Tensor[] {
  return others.map((x, i) => where(withUnitAxes(chosen, 1, x.rank! - 1), updated[i], x));
}

/** The first layout that tensors in each of `layouts` can be given. */
function joined(type: TensorType, layouts: readonly Layout[]): OperandType {
  if (layouts.every((layout) => layout === "shared")) return { type, layout: "shared" };
  return { type, layout: isStackable(type) && !layouts.includes("listed") ? "stacked" : "listed" };
}

export function batchBranches(
  { op, branches }: Branching,
  [selector, ...args]: readonly Operand[],
  batching: Batching,
): BatchResults {
  const { size, outputs } = batching;
  if (selector.isBatched && !canMask(batching, selector.type, args, outputs)) return undefined;
  const graphs = ifItFits(() => branches.map((branch) => batchedGraph(branch, args, size)));
  if (graphs === undefined) return undefined;
  if (selector.isBatched) return maskBranches({ op, branches }, selector.tensor, args, batching);

  const types = outputs.map((type, i) =>
    joined(
      type,
      graphs.map(({ results }) => results[i].layout),
    ),
  );
  const closures = branches.map((branch) =>
    subgraph(branch.name, [], () =>
      callBatched(branch, args, size).map((result, i) => laidOut(result, types[i], size)),
    ),
  );
  return operandsLike(emitBranches(op, selector.tensor, closures), types);
}

function maskBranches(
  { op, branches }: Branching,
  selectors: Tensor,
  args: readonly Operand[],
  { size, outputs }: Batching,
): Tensor[] {
  const last = branches.length - 1;
  const indices =
    op === "If"
      ? selectors.cast("bool").logicalNot().cast("int32")
      : where(selectors.less(0), last, selectors.minimum(last));
  const blank = outputs.map(({ dtype, shape }) => zeros([size, ...(shape as number[])], { dtype }));
  return branches.reduce((results, branch, index) => {
    const chosen = indices.equal(index);
    const update = (): Tensor[] => {
      const own = callBatched(branch, borrowed(args, chosen, size), size);
      const tensors = own.map(({ tensor }) => tensor);
      return choose(chosen, tensors, results);
    };
    return cond(chosen.any(), update, () => results);
  }, blank);
}

/** The values of a loop that change from turn to turn, among all that its graphs take. */
class Carried {
  readonly #numbers: readonly number[];

  constructor({ body }: Loop) {
    const isInvariant = invariantsOf(body);
    this.#numbers = sequence(0, isInvariant.length).filter((i) => !isInvariant[i]);
  }

  of<T>(all: readonly T[]): T[] {
    return this.#numbers.map((i) => all[i]);
  }

  /** `all`, with these carried values. */
  into(all: readonly Operand[], values: readonly Operand[]): Operand[] {
    return all.map((x, i) => values[this.#numbers.indexOf(i)] ?? x);
  }
}

/** The layouts that hold on every turn. Each pass only moves some to a later one, so it ends. */
function settle(loop: Loop, types: readonly OperandType[], size: Size): readonly OperandType[] {
  const { results } = batchedGraph(loop.body, types, size);
  const next = types.map(({ type, layout }, i) => joined(type, [layout, results[i].layout]));
  return next.every(({ layout }, i) => layout === types[i].layout)
    ? types
    : settle(loop, next, size);
}

export function batchLoop(loop: Loop, inputs: readonly Operand[], batching: Batching): Operand[] {
  const { size, outputs } = batching;
  const carried = new Carried(loop);
  const found = ifItFits(() => {
    const types = settle(
      loop,
      outputs.map((type, i) => joined(type, [inputs[i].layout])),
      size,
    );
    return { types, condition: batchedGraph(loop.cond, types, size).results[0] };
  });
  const examples = carried.of(outputs);
  let last: Operand[];
  if (found?.condition.layout === "shared") {
    last = loopInStep(loop, inputs, carried.of(found.types), size);
  } else if (found && canMask(batching, found.condition.type, inputs, examples)) {
    last = maskLoop(
      loop,
      inputs,
      examples.map((type) => ({ type, layout: "stacked" })),
      size,
    );
  } else {
    const run: Batching["run"] = (tensors) => carried.of(batching.run(tensors));
    last = loopOverExamples(inputs, { ...batching, outputs: examples, run });
  }
  return carried
    .into(inputs, last)
    .map((x, i) => (x === inputs[i] ? x.with(identity(x.tensor)) : x));
}

function loopInStep(
  loop: Loop,
  inputs: readonly Operand[],
  types: readonly OperandType[],
  size: Size,
): Operand[] {
  const carried = new Carried(loop);
  const stored = types.map((type) => storedType(type, size));
  const tensorsOf = (all: readonly Operand[]): Tensor[] =>
    carried.of(all).map((x, i) => laidOut(x, types[i], size));
  const callOn = (graph: Graph, values: readonly Tensor[]): Operand[] =>
    callBatched(graph, carried.into(inputs, operandsLike(values, types)), size);
  const test = subgraph(loop.cond.name, stored, (values) => [callOn(loop.cond, values)[0].tensor]);
  const turn = subgraph(loop.body.name, stored, (values) => tensorsOf(callOn(loop.body, values)));
  return operandsLike(emitLoop(test, turn, tensorsOf(inputs)), types);
}

/** Turns until every example is done. One that is done repeats its last turn, to no effect. */
function maskLoop(
  loop: Loop,
  inputs: readonly Operand[],
  types: readonly OperandType[],
  size: Size,
): Operand[] {
  const carried = new Carried(loop);
  const tensorsOf = (all: readonly Operand[]): Tensor[] =>
    carried.of(all).map((x) => x.stacked(size));
  const holds = (all: readonly Operand[]): Tensor =>
    callBatched(loop.cond, all, size)[0].stacked(size).cast("bool");
  const starts = holds(inputs);
  const safe = borrowed(inputs, starts, size);
  const at = (values: readonly Tensor[]): Operand[] =>
    carried.into(safe, operandsLike(values, types));
  const { results } = whileLoop(
    ({ active }) => active.any(),
    ({ active, from, results }) => {
      const next = tensorsOf(callBatched(loop.body, at(from), size));
      const goesOn = active.logicalAnd(holds(at(next)));
      return {
        active: goesOn,
        from: choose(goesOn, next, from),
        results: choose(active, next, results),
      };
    },
    { active: starts, from: tensorsOf(safe), results: tensorsOf(inputs) },
  );
  return operandsLike(results, types);
}
