import { NUMBERS } from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import {
  broadcastShapes,
  dimsAgree,
  formatShape,
  mergeShapes,
  type PartialShape,
} from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { map, mapStored } from "../../kernel-ir/compute.js";
import { reshape } from "../../kernel-ir/views.js";
import { broadcasting, ranked } from "../core/batching.js";
import { call, type TensorLike, toTensor, toTensors } from "../core/call.js";
import { shapeOf, unbroadcast } from "../core/gradients.js";
import { defineOp } from "../core/op.js";
import { type Operand, withUnitAxes } from "../core/operand.js";

defineOp({
  name: "SelectV2",
  isElementwise: true,
  inputs: { condition: "bool", t: "T", e: "T" },
  outputs: { output: "T" },
  infer: ([condition, x, y]) => [
    broadcastShapes(condition.shape, broadcastShapes(x.shape, y.shape)),
  ],
  lower: (inputs) => [mapStored(inputs, (condition, x, y) => condition.select(x, y))],
  gradient: (dz, { inputs: [condition, x, y] }) => [
    null,
    () => unbroadcast(where(condition, dz, 0), x),
    () => unbroadcast(where(condition, 0, dz), y),
  ],
  batch: broadcasting,
});

interface Where {
  /** `x` where `condition` holds and `y` elsewhere. All three broadcast. */
  (condition: TensorLike, x: TensorLike, y: TensorLike): Tensor;
  /** The int64 indices of the elements that are true or not zero: a row for each, in order. */
  (condition: TensorLike): Tensor;
}

export const where: Where = api(
  "where",
  "condition, ...choices",
  (condition: TensorLike, ...choices: TensorLike[]): Tensor => {
    if (choices.length === 0) return call("Where", [toTensor(condition)]);
    return call("SelectV2", [toTensor(condition, "bool"), ...toTensors(choices)]);
  },
);

/** The shape of `Select`, whose condition is a scalar, picks rows, or has the choices' shape. */
function selectedShape(condition: PartialShape, choices: PartialShape): PartialShape {
  if (condition === null || condition.length === 0) return choices;
  if (condition.length > 1) return mergeShapes(condition, choices, "the shapes of condition and t");
  if (choices === null || (choices.length > 0 && dimsAgree(condition[0], choices[0])))
    return choices;
  throw invalid(
    `a condition of shape ${formatShape(condition)} needs one element for each row of ` +
      `${formatShape(choices)}. Use where(), which broadcasts.`,
  );
}

defineOp({
  name: "Select",
  inputs: { condition: "bool", t: "T", e: "T" },
  outputs: { output: "T" },
  infer: ([condition, x, y]) => [
    selectedShape(condition.shape, mergeShapes(x.shape, y.shape, "the shapes of t and e")),
  ],
  lower([condition, x, y]) {
    const leading = reshape(
      condition,
      x.shape.map((_, axis) => condition.shape[axis] ?? 1),
    );
    return [mapStored([leading, x, y], (test, a, b) => test.select(a, b))];
  },
  gradient: (dz, { inputs: [condition] }) => [
    null,
    () => call("Select", [condition, dz, call("ZerosLike", [dz])]),
    () => call("Select", [condition, call("ZerosLike", [dz]), dz]),
  ],
  batch: ranked(([condition, x, y], { size }) => {
    const rows = withUnitAxes(condition.stacked(size), -1, x.rank - condition.rank);
    return [where(rows, x.tensor, y.tensor)];
  }),
});

defineOp({
  name: "ClipByValue",
  isElementwise: true,
  inputs: { t: "T", clip_value_min: "T", clip_value_max: "T" },
  outputs: { output: "T" },
  types: { T: NUMBERS },
  infer([x, ...bounds]) {
    const arrays = bounds.map(({ shape }) => shape).filter((shape) => shape?.length !== 0);
    const what = "the shapes of t and of a bound that is no scalar";
    return [arrays.reduce((merged, shape) => mergeShapes(merged, shape, what), x.shape)];
  },
  lower: (inputs) => [
    map(inputs, (x, low, high) => {
      const capped = x.gt(high).select(high, x);
      return capped.lt(low).select(low, capped);
    }),
  ],
  gradient: (dy, { inputs: [x, low, high] }) => [
    () => where(x.less(low).logicalOr(x.greater(high)), 0, dy),
    () => unbroadcast(where(x.less(low), dy, 0), low),
    () => unbroadcast(where(x.greater(high), dy, 0), high),
  ],
  batch: ranked(([x, ...bounds], { size, run }) => {
    const input = x.stacked(size);
    const spread = (bound: Operand): Tensor =>
      bound.isBatched || bound.rank > 0
        ? bound.aligned(x.rank).broadcastTo(shapeOf(input))
        : bound.tensor;
    return run([input, ...bounds.map(spread)]);
  }),
});

/** `x`, moved into the range from `low` to `high`. All three broadcast, and an `x` of NaN stays. */
export const clipByValue = api(
  "clipByValue",
  "x, low, high",
  (x: TensorLike, low: TensorLike, high: TensorLike): Tensor => {
    const inputs = toTensors([x, low, high]);
    const [input, least, most] = inputs;
    // The op broadcasts only scalars.
    if ([least, most].every(({ type }) => type.shape?.length === 0))
      return call("ClipByValue", inputs);
    const capped = where(input.greater(most), most, input);
    return where(capped.less(least), least, capped);
  },
);
