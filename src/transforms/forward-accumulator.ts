import { currentContext } from "../abstract/context.js";
import { invalid } from "../abstract/errors.js";
import { apiMethod } from "../abstract/public.js";
import type { Tensor } from "../abstract/tensor.js";
import { zerosLike } from "../ops/array/creation.js";
import type { TensorLike } from "../ops/core/call.js";
import { ForwardContext } from "./forward-context.js";
import type { GradientOptions } from "./gradient-tape.js";
import { twinOf } from "./keeping.js";
import { Recorder } from "./recorder.js";
import { Refusal } from "./refusal.js";
import {
  checkedBy,
  derivativesFor,
  floatsOf,
  keyOf,
  type Like,
  type TensorStructure,
  wantsZeros,
  withLeaves,
} from "./structures.js";
import { Tangents } from "./tangents.js";

/** Computes, beside each op, how its result changes as the primals move along the tangents. */
export class ForwardAccumulator {
  readonly #tangents = new Tangents();
  readonly #recorder = new Recorder("an accumulator");

  /** `primals` are tensors or variables, and `tangents` has their structure, dtypes and shapes. */
  constructor(primals: TensorStructure, tangents: TensorLike | TensorStructure) {
    checkedBy("ForwardAccumulator", () => {
      const sources = floatsOf(primals, "primals").map(keyOf);
      if (new Set(sources).size < sources.length) {
        throw invalid("one tensor is among the primals twice. Give it once, or use identity().");
      }
      derivativesFor(primals, tangents, "tangents").forEach((tangent, i) =>
        this.#tangents.set(sources[i], twinOf(tangent)),
      );
    });
  }

  /** Runs `action`, finds the tangent of all that it computes, and returns its result. */
  @apiMethod("action")
  record<T>(action: () => T): T {
    return this.#recorder.record(new ForwardContext(currentContext(), this.#tangents), action);
  }

  /** Runs `action`, whose results are constants to this accumulator. */
  @apiMethod("action")
  pause<T>(action: () => T): T {
    return this.#recorder.pause(action);
  }

  /** The tangent of each of `targets`, in their structure: the Jacobian times the tangents. */
  jvp<T extends TensorStructure>(targets: T, options: { unconnected: "zeros" }): Like<T, Tensor>;
  jvp<T extends TensorStructure>(
    targets: T,
    options?: Pick<GradientOptions, "unconnected">,
  ): Like<T, Tensor | null>;
  @apiMethod("targets, { unconnected }")
  jvp(targets: unknown, { unconnected }: Pick<GradientOptions, "unconnected"> = {}): unknown {
    const fillsIn = wantsZeros(unconnected);
    const tangents = floatsOf(targets, "the target").map((target) => {
      const tangent = this.#tangents.of(keyOf(target));
      if (tangent instanceof Refusal) throw tangent.toError();
      if (tangent) return twinOf(tangent);
      this.#recorder.checkUnconnected(target);
      return fillsIn ? zerosLike(target) : null;
    });
    return withLeaves(targets, tangents);
  }
}
