/** What `variant` tensors hold, and the arithmetic that gradients need of them. */
import { EagerTensor } from "../../abstract/eager-tensor.js";
import { Payload } from "../../abstract/storage.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import { call } from "../core/call.js";

/** An immutable container of tensors. Its methods run ops, so they serve an op's `run` only. */
export abstract class Variant extends Payload {
  /** The `contents` of its tensor's type. */
  abstract readonly contents: readonly TensorType[] | undefined;

  /** The same container, with zeros for each tensor. */
  abstract zeros(): Variant;

  /** The sum, tensor by tensor, with a container of the same kind and size. */
  abstract plus(other: Variant): Variant;

  /** A tensor that takes over the caller's reference to this. */
  toTensor(): EagerTensor {
    return new EagerTensor({ dtype: "variant", shape: [], contents: this.contents }, this);
  }
}

export function sumOf(a: EagerTensor, b: EagerTensor): EagerTensor {
  return call("AddN", [a, b]) as EagerTensor;
}

export function zerosOf(x: EagerTensor): EagerTensor {
  return call("ZerosLike", [x]) as EagerTensor;
}

/** The `run` of AddN. */
export function addVariants(inputs: readonly EagerTensor[]): EagerTensor[] {
  const [first, ...others] = inputs.map(({ payload }) => payload as Variant);
  const total = others.reduce((sum, other) => {
    const next = sum.plus(other);
    sum.release();
    return next;
  }, first.retain());
  return [total.toTensor()];
}

/** The `run` of ZerosLike. */
export function zeroVariant([{ payload }]: readonly EagerTensor[]): EagerTensor[] {
  return [(payload as Variant).zeros().toTensor()];
}
