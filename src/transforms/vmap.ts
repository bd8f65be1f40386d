import { currentContext, MutableTensor } from "../abstract/context.js";
import { isDense } from "../abstract/dtype.js";
import { describeValue, invalid } from "../abstract/errors.js";
import { formatPath, isPlainObject, leavesOf, mapLeaves, zipLeaves } from "../abstract/nest.js";
import { api } from "../abstract/public.js";
import { normalizeAxis } from "../abstract/shape.js";
import { formatType } from "../abstract/tensor-type.js";
import { Tensor } from "../abstract/tensor.js";
import { identity } from "../ops/array/identity.js";
import { type Size, toSizes, toTensor } from "../ops/core/call.js";
import { moveAxis } from "../ops/core/operand.js";
import { assert } from "../ops/debug/checks.js";
import { BatchContext } from "./batch-context.js";
import { checkedBy, checkFunction } from "./structures.js";

/**
 * The axis that the examples lie along, or null for what all of them share. It stands for a whole
 * structure, or else nests as that does.
 */
export type Axes = number | null | readonly Axes[] | { readonly [key: string]: Axes };

export interface VmapOptions {
  /** One for all the arguments, or an array with one for each. The default is 0. */
  inAxes?: Axes;
  /** For the result. The default is 0. */
  outAxes?: Axes;
}

/** A copy of `structure` with each leaf replaced, given its axis. */
function mapWithAxes(
  structure: unknown,
  axes: Axes,
  name: string,
  replace: (leaf: unknown, axis: number | null, place: string) => unknown,
): unknown {
  return zipLeaves(axes, structure, name, (axis, part, place) =>
    mapLeaves(part, (leaf, path) => replace(leaf, axis as number | null, place + formatPath(path))),
  );
}

function checkAxes(axes: unknown, name: string): void {
  const isAxis = (leaf: unknown): boolean => leaf === null || Number.isInteger(leaf);
  const wrong = leavesOf(axes).filter((leaf) => !isAxis(leaf));
  if (wrong.length === 0) return;
  throw invalid(`${name} must hold integers and nulls, not ${describeValue(wrong[0])}.`);
}

/** An argument's tensor with its examples along the first axis, and where the user gave it. */
class Mapped {
  readonly batch: Tensor;

  constructor(
    leaf: unknown,
    axis: number,
    readonly place: string,
  ) {
    if (!(leaf instanceof Tensor) || leaf.rank === 0) {
      const given = leaf instanceof Tensor ? formatType(leaf.type) : describeValue(leaf);
      throw invalid(
        `${place} is ${given}, which has no axis to map over. ` +
          "Pass a tensor that holds all the examples, or give it null in inAxes.",
      );
    }
    const x = leaf instanceof MutableTensor ? identity(leaf) : leaf;
    this.batch = axis === 0 ? x : moveAxis(x, normalizeAxis(axis, x.shape.length), 0);
  }
}

function countExamples(mapped: readonly Mapped[]): Size {
  if (mapped.length === 0) throw invalid("no argument is mapped. Give one an axis in inAxes.");
  const sizes = mapped.map(({ batch }) => batch.dim(0));
  const model = Math.max(0, sizes.findIndex(Number.isInteger));
  const size = sizes[model];
  sizes.forEach((other, i) => {
    if (other === size) return;
    const message = [
      ...["the mapped axes must have one size, but", mapped[model].place, "has", size],
      ...["examples and", mapped[i].place, "has", other, "examples."],
    ];
    if (typeof other === "number") throw invalid(message.join(" "));
    assert(toSizes(other).equal(toSizes(size)), "vmap:", ...message);
  });
  return typeof size === "number" ? size : toSizes(size);
}

/** The context for a call, and the arguments as one example sees them. */
function enter(args: readonly unknown[], inAxes: Axes): [BatchContext, unknown[]] {
  if (Array.isArray(inAxes) && inAxes.length !== args.length) {
    throw invalid(`inAxes has ${inAxes.length} entries for ${args.length} arguments.`);
  }
  const marked = mapWithAxes(args, inAxes, "arguments", (leaf, axis, place) =>
    axis === null || leaf == null ? leaf : new Mapped(leaf, axis, place),
  );
  const size = countExamples(leavesOf(marked).filter((leaf) => leaf instanceof Mapped));
  const context = new BatchContext(currentContext(), size);
  const examples = mapLeaves(marked, (leaf) =>
    leaf instanceof Mapped ? context.wrap(leaf.batch, { ...leaf.batch.type, shape: null }) : leaf,
  );
  return [context, examples as unknown[]];
}

/** What the caller gets for the result of one example. */
function leave(context: BatchContext, result: unknown, outAxes: Axes): unknown {
  if (typeof (result as PromiseLike<unknown> | undefined)?.then === "function") {
    throw invalid("the function is asynchronous. Await outside, and map the synchronous part.");
  }
  return mapWithAxes(result, outAxes, "result", (leaf, axis, place) => {
    if (!(leaf instanceof Tensor)) return leaf;
    if (axis === null) {
      if (!context.operandOf(leaf).isBatched) return leaf;
      throw invalid(`${place} differs between the examples, so it needs an axis in outAxes.`);
    }
    if (!isDense(leaf.dtype)) throw invalid(`${place} is a list. Return its stack().`);
    const batch = context.operandOf(toTensor(leaf)).stacked(context.size);
    return axis === 0 ? batch : moveAxis(batch, 0, normalizeAxis(axis, batch.shape.length));
  });
}

/**
 * Turns a function of one example into one of a batch. `f` runs once, and each of its ops runs for
 * all the examples together. Arguments and results may nest in arrays and plain objects.
 */
export const vmap = api(
  "vmap",
  "f, { inAxes, outAxes }",
  <Args extends unknown[], Result>(
    f: (...args: Args) => Result,
    { inAxes = 0, outAxes = 0 }: VmapOptions = {},
  ): ((...args: Args) => Result) => {
    checkFunction(f);
    if (isPlainObject(inAxes)) throw invalid("inAxes needs an entry for each argument: [{ … }].");
    checkAxes(inAxes, "inAxes");
    checkAxes(outAxes, "outAxes");
    return function (this: unknown, ...args) {
      const [context, examples] = checkedBy("vmap", () => enter(args, inAxes));
      try {
        const result = context.run(() => f.apply(this, examples as Args));
        return checkedBy("vmap", () => leave(context, result, outAxes)) as Result;
      } finally {
        context.isOpen = false;
      }
    };
  },
);
