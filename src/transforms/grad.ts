import { MutableTensor } from "../abstract/context.js";
import { blame, describeValue, invalid } from "../abstract/errors.js";
import { mapLeaves } from "../abstract/nest.js";
import { formatShape } from "../abstract/shape.js";
import { Tensor } from "../abstract/tensor.js";
import { identity } from "../ops/array/identity.js";
import { floatsOf, GradientTape, type Like, type TensorStructure } from "./gradient-tape.js";

/**
 * A function that gives the scalar `f(x, ...rest)` and its gradient by `x`. That is a tensor or a
 * variable, or several nested in arrays and plain objects. What `f` does not use gets zeros.
 */
export function valueAndGrad<X extends TensorStructure, Rest extends unknown[]>(
  f: (x: X, ...rest: Rest) => Tensor,
): (x: X, ...rest: Rest) => [value: Tensor, gradient: Like<X, Tensor>] {
  if (typeof f !== "function") throw invalid(`grad() takes a function, not ${describeValue(f)}.`);
  return (x, ...rest) => {
    try {
      floatsOf(x, "the first argument");
    } catch (error) {
      throw blame(error, "grad");
    }
    // A new handle is a source of its own, even if `f` also reaches the same tensor another way.
    const sources = mapLeaves(x, (leaf) =>
      leaf instanceof MutableTensor ? leaf : identity(leaf as Tensor),
    ) as X;
    const tape = new GradientTape({ watchAccessedVariables: false }).watch(sources);
    const value = tape.record(() => scalarResult(f(sources, ...rest)));
    return [value, tape.gradient(value, sources, { unconnected: "zeros" })];
  };
}

/** Like `valueAndGrad`, without the value. */
export function grad<X extends TensorStructure, Rest extends unknown[]>(
  f: (x: X, ...rest: Rest) => Tensor,
): (x: X, ...rest: Rest) => Like<X, Tensor> {
  const both = valueAndGrad(f);
  return (x, ...rest) => both(x, ...rest)[1];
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
