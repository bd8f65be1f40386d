import type { TraceFnError } from "./errors.js";
import { Tensor } from "./tensor.js";

/** A tensor without values of its own, which has a meaning only under the context that made it. */
export abstract class StandIn extends Tensor {
  abstract readonly context: { readonly isOpen: boolean };

  /** The error for using this tensor where its context cannot see. */
  abstract misplaced(): TraceFnError;

  dispose(): void {}
}
