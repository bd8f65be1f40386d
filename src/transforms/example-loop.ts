/** What `vmap` does where no rule applies: it runs the op for one example after another. */
import { invalid, TraceFnError } from "../abstract/errors.js";
import type { TensorType } from "../abstract/tensor-type.js";
import type { Tensor } from "../abstract/tensor.js";
import { call, type Size, toSizes } from "../ops/core/call.js";
import type { Batching } from "../ops/core/op.js";
import { knownSize, type Operand } from "../ops/core/operand.js";
import { encodeShape } from "../ops/list/item-shape.js";
import { forRange } from "../tracing/control/scan.js";
import { assigns, writersIn } from "./batch-effects.js";

function itemShape({ shape }: TensorType): Tensor {
  return toSizes(encodeShape(shape));
}

/** Gives the function from an example's number to its tensor. */
function readerOf({ tensor, type, isBatched }: Operand): (example: Tensor) => Tensor {
  if (!isBatched) return () => tensor;
  const [shape, element_dtype] = [itemShape(type), type.dtype];
  const list = element_dtype === "variant" ? tensor : call("TensorListFromTensor", [tensor, shape]);
  return (example) => call("TensorListGetItem", [list, example, shape], { element_dtype });
}

function stack(list: Tensor, type: TensorType, size: Size): Tensor {
  if (type.dtype === "variant") return list;
  const attrs = { element_dtype: type.dtype, num_elements: knownSize(size) ?? -1 };
  try {
    return call("TensorListStack", [list, itemShape(type)], attrs);
  } catch (error) {
    if (!(error instanceof TraceFnError) || error.code !== "INVALID_ARGUMENT") throw error;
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
): Tensor[] {
  const readers = inputs.map(readerOf);
  const blank = outputs.map((type) =>
    call("TensorListReserve", [itemShape(type), toSizes(size)], { element_dtype: type.dtype }),
  );
  const filled = forRange(0, size, blank, (i, lists) => {
    const example = toSizes(i);
    const results = apply(readers.map((read) => read(example)));
    return lists.map((list, j) => call("TensorListSetItem", [list, example, results[j]]));
  });
  return filled.map((list, i) => stack(list, outputs[i], size));
}

export function loopOverExamples(inputs: readonly Operand[], batching: Batching): Tensor[] {
  if ([...writersIn(batching.attrs)].some(assigns)) {
    const reason =
      "a variable is assigned in a branch or a loop that under vmap() differs between the " +
      "examples. Return the new value, and assign its sum or mean outside.";
    throw new TraceFnError("FAILED_PRECONDITION", reason);
  }
  return mapExamples(inputs, batching, batching.run);
}

/** Like `Operand.stacked`, for variants too. */
export function stackAny(x: Operand, size: Size): Tensor {
  if (x.isBatched || x.type.dtype !== "variant") return x.stacked(size);
  return mapExamples([x], { size, outputs: [x.type] }, (same) => same)[0];
}
