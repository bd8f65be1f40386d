import { NUMBERS } from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import { dimsAgree, formatShape, sequence } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { map, reduce } from "../../kernel-ir/compute.js";
import { reshape } from "../../kernel-ir/views.js";
import { zerosLike } from "../array/creation.js";
import { attr } from "../core/attr.js";
import { ranked } from "../core/batching.js";
import { call, callAlike, type TensorLike } from "../core/call.js";
import { defineOp } from "../core/op.js";
import { withUnitAxes } from "../core/operand.js";
import { withRank, withRankAtLeast } from "../core/shape-rules.js";

const attrs = { data_format: attr.oneOf(["NHWC", "NCHW"], "NHWC") };

function channelAxis(rank: number, format: "NHWC" | "NCHW"): number {
  return format === "NCHW" ? 1 : rank - 1;
}

defineOp({
  name: "BiasAdd",
  inputs: { value: "T", bias: "T" },
  outputs: { output: "T" },
  types: { T: NUMBERS },
  attrs,
  infer([value, bias], { data_format }) {
    const shape = withRankAtLeast(value, 2, "the value");
    const [channels] = withRank(bias, 1, "the bias");
    if (shape === null) return [null];
    const axis = channelAxis(shape.length, data_format);
    if (dimsAgree(shape[axis], channels)) return [shape.with(axis, shape[axis] ?? channels)];
    throw invalid(
      `the bias has ${channels} values, but axis ${axis} of ${formatShape(shape)} has not.`,
    );
  },
  lower([value, bias], { attrs: { data_format } }) {
    const axis = channelAxis(value.shape.length, data_format);
    const aligned = reshape(
      bias,
      value.shape.map((size, i) => (i === axis ? size : 1)),
    );
    return [map([value, aligned], (x, b) => x.add(b))];
  },
  gradient: (dy, backward) => [() => dy, () => call("BiasAddGrad", [dy], backward.attrs)],
  batch: ranked(([value, bias], { attrs: { data_format } }) => {
    const axis = channelAxis(value.rank, data_format);
    return [value.tensor.add(withUnitAxes(bias.aligned(axis + 1), -1, value.rank - 1 - axis))];
  }),
});

defineOp({
  name: "BiasAddGrad",
  inputs: { out_backprop: "T" },
  outputs: { output: "T" },
  types: { T: NUMBERS },
  attrs,
  infer([dy], { data_format }) {
    const shape = withRankAtLeast(dy, 2, "the gradient");
    return [[shape && shape[channelAxis(shape.length, data_format)]]];
  },
  lower([dy], { attrs: { data_format } }) {
    const rank = dy.shape.length;
    return [reduce("add", dy, sequence(0, rank).toSpliced(channelAxis(rank, data_format), 1))];
  },
  gradient: (dz, { inputs: [dy], attrs }) => [() => call("BiasAdd", [zerosLike(dy), dz], attrs)],
  batch: ranked(([{ tensor, rank }], { attrs: { data_format } }) => [
    tensor.sum({ axis: sequence(1, rank + 1).toSpliced(channelAxis(rank, data_format), 1) }),
  ]),
});

/** Adds a vector along the last axis. */
export const biasAdd = api(
  "biasAdd",
  "value, bias",
  (value: TensorLike, bias: TensorLike): Tensor => callAlike("BiasAdd", [value, bias]),
);
