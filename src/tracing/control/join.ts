import { invalid } from "../../abstract/errors.js";
import { joinShapes } from "../../abstract/shape.js";
import { formatType, type TensorType } from "../../abstract/tensor-type.js";

/** All that is known of a tensor that has either type. The dtypes must be equal. */
function joinType(a: TensorType, b: TensorType): TensorType {
  const type = { dtype: a.dtype, shape: joinShapes(a.shape, b.shape) };
  const [left, right] = [a.contents, b.contents];
  if (!left || !right || !sameDTypes(left, right)) return type;
  return { ...type, contents: left.map((inner, i) => joinType(inner, right[i])) };
}

function sameDTypes(a: readonly TensorType[], b: readonly TensorType[]): boolean {
  return a.length === b.length && a.every(({ dtype }, i) => dtype === b[i].dtype);
}

/** The types of values that come by either of two ways. `what` names those in the error. */
export function joinTypes(
  a: readonly TensorType[],
  b: readonly TensorType[],
  what: string,
): TensorType[] {
  if (sameDTypes(a, b)) return a.map((type, i) => joinType(type, b[i]));
  const [left, right] = [a, b].map((types) => types.map(formatType).join(", "));
  throw invalid(`${what} must have the same dtypes, but are (${left}) and (${right}).`);
}
