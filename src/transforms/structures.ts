/** The nested tensors that derivatives are taken of and by. */
import { MutableTensor } from "../abstract/context.js";
import { isFloat } from "../abstract/dtype.js";
import { blame, describeValue, invalid } from "../abstract/errors.js";
import { formatPath, mapLeaves, zipLeaves } from "../abstract/nest.js";
import { StandIn } from "../abstract/stand-in.js";
import { formatType, typesAgree } from "../abstract/tensor-type.js";
import { Tensor } from "../abstract/tensor.js";
import { fill } from "../ops/array/creation.js";
import { ensureShape, identity } from "../ops/array/identity.js";
import { call, type TensorLike, toTensor } from "../ops/core/call.js";
import { shapeOf } from "../ops/core/gradients.js";

/** Tensors or variables, alone or nested in arrays and plain objects. */
export type TensorStructure = Tensor | object;

/** The structure of `T`, with `Leaf` for each tensor. */
export type Like<T, Leaf> = T extends Tensor
  ? Leaf
  : { -readonly [Key in keyof T]: Like<T[Key], Leaf> };

/** The tensors of a structure that is to be differentiated, or differentiated by. */
export function floatsOf(structure: unknown, name: string): Tensor[] {
  const tensors: Tensor[] = [];
  mapLeaves(structure, (leaf, path) => {
    if (leaf instanceof StandIn && !leaf.context.isOpen) throw leaf.misplaced();
    if (leaf instanceof Tensor && isFloat(leaf.dtype)) return tensors.push(leaf);
    const place = name + formatPath(path);
    const isModel = typeof leaf === "object" && leaf !== null && !ArrayBuffer.isView(leaf);
    const remedy = isModel ? "For a model, pass variablesOf(model)." : "Use tf.tensor().";
    throw invalid(
      leaf instanceof Tensor
        ? `${place} is ${formatType(leaf.type)}, and only floats have gradients. Use cast().`
        : `${place} is ${describeValue(leaf)}, not a tensor or a variable. ${remedy}`,
    );
  });
  return tensors;
}

/** What ops are given for a source. */
export function keyOf(source: Tensor): Tensor {
  return source instanceof MutableTensor ? source.handle : source;
}

/** `loss`, which has one element. Where a trace cannot tell, each call checks it. */
export function heldToOneElement(loss: Tensor): Tensor {
  return loss.size === null ? loss.reshape([]) : loss;
}

export function isFloatTensor(leaf: unknown): leaf is Tensor {
  return leaf instanceof Tensor && isFloat(leaf.dtype);
}

/** `structure` with `leaves` in place of its own, in order. */
export function withLeaves(structure: unknown, leaves: readonly unknown[]): unknown {
  let next = 0;
  return mapLeaves(structure, () => leaves[next++]);
}

/** A new handle is a source of its own, even if a function also reaches its tensor another way. */
export function asOwnSources<X>(sources: X): X {
  return mapLeaves(sources, (leaf) =>
    leaf instanceof MutableTensor ? leaf : identity(leaf as Tensor),
  ) as X;
}

/** `structure` with the present value of each variable in its place. */
export function withValues<T>(structure: T): T {
  return mapLeaves(structure, (leaf) =>
    leaf instanceof MutableTensor ? identity(leaf) : leaf,
  ) as T;
}

/** `given` as a derivative of `model`, whose dtype and shape it must have. */
export function derivativeFor(model: Tensor, given: unknown, place: string): Tensor {
  const refusal = (found: string): unknown =>
    invalid(`${place} is ${found}, but must be ${formatType(model.type)}.`);
  if (given === null || given === undefined) throw refusal(describeValue(given));
  if (Array.isArray(given) && given[0] instanceof Tensor) throw refusal("an array of tensors");
  const tensor = withValues(toTensor(given as TensorLike, model.dtype));
  if (typesAgree(model.type, tensor.type)) return heldToShapeOf(model, tensor);
  throw refusal(formatType(tensor.type));
}

/** The float tensor `x`. Sizes that only a call decides are compared with `model`'s then. */
export function heldToShapeOf(model: Tensor, x: Tensor): Tensor {
  if (model.size !== null) return x.size === null ? ensureShape(x, model.shape) : x;
  // AddN takes equal shapes alone.
  return call("AddN", [x, fill(shapeOf(model), -0, { dtype: x.dtype })]);
}

/** The seeds or tangents that `given` holds for the tensors of `model`. */
export function derivativesFor(model: unknown, given: unknown, name: string): Tensor[] {
  const tensors: Tensor[] = [];
  zipLeaves(model, given, name, (leaf, value, place) =>
    tensors.push(derivativeFor(leaf as Tensor, value, place)),
  );
  return tensors;
}

export function wantsZeros(unconnected: unknown = "null"): boolean {
  if (unconnected === "null" || unconnected === "zeros") return unconnected === "zeros";
  throw invalid(`unconnected must be "null" or "zeros", not ${describeValue(unconnected)}.`);
}

export function checkFunction(f: unknown): void {
  if (typeof f === "function") return;
  throw invalid(`it takes a function, not ${describeValue(f)}.`);
}

/** Runs `action`, and names `caller` in an error that names no op. */
export function checkedBy<T>(caller: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw blame(error, caller);
  }
}
