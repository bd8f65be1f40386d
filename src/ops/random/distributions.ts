/** What the stateful and the stateless functions share: all but where the stream starts. */
import { type DType, isInteger } from "../../abstract/dtype.js";
import { describeValue, invalid } from "../../abstract/errors.js";
import { Tensor } from "../../abstract/tensor.js";
import { call, type Sizes, type TensorLike, toSizes, toTensor } from "../core/call.js";
import { shapeOf } from "../core/gradients.js";
import { PHILOX } from "./records.js";

/** Gives the key and the counter for a draw of this shape. */
export type Source = (shape: Tensor) => readonly Tensor[];

export interface UniformOptions {
  /** The least value. The default is 0. */
  minval?: TensorLike;
  /** The end of the range. The default is 1; integers without bounds take their whole range. */
  maxval?: TensorLike;
  /** The default is that of a bound that is a tensor, or else float32. */
  dtype?: DType;
}

export interface NormalOptions {
  /** The default is 0. */
  mean?: TensorLike;
  /** The default is 1. */
  stddev?: TensorLike;
  /** The default is that of a `mean` or `stddev` that is a tensor, or else float32. */
  dtype?: DType;
}

export interface DropoutOptions {
  /** The shape of the choices, which broadcast: a size of 1 drops a whole axis at once. */
  noiseShape?: Sizes;
}

function draw(
  op: string,
  source: Source,
  shape: Sizes,
  dtype: DType,
  bounds: TensorLike[] = [],
): Tensor {
  const sizes = toSizes(shape);
  const limits = bounds.map((bound) => toTensor(bound, dtype));
  if (limits.some((limit) => limit.dtype !== dtype)) {
    throw invalid(`the bounds must be ${dtype}, like the result. Use cast().`);
  }
  const inputs = [sizes, ...source(sizes), toSizes(PHILOX), ...limits];
  return call(op, inputs, limits.length > 0 ? {} : { dtype });
}

function dtypeOf(...parameters: (TensorLike | undefined)[]): DType {
  return parameters.find((x): x is Tensor => x instanceof Tensor && !x.isWeak)?.dtype ?? "float32";
}

function stretch(x: Tensor, scale?: TensorLike, shift?: TensorLike): Tensor {
  const scaled = scale === undefined ? x : x.mul(scale);
  return shift === undefined ? scaled : scaled.add(shift);
}

export function drawUniform(source: Source, shape: Sizes, options: UniformOptions = {}): Tensor {
  const { minval, maxval, dtype = dtypeOf(minval, maxval) } = options;
  if (!isInteger(dtype)) {
    const width = minval === undefined ? maxval : toTensor(maxval ?? 1, dtype).sub(minval);
    return stretch(draw("StatelessRandomUniformV2", source, shape, dtype), width, minval);
  }
  const op = "StatelessRandomUniformIntV2";
  if (maxval !== undefined) return draw(op, source, shape, dtype, [minval ?? 0, maxval]);
  if (minval === undefined) return draw("StatelessRandomUniformFullIntV2", source, shape, dtype);
  throw invalid(`${dtype} numbers with a minval need a maxval too.`);
}

export function drawNormal(
  op: "StatelessRandomNormalV2" | "StatelessTruncatedNormalV2",
  source: Source,
  shape: Sizes,
  { mean, stddev, dtype = dtypeOf(mean, stddev) }: NormalOptions = {},
): Tensor {
  return stretch(draw(op, source, shape, dtype), stddev, mean);
}

export function drop(
  source: Source,
  x: TensorLike,
  rate: number | Tensor,
  { noiseShape }: DropoutOptions = {},
): Tensor {
  if (!(rate instanceof Tensor) && !(typeof rate === "number" && rate >= 0 && rate < 1)) {
    throw invalid(`the rate must be at least 0 and below 1, but is ${describeValue(rate)}.`);
  }
  const input = toTensor(x);
  const { dtype } = input;
  const noise = draw("StatelessRandomUniformV2", source, noiseShape ?? shapeOf(input), dtype);
  const share = rate instanceof Tensor ? toTensor(1, dtype).sub(rate) : 1 - rate;
  return call("SelectV2", [noise.greaterEqual(rate), input.div(share), toTensor(0, dtype)]);
}
