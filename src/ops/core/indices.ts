/** Lowering for ops that take indices at run time. */
import { sizeOf } from "../../abstract/shape.js";
import { map, uniform } from "../../kernel-ir/compute.js";
import type { Value } from "../../kernel-ir/value.js";
import type { Lowering } from "./op.js";

/**
 * Input number `input` as int32 indices that are safe to use. The op fails unless each is at least
 * 0 and less than `limit`, a number or an int32 value that broadcasts to them.
 */
export function checkedIndices(
  { check }: Pick<Lowering<unknown>, "check">,
  indices: Value,
  { input, limit, within }: { input: number; limit: number | Value; within: string },
): Value {
  const bound = typeof limit === "number" ? uniform(limit, "int32") : limit;
  if (sizeOf(indices.shape) > 0) {
    const inRange = map([indices, bound], (i, n) => {
      const wide = i.cast(i.dtype === "int64" ? "int64" : "int32");
      return wide.ge(0).and(wide.lt(n.cast(wide.dtype)));
    });
    check(inRange, (position, inputs) => {
      const index = inputs[input].dataSync()[position];
      return `index ${index}, at position ${position}, is out of range for ${within}.`;
    });
  }
  // A device that reports failed checks late runs on, so the indices are clamped as well.
  return map([indices, bound], (i, n) => i.cast("int32").min(n.sub(1)).max(0));
}
