import { INDICES, isFloat } from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import { formatShape, normalizeAxis, unknownShape } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { map, reduce, uniform } from "../../kernel-ir/compute.js";
import { iota } from "../../kernel-ir/views.js";
import { attr } from "../core/attr.js";
import { nextAxes, stacking } from "../core/batching.js";
import { call, type Size, type TensorLike, toSizes, toTensor } from "../core/call.js";
import { defineOp } from "../core/op.js";
import { scalarValue, withRankAtLeast } from "../core/shape-rules.js";

export interface ArgExtremeOptions {
  /** The default is 0. */
  axis?: Size;
  /** The default is int64, as in TensorFlow. */
  dtype?: "int32" | "int64";
}

function argExtreme(
  name: string,
  combiner: "min" | "max",
): (x: TensorLike, options?: ArgExtremeOptions) => Tensor {
  defineOp({
    name,
    inputs: { input: "T", dimension: "Tidx" },
    outputs: { output: "output_type" },
    types: { Tidx: ["int16", ...INDICES] },
    attrs: { output_type: attr.type(["int16", "uint16", ...INDICES], "int64") },
    staticInputs: ["dimension"],
    infer([input, dimension]) {
      const shape = withRankAtLeast(input, 1, "the input");
      const given = scalarValue(dimension, "the axis");
      if (shape === null || given === null) return [shape && unknownShape(shape.length - 1)];
      const axis = normalizeAxis(given, shape.length);
      if (shape[axis] === 0) throw invalid(`axis ${axis} of ${formatShape(shape)} is empty.`);
      return [shape.toSpliced(axis, 1)];
    },
    lower([x], { valuesOf }) {
      const axis = normalizeAxis(valuesOf(1)[0], x.shape.length);
      const worst = combiner === "max" ? -Infinity : Infinity;
      const keys = isFloat(x.dtype) ? map([x], (key) => key.isNaN().select(worst, key)) : x;
      const best = reduce(combiner, keys, [axis], true);
      const operands = [keys, best, iota(x.shape, axis), uniform(x.shape[axis], "int32")];
      const hits = map(operands, (key, extreme, index, none) =>
        key.eq(extreme).select(index, none),
      );
      return [reduce("min", hits, [axis])];
    },
    batch: stacking({ dimension: nextAxes }),
  });
  return api(name.toLowerCase(), "x, { axis, dtype }", (x, { axis = 0, dtype } = {}) =>
    call(name, [toTensor(x), toSizes(axis)], { output_type: dtype }),
  );
}

/** The first index of the greatest element along an axis. NaN is passed over. */
export const argmax = argExtreme("ArgMax", "max");

/** The first index of the least element along an axis. NaN is passed over. */
export const argmin = argExtreme("ArgMin", "min");
