/** Loops over the rows of tensors, which collect their results in lists. */
import { currentContext } from "../../abstract/context.js";
import { describeValue, invalid } from "../../abstract/errors.js";
import { leavesOf } from "../../abstract/nest.js";
import { api } from "../../abstract/public.js";
import { formatType, spec, type TensorSpec } from "../../abstract/tensor-type.js";
import { Tensor } from "../../abstract/tensor.js";
import { type Size, toSizes } from "../../ops/core/call.js";
import { assert } from "../../ops/debug/index.js";
import { TensorList } from "../../ops/list/index.js";
import { record } from "../record.js";
import { checkCallback } from "./arguments.js";
import {
  type Agreement,
  agreeWith,
  packAs,
  type Tensors,
  tensorsOf,
  type TensorsLike,
  withTensors,
} from "./structure.js";
import { whileLoop } from "./while-loop.js";

const UNEQUAL_LENGTHS = "the tensors to loop over must be equally long, but have";
const REMEDY = "The results are stacked, so they must have one shape.";
const SCANNING: Agreement = { sides: ["the initial value is", "fn gave"], remedy: REMEDY };
const MAPPING: Agreement = { sides: ["for row 0, fn gave", "for a later one"], remedy: REMEDY };

/** The slices along the first axis of each tensor in a structure. */
class Rows {
  readonly count: Size;
  readonly #model: unknown;
  readonly #lists: readonly TensorList[];

  constructor(elems: unknown) {
    this.#model = withTensors(elems);
    const tensors = leavesOf(this.#model).map(withRows);
    if (tensors.length === 0) throw invalid("there is no tensor to loop over.");
    this.count = tensors.map((x) => x.dim(0)).reduce(commonLength);
    this.#lists = tensors.map((x) => TensorList.from(x));
  }

  /** One row, with specs for its tensors. */
  get specs(): unknown {
    const rowSpec = ({ type }: Tensor): TensorSpec =>
      spec(type.shape?.slice(1) ?? null, type.dtype);
    return packAs(this.#model, tensorsOf(this.#model).map(rowSpec));
  }

  at(index: Size): unknown {
    const tensors = this.#lists.map((list) => list.get(index));
    return packAs(this.#model, tensors);
  }

  /** For each of `items`, a list with room for one like it from each row. */
  reserve(items: readonly (Tensor | TensorSpec)[]): TensorList[] {
    if (items.some(({ dtype }) => dtype === "variant")) {
      throw invalid("the results are stacked, so none can be a TensorList. Use whileLoop().");
    }
    return items.map((item) => TensorList.reserve(item, this.count));
  }

  stack(lists: readonly TensorList[]): Tensor[] {
    const length = typeof this.count === "number" ? this.count : undefined;
    return lists.map((list) => list.stack({ length }));
  }
}

function withRows(leaf: unknown): Tensor {
  if (leaf instanceof Tensor && leaf.rank !== 0) return leaf;
  const given = leaf instanceof Tensor ? formatType(leaf.type) : describeValue(leaf);
  throw invalid(`${given} has no rows to loop over. Pass tensors, such as tf.tensor([1, 2]).`);
}

function commonLength(a: Size, b: Size): Size {
  if (typeof a === "number" && typeof b === "number") {
    if (a !== b) throw invalid(`${UNEQUAL_LENGTHS} ${a} and ${b} rows.`);
  } else {
    assert(toSizes(a).equal(toSizes(b)), UNEQUAL_LENGTHS, a, "and", b, "rows.");
  }
  return typeof b === "number" ? b : a;
}

function setAll(lists: readonly TensorList[], index: Size, result: unknown): TensorList[] {
  return tensorsOf(result).map((tensor, i) => lists[i].set(index, tensor));
}

/** Applies `turn` for each index from `start` up to `end`. Eagerly, the indices stay numbers. */
export function forRange<T extends object>(
  start: number,
  end: Size,
  initial: T,
  turn: (i: Size, carried: T) => T,
): T {
  if (currentContext().isTracing) {
    const [, last] = whileLoop(
      ([i]) => i.less(end),
      ([i, carried]) => [i.add(1), turn(i, carried as T)],
      [toSizes(start), initial as object],
    );
    return last as T;
  }
  let carried = initial;
  for (let i = start; i < (end as number); i++) carried = turn(i, carried);
  return carried;
}

/**
 * Like `Array.reduce` over the rows of `elems`, but gives every step's accumulator, stacked. With
 * `reverse` it starts at the last row, and each result still stands at its row's index.
 */
export const scan = api(
  "scan",
  "fn, elems, initial, { reverse }",
  <const T, const X>(
    fn: (accumulator: Tensors<T>, row: Tensors<X>) => NoInfer<TensorsLike<T>>,
    elems: X,
    initial: T,
    { reverse = false }: { reverse?: boolean } = {},
  ): Tensors<T> => {
    checkCallback(fn, "the first argument");
    if (initial === undefined) {
      throw invalid("it needs an initial value, as in scan(fn, elems, tf.zeros([])).");
    }
    const rows = new Rows(elems);
    const { count } = rows;
    const mirrored = (i: Size): Size =>
      typeof i === "number" ? (count as number) - 1 - i : toSizes(count).sub(1).sub(i);
    const model = withTensors(initial);
    const start = { accumulator: withTensors(model), lists: rows.reserve(tensorsOf(model)) };
    const { lists } = forRange(0, count, start, (i, carried) => {
      const index = reverse ? mirrored(i) : i;
      const result = fn(carried.accumulator as Tensors<T>, rows.at(index) as Tensors<X>);
      const accumulator = agreeWith(model, result, SCANNING);
      return { accumulator, lists: setAll(carried.lists, index, accumulator) };
    });
    return packAs(model, rows.stack(lists)) as Tensors<T>;
  },
);

/** The results of `fn` for each row of `elems` in turn, stacked. Both may nest. */
export const mapFn = api(
  "mapFn",
  "fn, elems",
  <const X, Y>(fn: (row: Tensors<X>) => Y, elems: X): Tensors<Y> => {
    checkCallback(fn, "the first argument");
    const rows = new Rows(elems);
    const apply = (row: unknown): unknown => withTensors(fn(row as Tensors<X>));
    // The lists need the types of the results. Without a first row to run on, a trace finds them.
    const map = currentContext().isTracing || rows.count === 0 ? mapTraced : mapEagerly;
    return map(apply, rows) as Tensors<Y>;
  },
);

function mapEagerly(apply: (row: unknown) => unknown, rows: Rows): unknown {
  const first = apply(rows.at(0));
  const start = setAll(rows.reserve(tensorsOf(first)), 0, first);
  const filled = forRange(1, rows.count, start, (i, lists) =>
    setAll(lists, i, agreeWith(first, apply(rows.at(i)), MAPPING)),
  );
  return packAs(first, rows.stack(filled));
}

function mapTraced(apply: (row: unknown) => unknown, rows: Rows): unknown {
  const recording = record("mapBody", apply, [rows.specs]);
  const items = recording.closure.graph.resultTypes.map(({ shape, dtype }) => spec(shape, dtype));
  const filled = forRange(0, rows.count, rows.reserve(items), (i, lists) =>
    setAll(lists, i, recording.call(currentContext(), tensorsOf(rows.at(i)))),
  );
  return recording.pack(rows.stack(filled));
}
