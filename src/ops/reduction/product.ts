import { NUMBERS } from "../../abstract/dtype.js";
import { sequence } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { reduce } from "../../kernel-ir/compute.js";
import { size } from "../array/shapes.js";
import { call, toSizes } from "../core/call.js";
import { reshapeLike } from "../core/gradients.js";
import { staticType } from "../core/inference.js";
import { knownValues, normalizeAxes } from "../core/shape-rules.js";
import { isReduced, reduction } from "./family.js";
import { cumprod } from "./scan.js";
import { argsort } from "./sort.js";

/** The permutation that moves `axes` to the front. */
function reducedFirst(x: Tensor, axes: Tensor): Tensor {
  const known = knownValues(staticType(axes));
  if (known === null || x.rank === null) {
    return argsort(isReduced(x, axes).cast("int32"), { direction: "descending" });
  }
  return toSizes([...new Set([...normalizeAxes(known, x.rank), ...sequence(0, x.rank)])]);
}

/** The product. Its gradient is right where there are zeros too. */
export const prod = reduction({
  name: "Prod",
  types: NUMBERS,
  lower: (...args) => reduce("mul", ...args),
  gradient({ dy, x, y, axes }) {
    // The other factors are those before an element and those after it: nothing is divided.
    const order = reducedFirst(x, axes);
    const moved = x.transpose(order);
    const columns = moved.reshape([-1, y.size ?? size(y)]);
    const before = cumprod(columns, { exclusive: true });
    const after = cumprod(columns, { exclusive: true, reverse: true });
    const others = reshapeLike(before.mul(after), moved);
    return others.transpose(call("InvertPermutation", [order])).mul(dy);
  },
});
