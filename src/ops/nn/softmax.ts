import { FLOATS, INDICES } from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import { broadcastShapes, formatShape, mergeShapes } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { lookup, map, reduce } from "../../kernel-ir/compute.js";
import { apply } from "../../kernel-ir/scalar.js";
import type { Value } from "../../kernel-ir/value.js";
import { broadcast, iota, positions, reshape } from "../../kernel-ir/views.js";
import { fold, folding, ranked, stacked, unfold } from "../core/batching.js";
import { call, type TensorLike, toIndices, toTensor, toTensors } from "../core/call.js";
import { broadcastLike, shapeOf, unbroadcast } from "../core/gradients.js";
import { checkedIndices } from "../core/indices.js";
import { defineOp } from "../core/op.js";
import { prepend } from "../core/operand.js";
import { withRank, withRankAtLeast } from "../core/shape-rules.js";

const LAST = { axis: -1, keepDims: true };

/** The parts of a softmax over the last axis, shifted so that no exponential overflows. */
function softmaxParts(logits: Value): { probabilities: Value; logProbabilities: Value } {
  const axes = [logits.shape.length - 1];
  const shifted = map([logits, reduce("max", logits, axes, true)], (x, top) => x.sub(top));
  const exponentials = map([shifted], (x) => apply("exp", x));
  const total = reduce("add", exponentials, axes, true);
  const scale = map([total], (sum) => sum.like(1).div(sum));
  const logTotal = map([total], (sum) => apply("log", sum));
  return {
    probabilities: map([exponentials, scale], (x, factor) => x.mul(factor)),
    logProbabilities: map([shifted, logTotal], (x, offset) => x.sub(offset)),
  };
}

function throughSoftmax(dy: Tensor, y: Tensor): Tensor {
  return dy.sub(dy.mul(y).sum(LAST)).mul(y);
}

defineOp({
  name: "Softmax",
  inputs: { logits: "T" },
  outputs: { softmax: "T" },
  types: { T: FLOATS },
  infer: ([logits]) => [withRankAtLeast(logits, 1, "logits")],
  lower: ([logits]) => [softmaxParts(logits).probabilities],
  gradient: (dy, { outputs: [y] }) => [() => throughSoftmax(dy, y)],
  batch: stacked,
});

defineOp({
  name: "LogSoftmax",
  inputs: { logits: "T" },
  outputs: { logsoftmax: "T" },
  types: { T: FLOATS },
  infer: ([logits]) => [withRankAtLeast(logits, 1, "logits")],
  lower: ([logits]) => [softmaxParts(logits).logProbabilities],
  gradient: (dy, { outputs: [y] }) => [() => dy.sub(dy.sum(LAST).mul(y.exp()))],
  batch: stacked,
});

/** Probabilities that sum to 1 along `axis`, by default the last. */
export const softmax = api(
  "softmax",
  "logits, { axis }",
  (logits: TensorLike, { axis = -1 } = {}): Tensor => {
    const x = toTensor(logits);
    return isLast(axis, x) ? call("Softmax", [x]) : logSoftmax(x, { axis }).exp();
  },
);

/** The logarithm of `softmax`, without its overflow and underflow. */
export const logSoftmax = api(
  "logSoftmax",
  "logits, { axis }",
  (logits: TensorLike, { axis = -1 } = {}): Tensor => {
    const x = toTensor(logits);
    if (isLast(axis, x)) return call("LogSoftmax", [x]);
    const shifted = x.sub(call("StopGradient", [x.max({ axis, keepDims: true })]));
    return shifted.sub(shifted.exp().sum({ axis, keepDims: true }).log());
  },
);

function isLast(axis: number, { rank }: Tensor): boolean {
  return axis === -1 || axis + 1 === rank;
}

/** Both cross entropies also output their gradient, `softmax(logits) - labels`. */
function byLogits(
  dLoss: Tensor,
  slope: Tensor,
  dBackprop: Tensor | null,
  logits: () => Tensor,
): Tensor {
  const first = dLoss.expandDims(-1).mul(slope);
  return dBackprop ? first.add(throughSoftmax(dBackprop, softmax(logits()))) : first;
}

defineOp({
  name: "SoftmaxCrossEntropyWithLogits",
  inputs: { features: "T", labels: "T" },
  outputs: { loss: "T", backprop: "T" },
  types: { T: FLOATS },
  infer([logits, labels]) {
    const both = { ...logits, shape: broadcastShapes(logits.shape, labels.shape) };
    const shape = withRank(both, 2, "the logits with the labels");
    return [[shape[0]], shape];
  },
  lower([logits, labels], { outputs }) {
    const { probabilities, logProbabilities } = softmaxParts(broadcast(logits, outputs[1].shape));
    const terms = map([labels, logProbabilities], (label, logP) => label.mul(logP.neg()));
    return [reduce("add", terms, [1]), map([probabilities, labels], (p, label) => p.sub(label))];
  },
  gradient(dLoss, { inputs: [logits, labels], outputs, upstream }) {
    // The second output is the slope only for labels that sum to 1.
    const slope = (): Tensor => {
      const total = broadcastLike(labels, outputs[1]).sum(LAST);
      return outputs[1].mul(total).add(labels.mul(total.sub(1)));
    };
    const full = (): Tensor => logits.broadcastTo(shapeOf(outputs[1]));
    const byLabels = (): Tensor => {
      const first = dLoss.expandDims(-1).mul(logSoftmax(full()).neg());
      return upstream[1] ? first.sub(upstream[1]) : first;
    };
    return [
      () => unbroadcast(byLogits(dLoss, slope(), upstream[1], full), logits),
      () => unbroadcast(byLabels(), labels),
    ];
  },
  batch: ranked((inputs, { size, run }) => {
    const shape = call(
      "BroadcastArgs",
      inputs.map((x) => x.sizes()),
    );
    const outputs = run(inputs.map((x) => fold(x.aligned(2).broadcastTo(prepend(size, shape)))));
    return outputs.map((y) => unfold(y, size, shape.at(0)));
  }),
});

defineOp({
  name: "SparseSoftmaxCrossEntropyWithLogits",
  inputs: { features: "T", labels: "Tlabels" },
  outputs: { loss: "T", backprop: "T" },
  types: { T: FLOATS, Tlabels: INDICES },
  infer([logits, labels]) {
    const [rows, classes] = withRank(logits, 2, "the logits");
    if (classes === 0) throw invalid(`the logits ${formatShape([rows, 0])} have no classes.`);
    const batch = mergeShapes([rows], withRank(labels, 1, "the labels"), "the batch sizes")!;
    return [batch, [batch[0], classes]];
  },
  lower([logits, labels], lowering) {
    const [rows, classes] = logits.shape;
    const within = `${classes} classes`;
    const label = checkedIndices(lowering, labels, { input: 1, limit: classes, within });
    const { probabilities, logProbabilities } = softmaxParts(logits);
    const rowStart = positions({ shape: [rows], offset: 0, strides: [classes] });
    const picked = lookup(
      logProbabilities,
      map([rowStart, label], (start, i) => start.add(i)),
    );
    const operands = [probabilities, iota(logits.shape, 1), reshape(label, [rows, 1])];
    return [
      map([picked], (logP) => logP.neg()),
      map(operands, (p, column, i) => p.sub(column.eq(i).cast(p.dtype))),
    ];
  },
  gradient: (dLoss, { inputs, outputs, upstream }) => [
    () => byLogits(dLoss, outputs[1], upstream[1], () => inputs[0]),
  ],
  batch: folding(),
});

/** The cross entropy of `softmax(logits)` with the probabilities `labels`, along the last axis. */
export const softmaxCrossEntropyWithLogits = api(
  "softmaxCrossEntropyWithLogits",
  "labels, logits",
  (labels: TensorLike, logits: TensorLike): Tensor => {
    const [x, y] = toTensors([logits, labels]);
    if (x.rank === 2 && y.rank === 2) return call("SoftmaxCrossEntropyWithLogits", [x, y]);
    return y.mul(logSoftmax(x).neg()).sum({ axis: -1 });
  },
);

/** The cross entropy of `softmax(logits)` with one class index for each row of the last axis. */
export const sparseSoftmaxCrossEntropyWithLogits = api(
  "sparseSoftmaxCrossEntropyWithLogits",
  "labels, logits",
  (labels: TensorLike, logits: TensorLike): Tensor => {
    const op = "SparseSoftmaxCrossEntropyWithLogits";
    const [x, y] = [toTensor(logits), toIndices(labels)];
    if (x.rank !== null && x.rank > 2) {
      mergeShapes(x.shape.slice(0, -1), y.type.shape, "the shapes of the rows and of the labels");
    }
    if (x.rank === 2) return call(op, [x, y]);
    return call(op, [x.reshape([-1, x.dim(-1)]), y.reshape([-1])]).reshape(shapeOf(y));
  },
);
