/** TensorFlow's batch normalisation as one op. `batchNorm` needs none: its parts fuse. */
import { type Dim, mergeShapes, type Shape, sizeOf } from "../../abstract/shape.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import { map, reduce, uniform } from "../../kernel-ir/compute.js";
import type { Value } from "../../kernel-ir/value.js";
import { reshape } from "../../kernel-ir/views.js";
import { attr } from "../core/attr.js";
import { fold, ranked, unfold } from "../core/batching.js";
import { toTensor } from "../core/call.js";
import { defineOp } from "../core/op.js";
import { Operand } from "../core/operand.js";
import { withRank } from "../core/shape-rules.js";
import { backwardGradient, forwardGradient, otherAxes } from "./fused-batch-norm-gradients.js";

const types = { T: ["float16", "bfloat16", "float32"], U: ["float32"] } as const;
const attrs = {
  epsilon: attr.float(1e-4),
  data_format: attr.oneOf(["NHWC", "NCHW", "NDHWC", "NCDHW"], "NHWC"),
  is_training: attr.bool(true),
};

/** Checks that each of `vectors` has an element for each channel of `x`. Gives both shapes. */
function checkChannels(
  x: TensorType,
  format: string,
  vectors: Record<string, TensorType>,
): [shape: readonly Dim[], vector: readonly Dim[]] {
  const shape = withRank(x, format.length, `in the format ${format}, x`);
  let vector: readonly Dim[] = [shape[format.indexOf("C")]];
  for (const [name, type] of Object.entries(vectors)) {
    vector = mergeShapes(vector, type.shape, `the channels of x and the shape of ${name}`)!;
  }
  return [shape, vector];
}

/** Per-channel values, shaped so that they broadcast to the images. */
class Channels {
  /** The number of elements in each channel. */
  readonly count: number;
  readonly #axes: readonly number[];
  readonly #shape: Shape;

  constructor(images: Shape, format: string) {
    this.#axes = otherAxes(format);
    this.#shape = images.map((size, axis) => (this.#axes.includes(axis) ? 1 : size));
    this.count = sizeOf(this.#axes.map((axis) => images[axis]));
  }

  align(vector: Value): Value {
    return reshape(vector, this.#shape);
  }

  sum(images: Value): Value {
    return reduce("add", images, this.#axes, true);
  }

  /** Turns a sum into a mean. */
  divide(total: Value): Value {
    return map([total, uniform(this.count, "float32")], (sum, count) => sum.div(count));
  }
}

function flat(x: Value): Value {
  return reshape(x, [sizeOf(x.shape)]);
}

function overDeviation(x: Value, variance: Value, epsilon: number): Value {
  return map([x, variance, uniform(epsilon, "float32")], (a, v, e) => a.div(v.add(e).sqrt()));
}

function product(a: Value, b: Value): Value {
  return map([a, b], (x, y) => x.mul(y));
}

function difference(a: Value, b: Value): Value {
  return map([a, b], (x, y) => x.sub(y));
}

/** Channels never mix, so the examples become more of them. The spare spaces hold nothing. */
const asChannels = ranked<{ data_format: string }>((inputs, { attrs, outputs, size, run }) => {
  const channelAxis = attrs.data_format.indexOf("C");
  const channels = inputs[0].sizes().at(channelAxis);
  const axisIn = (rank: number): number => (rank > 1 ? channelAxis : 0);
  const folded = inputs.map((x) =>
    x.rank > 0 ? fold(x.stacked(size), axisIn(x.rank)) : toTensor(0),
  );
  return run(folded).map((y, i) => {
    const { length, 0: first } = outputs[i].shape!;
    const isSpare = length === 0 || (length === 1 && first === 0);
    return isSpare ? Operand.shared(y) : unfold(y, size, channels, axisIn(length));
  });
});

defineOp({
  name: "FusedBatchNormV3",
  inputs: { x: "T", scale: "U", offset: "U", mean: "U", variance: "U" },
  outputs: {
    y: "T",
    batch_mean: "U",
    batch_variance: "U",
    reserve_space_1: "U",
    reserve_space_2: "U",
    reserve_space_3: "U",
  },
  types,
  attrs: { ...attrs, exponential_avg_factor: attr.float(1) },
  infer([x, scale, offset, mean, variance], { data_format, is_training, exponential_avg_factor }) {
    const vectors = { scale, offset };
    const readsStatistics = !is_training || exponential_avg_factor !== 1;
    const [shape, vector] = checkChannels(
      x,
      data_format,
      readsStatistics ? { ...vectors, mean, variance } : vectors,
    );
    return [shape, vector, vector, vector, vector, []];
  },
  lower([x, scale, offset, oldMean, oldVariance], { attrs }) {
    const { is_training, exponential_avg_factor: rate } = attrs;
    const channels = new Channels(x.shape, attrs.data_format);
    const mean = is_training ? channels.divide(channels.sum(x)) : channels.align(oldMean);
    const centred = difference(x, mean);
    const variance = is_training
      ? channels.divide(channels.sum(product(centred, centred)))
      : channels.align(oldVariance);
    const gain = overDeviation(channels.align(scale), variance, attrs.epsilon);
    const y = map([centred, gain, channels.align(offset)], (c, g, shift) => c.mul(g).add(shift));

    const running = (old: Value, batch: Value, correction: number): Value => {
      if (!is_training) return old;
      const part = product(flat(batch), uniform(rate * correction, "float32"));
      if (rate === 1) return part;
      return map([part, old, uniform(1 - rate, "float32")], (p, o, rest) => p.add(o.mul(rest)));
    };
    const bessel = channels.count / Math.max(channels.count - 1, 1);
    const updated = [running(oldMean, mean, 1), running(oldVariance, variance, bessel)];
    return [y, ...updated, flat(mean), flat(variance), uniform(0, "float32")];
  },
  gradient: forwardGradient,
  batch: asChannels,
});

defineOp({
  name: "FusedBatchNormGradV3",
  inputs: {
    y_backprop: "T",
    x: "T",
    scale: "float32",
    reserve_space_1: "U",
    reserve_space_2: "U",
    reserve_space_3: "U",
  },
  outputs: {
    x_backprop: "T",
    scale_backprop: "U",
    offset_backprop: "U",
    reserve_space_4: "U",
    reserve_space_5: "U",
  },
  types,
  attrs,
  infer([dy, x, scale, mean, variance], { data_format }) {
    const both = {
      ...x,
      shape: mergeShapes(x.shape, dy.shape, "the shapes of x and its gradient"),
    };
    const [shape, vector] = checkChannels(both, data_format, { scale, mean, variance });
    return [shape, vector, vector, [0], [0]];
  },
  lower([dy, x, ...vectors], { attrs }) {
    const channels = new Channels(x.shape, attrs.data_format);
    const [scale, mean, variance] = vectors.slice(0, 3).map((vector) => channels.align(vector));
    const inverse = overDeviation(uniform(1, "float32"), variance, attrs.epsilon);
    const normalized = product(difference(x, mean), inverse);
    const [byScale, byOffset] = [channels.sum(product(dy, normalized)), channels.sum(dy)];
    // In training the batch's own statistics take back the parts of dy along 1 and along x.
    const taken = [channels.divide(byOffset), normalized, channels.divide(byScale)];
    const rest = attrs.is_training
      ? map([dy, ...taken], (g, shift, n, slope) => g.sub(shift).sub(n.mul(slope)))
      : dy;
    const none = uniform(0, "float32", [0]);
    return [product(rest, product(scale, inverse)), flat(byScale), flat(byOffset), none, none];
  },
  gradient: backwardGradient,
  batch: asChannels,
});
