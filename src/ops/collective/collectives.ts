/**
 * Ops through which replicas meet. A `ParallelDevice` gives them their meaning; the rules here are
 * those of a replica that is alone. They read other replicas, so nothing folds or merges them.
 *
 * Each also takes tensors `beside` it, which only place it: in a gradient, all the other inputs may
 * be plain tensors, and the forward result then leads back to the replicas.
 */
import { DENSE, isFloat, NUMBERS } from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import type { Tensor } from "../../abstract/tensor.js";
import { range, zerosLike } from "../array/index.js";
import { attr } from "../core/attr.js";
import { call, type TensorLike, toSizes, toTensor } from "../core/call.js";
import { fromValues } from "../core/from-values.js";
import { defineOp } from "../core/op.js";
import { where } from "../elementwise/index.js";

export const ALL_REDUCE = "_AllReduce";
export const ALL_GATHER = "_AllGather";
export const BROADCAST = "_BroadcastFrom";
export const REPLICA_ID = "_ReplicaId";

export const COLLECTIVES: readonly string[] = [ALL_REDUCE, ALL_GATHER, BROADCAST, REPLICA_ID];

const REDUCTIONS = ["sum", "mean", "max"] as const;

export type Reduction = (typeof REDUCTIONS)[number];

const sumBeside = (x: Tensor, y: Tensor): Tensor => call(ALL_REDUCE, [x, y]);

defineOp({
  name: ALL_REDUCE,
  inputs: { input: "T", beside: "list(Tbeside)" },
  outputs: { output: "T" },
  types: { T: NUMBERS },
  attrs: { reduction: attr.oneOf(REDUCTIONS, "sum") },
  effect: "reads",
  infer([{ dtype, shape }], { reduction }) {
    if (reduction !== "mean" || isFloat(dtype)) return [shape];
    throw invalid(`a mean takes floats, not ${dtype}. Use cast().`);
  },
  run: ([x]) => [x.alias()],
  gradient: (dy, { inputs: [x], outputs: [y], attrs: { reduction } }) => [
    () => {
      if (reduction !== "max") return call(ALL_REDUCE, [dy, y], { reduction });
      // Replicas that tie share the gradient, as the elements of max() do.
      const wins = x.equal(y).cast(x.dtype);
      return sumBeside(dy, y).mul(wins).div(sumBeside(wins, y));
    },
  ],
});

defineOp({
  name: ALL_GATHER,
  inputs: { input: "T", beside: "list(Tbeside)" },
  outputs: { output: "T" },
  types: { T: DENSE },
  effect: "reads",
  infer([{ shape }]) {
    if (shape?.length !== 0) return [shape && [null, ...shape.slice(1)]];
    throw invalid("it joins along the first axis, which a scalar lacks. Use reshape([1]).");
  },
  run: ([x]) => [x.alias()],
  gradient: (dy, { inputs: [x], outputs: [y] }) => [
    () => {
      const rows = x.dim(0);
      const starts = call(ALL_GATHER, [toSizes([rows]), y]).cumsum({ exclusive: true });
      const start = starts.gather(call(REPLICA_ID, [y]));
      return sumBeside(dy, y).gather(range(0, rows, { dtype: "int32" }).add(start));
    },
  ],
});

defineOp({
  name: BROADCAST,
  inputs: { input: "T" },
  outputs: { output: "T" },
  types: { T: DENSE },
  attrs: { source: attr.int() },
  effect: "reads",
  infer: ([{ shape }]) => [shape],
  run: ([x], { source }) => (checkSource(source, 1), [x.alias()]),
  gradient: (dy, { outputs: [y], attrs: { source } }) => [
    () => where(call(REPLICA_ID, [y]).equal(source), sumBeside(dy, y), zerosLike(dy)),
  ],
});

defineOp({
  name: REPLICA_ID,
  inputs: { beside: "list(Tbeside)" },
  outputs: { id: "int32" },
  effect: "reads",
  infer: () => [[]],
  run: () => [fromValues(0, "int32")],
});

export function checkSource(source: number, replicas: number): void {
  if (source >= 0 && source < replicas) return;
  throw invalid(`the source must be a replica from 0 to ${replicas - 1}, not ${source}.`);
}

/** Gives every replica the sum, the mean or the maximum of `x` over all of them. */
export const allReduce = api(
  "allReduce",
  "x, { reduction }",
  (x: TensorLike, { reduction = "sum" }: { reduction?: Reduction } = {}): Tensor =>
    call(ALL_REDUCE, [toTensor(x)], { reduction }),
);

/** Gives every replica the `x` of all of them, joined along the first axis. */
export const allGather = api("allGather", "x", (x: TensorLike): Tensor =>
  call(ALL_GATHER, [toTensor(x)]),
);

/** Gives every replica the `x` of the replica `source`. */
export const broadcastFrom = api(
  "broadcastFrom",
  "x, source",
  (x: TensorLike, source: number): Tensor => call(BROADCAST, [toTensor(x)], { source }),
);

/** The number of each replica, from 0, as an int32 scalar. */
export const replicaId = api("replicaId", "", (): Tensor => call(REPLICA_ID, []));
