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
  heldToOneElement,
  type Like,
  type TensorStructure,
} from "./structures.js";

/** What a function gives at `X`, by the name of the transform. */
interface Results<X> {
  grad: Like<X, Tensor>;
  valueAndGrad: [value: Tensor, gradient: Like<X, Tensor>];
  hessian: Like<X, Like<X, Tensor>>;
}

/** The first part only gives a type to a parameter that has none, before the next overload is tried. */
type Nullary = ((x: Tensor) => Tensor) & (() => Tensor);

export interface Differentiator<Name extends keyof Results<unknown>> {
  /** `f` closes over the variables that it is differentiated by. */
  (f: Nullary): <X extends TensorStructure>(variables: X) => Results<X>[Name];
  <X extends TensorStructure = Tensor, Rest extends unknown[] = []>(
    f: (x: X, ...rest: Rest) => Tensor,
  ): (x: X, ...rest: Rest) => Results<X>[Name];
}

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
      const target = tape.record(() => heldToOneElement(value));
      return [value, tape.gradient(target, sources, { unconnected: "zeros" })];
    };
  },
) as Differentiator<"valueAndGrad">;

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
) as Differentiator<"grad">;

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
) as Differentiator<"hessian">;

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
