/** Ops that TensorFlow's optimiser and TF.js's converter make of several. Lowering fuses them anew. */
import type { Attrs } from "../../../abstract/attrs.js";
import { invalid, unimplemented } from "../../../abstract/errors.js";
import type { Tensor } from "../../../abstract/tensor.js";
import { attr, type AttrsOf } from "../../../ops/core/attr.js";
import { call, callMany } from "../../../ops/core/call.js";
import { findOp } from "../../../ops/core/op.js";
import { prelu } from "../../../ops/functions.js";
import { quote } from "../../../proto/names.js";
import { translate } from "./translation.js";

const epilogueAttrs = {
  fused_ops: attr.strings([]),
  epsilon: attr.float(1e-4),
  leakyrelu_alpha: attr.float(0.2),
};

type Epilogue = AttrsOf<typeof epilogueAttrs> & { readonly data_format: string };

/** `next` hands out the fused op's further inputs, in order. */
function applyStep(step: string, x: Tensor, next: () => Tensor, epilogue: Epilogue): Tensor {
  const { data_format, epsilon, leakyrelu_alpha } = epilogue;
  switch (step) {
    case "Elu":
    case "Relu":
    case "Relu6":
    case "Sigmoid":
    case "Tanh":
      return call(step, [x]);
    case "Add":
    case "AddV2":
    case "Mul":
      return call(step, [x, next()]);
    case "BiasAdd":
      return call(step, [x, next()], { data_format });
    case "FusedBatchNorm": {
      const inputs = [x, next(), next(), next(), next()];
      return call("FusedBatchNormV3", inputs, { data_format, epsilon, is_training: false });
    }
    case "LeakyRelu":
      return x.leakyRelu({ alpha: leakyrelu_alpha });
    case "Prelu":
      return prelu(x, next());
    case "GeluApproximate":
    case "GeluExact":
      return x.gelu({ approximate: step === "GeluApproximate" });
    // TF.js's converter says "NoOp" where there is no bias.
    case "NoOp":
    case "Identity":
      return x;
    default:
      throw unimplemented(`tracefn cannot fuse ${quote(step)}.`);
  }
}

function fused(names: readonly string[], op: string): void {
  translate(names, {
    inputs: 2,
    attrs: { ...findOp(op).attrs, ...epilogueAttrs },
    run([x, weights, ...rest], { fused_ops, epsilon, leakyrelu_alpha, ...own }) {
      const { data_format = "NHWC" } = own as Attrs as { data_format?: string };
      const epilogue = { fused_ops, epsilon, leakyrelu_alpha, data_format };
      const next = (): Tensor => {
        if (rest.length > 0) return rest.shift()!;
        throw invalid(`there are too few inputs for ${fused_ops.map(quote).join(", ")}.`);
      };
      const product = call(op, [x, weights], own);
      return fused_ops.reduce((y, step) => applyStep(step, y, next, epilogue), product);
    },
  });
}

fused(["_FusedConv2D"], "Conv2D");
fused(["_FusedDepthwiseConv2dNative", "FusedDepthwiseConv2dNative"], "DepthwiseConv2dNative");
fused(["_FusedMatMul"], "MatMul");

translate("Prelu", { inputs: 2, run: ([x, alpha]) => prelu(x, alpha) });

translate("_FusedBatchNormEx", {
  inputs: 5,
  outputs: findOp("FusedBatchNormV3").outputs.map(({ name }) => name),
  attrs: {
    ...findOp("FusedBatchNormV3").attrs,
    activation_mode: attr.oneOf(["Identity", "Relu"], "Identity"),
  },
  run(inputs, { activation_mode, ...attrs }) {
    const [y, ...statistics] = callMany("FusedBatchNormV3", inputs.slice(0, 5), attrs);
    const sum = inputs.slice(5).reduce((total, side) => total.add(side), y);
    return [call(activation_mode, [sum]), ...statistics];
  },
});

const padAttrs = { mode: attr.string(), strides: attr.ints(), padding: attr.string() };

function padAndConvolve(
  [x, paddings, filter]: readonly Tensor[],
  { mode, strides, padding }: AttrsOf<typeof padAttrs>,
): Tensor {
  return call("Conv2D", [call("MirrorPad", [x, paddings], { mode }), filter], { strides, padding });
}

translate("FusedPadConv2D", { inputs: 3, attrs: padAttrs, run: padAndConvolve });

translate("FusedResizeAndPadConv2D", {
  inputs: 4,
  attrs: { ...padAttrs, resize_align_corners: attr.bool(false) },
  run([x, size, ...rest], attrs) {
    const resized = call("ResizeBilinear", [x, size], {
      align_corners: attrs.resize_align_corners,
    });
    return padAndConvolve([resized.cast(x.dtype), ...rest], attrs);
  },
});
