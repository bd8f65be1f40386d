/** Products of a function's Jacobian or Hessian with a vector. */
import { leavesOf, mapLeaves, zipLeaves } from "../abstract/nest.js";
import { api } from "../abstract/public.js";
import type { Tensor } from "../abstract/tensor.js";
import type { TensorLike } from "../ops/core/call.js";
import { ForwardAccumulator } from "./forward-accumulator.js";
import { grad } from "./grad.js";
import { GradientTape } from "./gradient-tape.js";
import {
  asOwnSources,
  checkedBy,
  checkFunction,
  derivativesFor,
  floatsOf,
  isFloatTensor,
  type Like,
  type TensorStructure,
  withValues,
} from "./structures.js";

/** An array with an item for each argument. A tensor or a plain object is the only argument. */
export type Primals = TensorStructure | readonly TensorStructure[];

export type ArgumentsOf<P extends Primals> = P extends readonly unknown[]
  ? { -readonly [Key in keyof P]: P[Key] }
  : [P];

/** A direction or a weight for each tensor of `T`. */
export type Along<T> = T extends Tensor ? TensorLike : { readonly [Key in keyof T]: Along<T[Key]> };

/** Checks `f` and `primals`, and gives `primals` as sources of their own. */
export function sourcesFor<P extends Primals>(f: unknown, primals: P): P {
  checkFunction(f);
  floatsOf(primals, "primals");
  return asOwnSources(primals);
}

/** Checks `tangents` first, so that an error names the function that the user called. */
function accumulatorFor(sources: Primals, tangents: unknown): ForwardAccumulator {
  const checked = derivativesFor(sources, tangents, "tangents");
  return new ForwardAccumulator(leavesOf(sources), checked);
}

export function applyTo<P extends Primals, R>(f: (...args: ArgumentsOf<P>) => R, primals: P): R {
  return withValues(f(...((Array.isArray(primals) ? primals : [primals]) as ArgumentsOf<P>)));
}

/**
 * The value of `f` at `primals`, and its derivative along `tangents`, in one forward pass. What is
 * no float tensor in the value has null for its tangent.
 */
export const jvp = api(
  "jvp",
  "f, primals, tangents",
  <const P extends Primals, Result>(
    f: (...args: ArgumentsOf<P>) => Result,
    primals: P,
    tangents: Along<NoInfer<P>>,
  ): [value: Result, tangent: Like<Result, Tensor>] => {
    const sources = sourcesFor(f, primals);
    const accumulator = accumulatorFor(sources, tangents);
    const value = accumulator.record(() => applyTo(f, sources));
    const tangent = mapLeaves(value, (leaf) =>
      isFloatTensor(leaf) ? accumulator.jvp(leaf, { unconnected: "zeros" }) : null,
    );
    return [value, tangent as Like<Result, Tensor>];
  },
);

/**
 * The value of `f` at `primals`, and a function from a gradient of that value to the gradients of
 * `primals`. That may be called any number of times.
 */
export const vjp = api(
  "vjp",
  "f, primals",
  <const P extends Primals, Result>(
    f: (...args: ArgumentsOf<P>) => Result,
    primals: P,
  ): [value: Result, pullback: (seed: Along<Result>) => Like<P, Tensor>] => {
    const sources = sourcesFor(f, primals);
    const tape = new GradientTape({ persistent: true, watchAccessedVariables: false }).watch(
      sources,
    );
    const value = tape.record(() => applyTo(f, sources));
    const targets = leavesOf(value).filter(isFloatTensor);
    const pullback = (given: unknown): Like<P, Tensor> => {
      const seed: unknown[] = [];
      checkedBy("vjp", () =>
        zipLeaves(value, given, "the seed", (leaf, dy) => isFloatTensor(leaf) && seed.push(dy)),
      );
      return tape.gradient(targets, sources, { seed, unconnected: "zeros" });
    };
    return [value, pullback];
  },
);

/** The Hessian of the scalar `f` at `primals` times `tangents`, without forming the Hessian. */
export const hvp = api(
  "hvp",
  "f, primals, tangents",
  <const P extends Primals>(
    f: (...args: ArgumentsOf<P>) => Tensor,
    primals: P,
    tangents: Along<NoInfer<P>>,
  ): Like<P, Tensor> => {
    const sources = sourcesFor(f, primals);
    const accumulator = accumulatorFor(sources, tangents);
    const gradient = accumulator.record(() => grad((x: P) => applyTo(f, x))(sources));
    return accumulator.jvp(gradient as unknown as P, { unconnected: "zeros" });
  },
);
