import type { Tensor, Token } from "../abstract/tensor.js";
import { tokenOf } from "./keeping.js";
import type { Refusal } from "./refusal.js";

/** A directional derivative, why there is none, or null for zero. */
export type Tangent = Tensor | Refusal | null;

/** The tangent of each tensor. One lives no longer than its tensor does. */
export class Tangents {
  readonly #tangents = new WeakMap<Token, Tangent>();
  /** The handles of the variables that hold something with a tangent. */
  readonly #assigned = new WeakMap<Token, Refusal>();

  of({ token }: Tensor): Tangent {
    return (token && (this.#assigned.get(token) ?? this.#tangents.get(token))) ?? null;
  }

  set(tensor: Tensor, tangent: Tangent): void {
    if (tangent !== null) this.#tangents.set(tokenOf(tensor), tangent);
  }

  noteAssignment(handle: Tensor, refusal: Refusal): void {
    this.#assigned.set(tokenOf(handle), refusal);
  }

  forgetAssignments(handle: Tensor): void {
    this.#assigned.delete(tokenOf(handle));
  }
}
