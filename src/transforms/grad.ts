import { MutableTensor } from "../abstract/context.js";
import { blame, describeValue, invalid } from "../abstract/errors.js";
import { api } from "../abstract/public.js";
import { formatShape } from "../abstract/shape.js";
import { Tensor } from "../abstract/tensor.js";
import { identity } from "../ops/array/identity.js";
import { GradientTape } from "./gradient-tape.js";
import {
  asOwnSources,
  checkedBy,
  checkFunction,
  floatsOf,
  type Like,
  type TensorStructure,
} from "./structures.js";

/**
 * A function that gives the scalar `f(x, ...rest)` and its gradient by `x`. That is a tensor or a
 * variable, or several nested in arrays and plain objects. What `f` does not use gets zeros.
 */
export const valueAndGrad = api(
  "valueAndGrad",
  "f",
  <X extends TensorStructure, Rest extends unknown[]>(
    f: (x: X, ...rest: Rest) => Tensor,
  ): ((x: X, ...rest: Rest) => [value: Tensor, gradient: Like<X, Tensor>]) => {
    checkFunction(f);
    return (x, ...rest) => {
      const [tape, sources] = tapeOver(x, "grad");
      const value = tape.record(() => scalarResult(f(sources, ...rest)));
      return [value, tape.gradient(value, sources, { unconnected: "zeros" })];
    };
  },
);

/** Like `valueAndGrad`, without the value. */
export const grad = api(
  "grad",
  "f",
  <X extends TensorStructure, Rest extends unknown[]>(
    f: (x: X, ...rest: Rest) => Tensor,
  ): ((x: X, ...rest: Rest) => Like<X, Tensor>) => {
    const both = valueAndGrad(f);
    return (x, ...rest) => both(x, ...rest)[1];
  },
);

/**
 * A function that gives the second derivatives of the scalar `f(x, ...rest)` by `x`, with the axes
 * of `x` twice. Where `x` nests, each of its tensors has a block for each of them.
 */
export const hessian = api(
  "hessian",
  "f",
  <X extends TensorStructure, Rest extends unknown[]>(
    f: (x: X, ...rest: Rest) => Tensor,
  ): ((x: X, ...rest: Rest) => Like<X, Like<X, Tensor>>) => {
    checkFunction(f);
    return (x, ...rest) => {
      const [tape, sources] = tapeOver(x, "hessian");
      const gradient = tape.record(() => grad(f)(sources, ...rest)) as unknown as X;
      return tape.jacobian(gradient, sources, { unconnected: "zeros" });
    };
  },
);

function tapeOver<X extends TensorStructure>(x: X, caller: string): [GradientTape, sources: X] {
  checkedBy(caller, () => floatsOf(x, "the first argument"));
  const sources = asOwnSources(x);
  return [new GradientTape({ watchAccessedVariables: false }).watch(sources), sources];
}

function scalarResult(result: unknown): Tensor {
  if (result instanceof Tensor && (result.size ?? 1) === 1) {
    return result instanceof MutableTensor ? identity(result) : result;
  }
  const found =
    result instanceof Tensor ? `shape ${formatShape(result.type.shape)}` : describeValue(result);
  throw blame(
    invalid(`the function must return a scalar tensor, not ${found}. Use sum() or mean().`),
    "grad",
  );
}
