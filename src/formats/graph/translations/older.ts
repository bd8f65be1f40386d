/** Ops that a later version of TensorFlow replaced, and those that only hand their input on. */
import { DENSE, FLOATS } from "../../../abstract/dtype.js";
import { invalid, unimplemented } from "../../../abstract/errors.js";
import { isKnown } from "../../../abstract/shape.js";
import type { Tensor } from "../../../abstract/tensor.js";
import { attr } from "../../../ops/core/attr.js";
import { call, callMany, toSizes, toTensor } from "../../../ops/core/call.js";
import { staticType } from "../../../ops/core/inference.js";
import { findOp } from "../../../ops/core/op.js";
import { batchNorm, stopGradient, zeros } from "../../../ops/functions.js";
import { translate } from "./translation.js";

type Inputs = readonly Tensor[];

/** `older` is `op`, given the inputs that `adapt` makes of its `inputs`. */
function replaced(
  older: string | readonly string[],
  op: string,
  inputs: number,
  adapt = (given: Inputs): Inputs => given,
): void {
  const { attrs, outputs, effect } = findOp(op);
  translate(older, {
    inputs,
    outputs: outputs.map(({ name }) => name),
    attrs,
    effect,
    run: (given, values) => callMany(op, adapt(given), values),
  });
}

/** The elements of an input that later became an attribute, or was one. */
export function constantValues(input: Tensor, name: string): readonly number[] {
  const { values } = staticType(input);
  if (isKnown(values)) return values;
  throw unimplemented(`${name} must be a constant.`);
}

const zeroLike = ({ dtype }: Tensor): Tensor => toTensor(0, dtype);
const [lowest, unset] = [(): Tensor => toTensor(-Infinity), (): Tensor => toSizes(-1)];

replaced("BatchMatMul", "BatchMatMulV2", 2);
replaced("BiasAddV1", "BiasAdd", 2);
replaced("CheckNumericsV2", "CheckNumerics", 1);
replaced("Concat", "ConcatV2", 2, ([axis, ...values]) => [...values, axis]);
replaced("DepthwiseConv2d", "DepthwiseConv2dNative", 2);
replaced(["FusedBatchNorm", "FusedBatchNormV2"], "FusedBatchNormV3", 5);
replaced(["FusedBatchNormGrad", "FusedBatchNormGradV2"], "FusedBatchNormGradV3", 5, (given) => [
  ...given,
  zeros([0]),
]);
replaced("Gather", "GatherV2", 2, (given) => [...given, toSizes(0)]);
replaced("Inv", "Reciprocal", 1);
replaced("InvGrad", "ReciprocalGrad", 2);
replaced("NonMaxSuppressionV2", "NonMaxSuppressionV3", 4, (given) => [...given, lowest()]);
replaced("ParallelDynamicStitch", "DynamicStitch", 2);
replaced("MatrixDiag", "MatrixDiagV3", 1, ([x]) => [x, toSizes(0), unset(), unset(), zeroLike(x)]);
replaced("MatrixDiagPart", "MatrixDiagPartV3", 1, ([x]) => [x, toSizes(0), zeroLike(x)]);
replaced("MatrixSetDiag", "MatrixSetDiagV3", 2, (given) => [...given, toSizes(0)]);

for (const op of ["MatrixDiag", "MatrixDiagPart", "MatrixSetDiag"]) {
  translate(`${op}V2`, {
    inputs: 3,
    run: (inputs) => call(`${op}V3`, inputs, { align: "LEFT_LEFT" }),
  });
}

for (const op of ["SpaceToBatch", "BatchToSpace"]) {
  translate(op, {
    inputs: 2,
    attrs: { block_size: attr.int() },
    run: ([x, margins], { block_size }) =>
      call(`${op}ND`, [x, toSizes([block_size, block_size]), margins]),
  });
}

translate("BatchMatMulV3", {
  inputs: 2,
  attrs: { adj_x: attr.bool(false), adj_y: attr.bool(false), Tout: attr.type(DENSE) },
  run: (inputs, { Tout, ...adjoints }) =>
    call(
      "BatchMatMulV2",
      inputs.map((x) => x.cast(Tout)),
      adjoints,
    ),
});

translate("TopK", {
  inputs: 1,
  outputs: ["values", "indices"],
  attrs: { k: attr.int() },
  run: ([x], { k }) => callMany("TopKV2", [x, toSizes(k)]),
});

translate("Reverse", {
  inputs: 2,
  run: ([x, dims]) =>
    x.reverse(constantValues(dims, "dims").flatMap((isReversed, axis) => (isReversed ? axis : []))),
});

translate("MaxPoolV2", {
  inputs: 3,
  attrs: { padding: attr.string(), data_format: attr.string("NHWC") },
  run: ([x, size, strides], attrs) =>
    call("MaxPool", [x], {
      ...attrs,
      ksize: constantValues(size, "ksize"),
      strides: constantValues(strides, "strides"),
    }),
});

translate("NonMaxSuppression", {
  inputs: 3,
  attrs: { iou_threshold: attr.float(0.5) },
  run: (inputs, { iou_threshold }) =>
    call("NonMaxSuppressionV3", [...inputs, toTensor(iou_threshold), lowest()]),
});

translate("BatchNormWithGlobalNormalization", {
  inputs: 5,
  attrs: { variance_epsilon: attr.float(), scale_after_normalization: attr.bool() },
  run: ([x, mean, variance, offset, scale], attrs) =>
    batchNorm(x, mean, variance, {
      offset,
      scale: attrs.scale_after_normalization ? scale : undefined,
      epsilon: attrs.variance_epsilon,
    }),
});

translate("LinSpace", {
  inputs: 3,
  run([start, stop, count]) {
    if (!(FLOATS as readonly string[]).includes(start.dtype)) throw invalid("it takes floats.");
    const last = toSizes(count).sub(1);
    const steps = call("Range", [0, count, 1].map(toSizes));
    const step = stop.sub(start).div(last.maximum(1).cast(start.dtype));
    const isStop = steps.equal(last).logicalAnd(last.greater(0));
    return call("SelectV2", [isStop, stop, start.add(steps.cast(start.dtype).mul(step))]);
  },
});

translate("Empty", {
  inputs: 1,
  attrs: { dtype: attr.type(DENSE) },
  run: ([shape], { dtype }) => zeros(shape, { dtype }),
});

// What a branch gives where only the other's result is ever read.
translate("FakeParam", {
  inputs: 0,
  attrs: { dtype: attr.type(DENSE), shape: attr.shape(null) },
  run: (_, { dtype, shape }) => zeros(shape?.map((size) => size ?? 0) ?? [], { dtype }),
});

translate("PreventGradient", { inputs: 1, run: ([x]) => stopGradient(x) });
translate("ControlTrigger", { inputs: 0, run: () => [] });

// prettier-ignore
translate([
  "PlaceholderWithDefault", "LoopCond", "GuaranteeConst", "DeepCopy", "Copy", "CopyHost", "Print",
  "DebugIdentity", "DebugIdentityV2", "DebugGradientIdentity", "XlaSharding",
], { inputs: 1, run: ([x]) => x });
