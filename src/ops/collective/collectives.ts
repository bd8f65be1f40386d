/**
 * Ops through which replicas meet. A `ParallelDevice` gives them their meaning among its components,
 * and `Peers` among processes. They read other replicas, so nothing folds or merges them.
 *
 * Each also takes tensors `beside` it, which only place it: in a gradient, all the other inputs may
 * be plain tensors, and the forward result then leads back to the replicas.
 */
import type { Attrs } from "../../abstract/attrs.js";
import { DENSE, isFloat, NUMBERS } from "../../abstract/dtype.js";
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import type { Task } from "../../abstract/task.js";
import type { Tensor } from "../../abstract/tensor.js";
import { range, zerosLike } from "../array/index.js";
import { attr } from "../core/attr.js";
import { call, type TensorLike, toSizes, toTensor } from "../core/call.js";
import { fromValues } from "../core/from-values.js";
import { defineOp, type Op } from "../core/op.js";
import { where } from "../elementwise/index.js";

export const ALL_REDUCE = "_AllReduce";
export const ALL_GATHER = "_AllGather";
export const BROADCAST = "_BroadcastFrom";
export const REPLICA_ID = "_ReplicaId";

export const COLLECTIVES: readonly string[] = [ALL_REDUCE, ALL_GATHER, BROADCAST, REPLICA_ID];

const REDUCTIONS = ["sum", "mean", "max"] as const;

export type Reduction = (typeof REDUCTIONS)[number];

/** What replicas do together. Gathering joins their tensors along the first axis. */
export type Collective =
  | { readonly kind: "reduce"; readonly reduction: Reduction }
  | { readonly kind: "gather" }
  | { readonly kind: "broadcast"; readonly source: number };

/** The processes that run this same program, as replicas. */
export interface Peers {
  run(name: string, inputs: readonly EagerTensor[], attrs: Attrs): EagerTensor[];
  /** The same for an asynchronous call. */
  start(op: Op, inputs: readonly EagerTensor[], attrs: Attrs): Task<EagerTensor[]>;
}

/** As `cluster`: the replicas of a parallel device, or else those of the latest cluster joined. */
export const NEAREST = -1;

const joined: Peers[] = [];

/** Gives the `cluster` of the ops that are meant for them alone. */
export function addPeers(peers: Peers): number {
  return joined.push(peers) - 1;
}

/** Those with whom an op meets, unless a parallel device takes it first. */
export function peersFor(name: string, { cluster }: Attrs): Peers | undefined {
  return joined.length > 0 && COLLECTIVES.includes(name) ? joined.at(cluster as number) : undefined;
}

export function describeCollective(name: string, attrs: Attrs, replicas: number): Collective {
  if (name === ALL_REDUCE) return { kind: "reduce", reduction: attrs.reduction as Reduction };
  if (name === ALL_GATHER) return { kind: "gather" };
  const source = attrs.source as number;
  if (source >= 0 && source < replicas) return { kind: "broadcast", source };
  throw invalid(`the source must be a replica from 0 to ${replicas - 1}, not ${source}.`);
}

/** The `run` rule of each. A replica that is alone gets its own tensor back. */
function meeting(name: string): (inputs: readonly EagerTensor[], attrs: Attrs) => Tensor[] {
  return (inputs, attrs) => {
    const peers = peersFor(name, attrs);
    if (peers) return peers.run(name, inputs, attrs);
    if (name === REPLICA_ID) return [fromValues(0, "int32")];
    describeCollective(name, attrs, 1);
    return [inputs[0].alias()];
  };
}

const cluster = attr.int(NEAREST);

function sumBeside(x: Tensor, y: Tensor, { cluster }: Attrs): Tensor {
  return call(ALL_REDUCE, [x, y], { cluster });
}

function idBeside(y: Tensor, { cluster }: Attrs): Tensor {
  return call(REPLICA_ID, [y], { cluster });
}

defineOp({
  name: ALL_REDUCE,
  inputs: { input: "T", beside: "list(Tbeside)" },
  outputs: { output: "T" },
  types: { T: NUMBERS },
  attrs: { reduction: attr.oneOf(REDUCTIONS, "sum"), cluster },
  effect: "reads",
  infer([{ dtype, shape }], { reduction }) {
    if (reduction !== "mean" || isFloat(dtype)) return [shape];
    throw invalid(`a mean takes floats, not ${dtype}. Use cast().`);
  },
  run: meeting(ALL_REDUCE),
  gradient: (dy, { inputs: [x], outputs: [y], attrs }) => [
    () => {
      if (attrs.reduction !== "max") return call(ALL_REDUCE, [dy, y], attrs);
      // Replicas that tie share the gradient, as the elements of max() do.
      const wins = x.equal(y).cast(x.dtype);
      return sumBeside(dy, y, attrs)
        .mul(wins)
        .div(sumBeside(wins, y, attrs));
    },
  ],
});

defineOp({
  name: ALL_GATHER,
  inputs: { input: "T", beside: "list(Tbeside)" },
  outputs: { output: "T" },
  types: { T: DENSE },
  attrs: { cluster },
  effect: "reads",
  infer([{ shape }]) {
    if (shape?.length !== 0) return [shape && [null, ...shape.slice(1)]];
    throw invalid("it joins along the first axis, which a scalar lacks. Use reshape([1]).");
  },
  run: meeting(ALL_GATHER),
  gradient: (dy, { inputs: [x], outputs: [y], attrs }) => [
    () => {
      const rows = x.dim(0);
      const starts = call(ALL_GATHER, [toSizes([rows]), y], attrs).cumsum({ exclusive: true });
      const start = starts.gather(idBeside(y, attrs));
      return sumBeside(dy, y, attrs).gather(range(0, rows, { dtype: "int32" }).add(start));
    },
  ],
});

defineOp({
  name: BROADCAST,
  inputs: { input: "T" },
  outputs: { output: "T" },
  types: { T: DENSE },
  attrs: { source: attr.int(), cluster },
  effect: "reads",
  infer: ([{ shape }]) => [shape],
  run: meeting(BROADCAST),
  gradient: (dy, { outputs: [y], attrs }) => [
    () => where(idBeside(y, attrs).equal(attrs.source), sumBeside(dy, y, attrs), zerosLike(dy)),
  ],
});

defineOp({
  name: REPLICA_ID,
  inputs: { beside: "list(Tbeside)" },
  outputs: { id: "int32" },
  attrs: { cluster },
  effect: "reads",
  infer: () => [[]],
  run: meeting(REPLICA_ID),
});

export interface Collectives {
  /** Gives every replica the sum, the mean or the maximum of `x` over all of them. */
  allReduce(x: TensorLike, options?: { reduction?: Reduction }): Tensor;
  /** Gives every replica the `x` of all of them, joined along the first axis. */
  allGather(x: TensorLike): Tensor;
  /** Gives every replica the `x` of the replica `source`. */
  broadcastFrom(x: TensorLike, source: number): Tensor;
}

export function collectivesOf(cluster: number): Collectives {
  return {
    allReduce: api(
      "allReduce",
      "x, { reduction }",
      (x: TensorLike, { reduction = "sum" }: { reduction?: Reduction } = {}): Tensor =>
        call(ALL_REDUCE, [toTensor(x)], { reduction, cluster }),
    ),
    allGather: api("allGather", "x", (x: TensorLike): Tensor =>
      call(ALL_GATHER, [toTensor(x)], { cluster }),
    ),
    broadcastFrom: api("broadcastFrom", "x, source", (x: TensorLike, source: number): Tensor =>
      call(BROADCAST, [toTensor(x)], { source, cluster }),
    ),
  };
}

const nearest = collectivesOf(NEAREST);

/** Gives every replica the sum, the mean or the maximum of `x` over all of them. */
export const allReduce = nearest.allReduce;

/** Gives every replica the `x` of all of them, joined along the first axis. */
export const allGather = nearest.allGather;

/** Gives every replica the `x` of the replica `source`. */
export const broadcastFrom = nearest.broadcastFrom;

/** The number of each replica, from 0, as an int32 scalar. */
export const replicaId = api("replicaId", "", (): Tensor => call(REPLICA_ID, []));
