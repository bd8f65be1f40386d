/** How a transform knows a tensor without keeping its values, and keeps values that it needs. */
import { isInteger } from "../abstract/dtype.js";
import { EagerTensor } from "../abstract/eager-tensor.js";
import { internal, type TraceFnError } from "../abstract/errors.js";
import { StandIn } from "../abstract/stand-in.js";
import type { Tensor, Token } from "../abstract/tensor.js";

export function tokenOf(tensor: Tensor): Token {
  return (tensor.token ??= { type: tensor.type });
}

/** A handle that every transform takes for `tensor`, but that is disposed of on its own. */
export function twinOf(tensor: Tensor): Tensor {
  // A variable is known by its very handle.
  if (!(tensor instanceof EagerTensor) || tensor.dtype === "resource") return tensor;
  const twin = tensor.alias();
  twin.token = tokenOf(tensor);
  return twin;
}

/** The forward values that one step keeps for its backward pass, whatever the user disposes of. */
export class Keeper {
  readonly #owned: Tensor[] = [];

  readonly keep = (tensor: Tensor): Tensor => {
    const twin = twinOf(tensor);
    // The indices of a `RowGradient` outlive their step.
    return twin === tensor || isInteger(twin.dtype) ? twin : this.adopt(twin);
  };

  /** Takes over a tensor that no user holds. */
  readonly adopt = (tensor: Tensor): Tensor => {
    this.#owned.push(tensor);
    return tensor;
  };

  release(): void {
    for (const tensor of this.#owned.splice(0)) tensor.dispose();
  }
}

/** Stands in for a tensor of which a gradient rule reads only the type. */
export class Outline extends StandIn {
  readonly context = { isOpen: false };

  elements(): never {
    throw this.misplaced();
  }

  misplaced(): TraceFnError {
    return internal("a gradient rule read a value that the tape did not keep");
  }

  formatValues(): string {
    return "(not kept)";
  }
}
