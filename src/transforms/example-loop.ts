/** What `vmap` does where no rule applies: it runs the op for one example after another. */
import { invalid, TraceFnError } from "../abstract/errors.js";
import type { TensorType } from "../abstract/tensor-type.js";
import type { Tensor } from "../abstract/tensor.js";
import { call, type Size, toSizes } from "../ops/core/call.js";
import type { Batching } from "../ops/core/op.js";
import { knownSize, moveAxis, Operand } from "../ops/core/operand.js";
import { encodeShape } from "../ops/list/item-shape.js";
import { forRange } from "../tracing/control/scan.js";
import { assigns, writersIn } from "./batch-effects.js";
import type { OperandType } from "./batched-graph.js";

function itemShape({ shape }: TensorType): Tensor {
  return toSizes(encodeShape(shape));
}

/** Gives the function from an example's number to its tensor. */
function readerOf(x: Operand, size: Size): (example: Tensor) => Tensor {
  const { tensor, type, layout } = x;
  if (layout === "shared") return () => tensor;
  if (layout === "stacked" && type.contents) {
    const [item] = type.contents;
    const attrs = { element_dtype: item.dtype };
    const items = call("TensorListStack", [tensor, x.stackedItemShape(size)], attrs);
    const rows = new Operand(moveAxis(items, 1, 0), { dtype: item.dtype, shape: null }, layout);
    const read = readerOf(rows, size);
    return (example) => call("TensorListFromTensor", [read(example), itemShape(item)]);
  }
  const shape = itemShape(type);
  const list = layout === "listed" ? tensor : call("TensorListFromTensor", [tensor, shape]);
  return (example) =>
    call("TensorListGetItem", [list, example, shape], { element_dtype: type.dtype });
}

function collect(list: Tensor, type: TensorType, size: Size): Operand {
  if (type.dtype === "variant") return new Operand(list, type, "listed");
  const attrs = { element_dtype: type.dtype, num_elements: knownSize(size) ?? -1 };
  try {
    return new Operand(call("TensorListStack", [list, itemShape(type)], attrs), type, "stacked");
  } catch (error) {
    if (!(error instanceof TraceFnError) || error.code !== "INVALID_ARGUMENT") throw error;
    if (size === 0) throw invalid("the result's shape depends on data, and vmap() has no example.");
    throw invalid(
      `under vmap() a result must have one shape for all examples: ${error.reason} ` +
        "Mask with where(), or loop with mapFn().",
    );
  }
}

/** Like `mapFn`, but an example's tensors may be lists and optionals too. */
function mapExamples(
  inputs: readonly Operand[],
  { size, outputs }: Pick<Batching, "size" | "outputs">,
  apply: (tensors: Tensor[]) => readonly Tensor[],
): Operand[] {
  const readers = inputs.map((x) => readerOf(x, size));
  const blank = outputs.map((type) =>
    call("TensorListReserve", [itemShape(type), toSizes(size)], { element_dtype: type.dtype }),
  );
  const filled = forRange(0, size, blank, (i, lists) => {
    const example = toSizes(i);
    const results = apply(readers.map((read) => read(example)));
    return lists.map((list, j) => call("TensorListSetItem", [list, example, results[j]]));
  });
  return filled.map((list, i) => collect(list, outputs[i], size));
}

export function loopOverExamples(inputs: readonly Operand[], batching: Batching): Operand[] {
  if ([...writersIn(batching.attrs)].some(assigns)) {
    const reason =
      "a variable is assigned in a branch or a loop that under vmap() differs between the " +
      "examples. Return the new value, and assign its sum or mean outside.";
    throw new TraceFnError("FAILED_PRECONDITION", reason);
  }
  return mapExamples(inputs, batching, batching.run);
}

/** The tensor of `x` in a layout that is its own, or a later one. */
export function laidOut(x: Operand, { type, layout }: OperandType, size: Size): Tensor {
  if (layout === x.layout) return x.tensor;
  if (layout === "listed")
    return mapExamples([x], { size, outputs: [type] }, (same) => same)[0].tensor;
  // Of a list's items, `type` knows enough.
  return (type.contents ? new Operand(x.tensor, type, x.layout, x.isFresh) : x).stacked(size);
}
