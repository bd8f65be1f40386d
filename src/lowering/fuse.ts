/**
 * Fusion: decides which values are stored in memory. Every other value is computed, element by
 * element, inside the loop of the stored value that reads it.
 */
import { sizeOf } from "../abstract/shape.js";
import { compose, isContiguous, repeats } from "../kernel-ir/layout.js";
import { costOf } from "../kernel-ir/scalar.js";
import { operandsOf, type Value, type View } from "../kernel-ir/value.js";

/** An expression this cheap, loads included, is computed again rather than stored. */
const MAX_REPEATED_COST = 3;
/** Bounds the size of a kernel, and with it compile time and the depth of recursion. */
const MAX_KERNEL_COST = 640;
/** What each fused value adds to that size, however little it computes. */
const MIN_FUSED_COST = 4;

const LOOKUP_COST = 4;

/** One way in which a kernel reads a value. */
interface Reader {
  readonly kernel: { cost: number };
  /** Whether it reads some element more than once. */
  readonly repeats: boolean;
}

const MANY: Reader = { kernel: { cost: 0 }, repeats: true };

/** Each value under `roots` once, after its operands; those of an earlier root come first. */
export function topologicalOrder(roots: readonly Value[]): Value[] {
  const order: Value[] = [];
  const seen = new Set<Value>();
  // Chains can be far deeper than the call stack.
  const stack = [{ value: undefined as Value | undefined, operands: roots, next: 0 }];
  while (stack.length > 0) {
    const frame = stack[stack.length - 1];
    const operand = frame.operands.at(frame.next++);
    if (operand === undefined) {
      stack.pop();
      if (frame.value) order.push(frame.value);
    } else if (!seen.has(operand)) {
      seen.add(operand);
      stack.push({ value: operand, operands: operandsOf(operand), next: 0 });
    }
  }
  return order;
}

const FUSIBLE = new Set<Value["kind"]>(["uniform", "positions", "view", "map", "lookup"]);

function isReshape(view: View): boolean {
  return isContiguous(view) && sizeOf(view.shape) === sizeOf(view.source.shape);
}

/** The value whose buffer also holds `value`, whole: a reshape is no copy. */
export function ownerOf(value: Value): Value {
  return value.kind === "view" && isReshape(value) ? ownerOf(value.source) : value;
}

/** `order` is the topological order of `roots`, which are stored in any case. */
export function chooseStored(order: readonly Value[], roots: readonly Value[]): Set<Value> {
  const stored = new Set(roots.map(ownerOf));
  for (const value of order) {
    if (!FUSIBLE.has(value.kind)) stored.add(value);
    const dense =
      value.kind === "routine" ? value.call.inputs : value.kind === "lookup" ? [value.source] : [];
    for (const operand of dense.map(ownerOf)) {
      // A run of consecutive elements of a stored value is read where it lies.
      const isInPlace =
        operand.kind === "view" && isContiguous(operand) && stored.has(operand.source);
      if (!isInPlace) stored.add(operand);
    }
  }
  storeWhatCannotBeIndexed(order, stored);
  storeWhatWouldBeRepeated(order, stored);
  return stored;
}

/**
 * Kernels index with affine maps only. A value that holds a transpose or a broadcast needs an index
 * for each of its axes, which a view that merges those axes cannot give: so it is stored first.
 */
function storeWhatCannotBeIndexed(order: readonly Value[], stored: Set<Value>): void {
  const indexedByAxis = new Set<Value>();
  const needsAxes = (value: Value): boolean => indexedByAxis.has(value) && !stored.has(value);
  for (const value of order) {
    if (value.kind === "view" && needsAxes(value.source)) {
      const { shape } = value.source;
      const unmergeable = { shape, offset: 0, strides: shape.map(() => 1) };
      if (compose(value, unmergeable) === null) stored.add(value.source);
    }
    const isStrided = value.kind === "view" && !isContiguous(value);
    if (isStrided || operandsOf(value).some(needsAxes)) indexedByAxis.add(value);
  }
}

/** Fuses a value into its reader only if each element is then computed once, or costs little. */
function storeWhatWouldBeRepeated(order: readonly Value[], stored: Set<Value>): void {
  const costs = fusedCosts(order, stored);
  const readers = new Map<Value, Reader>();
  const read = (value: Value, reader: Reader): void => {
    readers.set(value, (readers.get(value) ?? reader) === reader ? reader : MANY);
  };
  const newKernel = (): Reader => ({ kernel: { cost: 0 }, repeats: false });

  for (const value of order.toReversed()) {
    let reader = readers.get(value) ?? newKernel();
    const computes = value.kind === "map" || value.kind === "lookup";
    if (computes && !stored.has(value)) {
      const isCheap = costs.get(value)! <= MAX_REPEATED_COST;
      reader.kernel.cost += Math.max(MIN_FUSED_COST, ownCost(value));
      const isFull = reader.kernel.cost > MAX_KERNEL_COST;
      if (!isCheap && (reader.repeats || isFull)) stored.add(value);
    }
    if (stored.has(value)) reader = newKernel();

    if (value.kind === "assemble") {
      for (const piece of value.pieces) read(piece.value, newKernel());
    } else if (value.kind === "scatter") {
      read(value.base, newKernel());
      read(value.at, reader);
      read(value.updates, reader);
    } else if (value.kind === "view" && !isReshape(value)) {
      const overlaps = repeats(value) || sizeOf(value.shape) > sizeOf(value.source.shape);
      read(value.source, { kernel: reader.kernel, repeats: reader.repeats || overlaps });
    } else {
      for (const operand of operandsOf(value)) read(operand, reader);
    }
  }
}

/** What one element of each value costs if all that can be fused into it is. */
function fusedCosts(order: readonly Value[], stored: ReadonlySet<Value>): Map<Value, number> {
  const costs = new Map<Value, number>();
  for (const value of order) {
    const total = operandsOf(value).reduce(
      (sum, operand) => sum + costs.get(operand)!,
      ownCost(value),
    );
    costs.set(value, stored.has(value) ? 1 : total);
  }
  return costs;
}

function ownCost(value: Value): number {
  if (value.kind === "map") return Math.max(1, costOf(value.body));
  return value.kind === "lookup" ? LOOKUP_COST : 0;
}
