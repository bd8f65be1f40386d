import type { Attrs } from "../abstract/attrs.js";
import type { EagerTensor } from "../abstract/eager-tensor.js";
import { Lru } from "../abstract/lru.js";
import type { TensorType } from "../abstract/tensor-type.js";
import type { Device } from "../kernel-ir/plan.js";
import type { Evaluate } from "../lowering/fold-constants.js";
import { optimize } from "../lowering/optimize.js";
import { makeSegment, partition, runsOnHost } from "../lowering/partition.js";
import { attrsKey, NO_ATTRS } from "../ops/core/attr.js";
import { inferOutputs, staticMask, typeOfConstant } from "../ops/core/inference.js";
import type { Op } from "../ops/core/op.js";
import { calleeOf, checkArguments } from "../tracing/call.js";
import { type Loop, loopOf } from "../tracing/control/while-op.js";
import type { Graph } from "../tracing/graph.js";
import { FusedLoop } from "./fused-loop.js";
import { ProgramRunner } from "./program-runner.js";
import { SegmentRunner } from "./segment-runner.js";

/** For how many sets of attributes an eager op keeps its plans. */
const MAX_ATTRS_PER_OP = 64;

/** Runs an op's `run` rule, with a context current in which that can execute other ops. */
export type RunOnHost = (action: () => EagerTensor[]) => EagerTensor[];

/** Executes ops and graphs on one device, and keeps what it compiled for them. */
export class Executor {
  readonly #programs = new WeakMap<Graph, ProgramRunner>();
  readonly #loops = new WeakMap<Graph, FusedLoop>();
  readonly #singleOps = new Map<Op, Lru<string | number, SegmentRunner>>();
  readonly #evaluate: Evaluate = ({ op, attrs }, inputs) => this.execute(op, inputs, attrs);

  constructor(
    readonly device: Device,
    private readonly runOnHost: RunOnHost,
  ) {}

  /** Borrows the inputs, and gives new handles. `attrs` must be complete. */
  execute(op: Op, inputs: readonly EagerTensor[], attrs: Attrs): EagerTensor[] {
    const callee = calleeOf(op.name, attrs);
    if (callee) {
      checkArguments(
        callee,
        inputs.map(({ type }) => type),
      );
      return this.#programOf(callee).run(inputs);
    }
    if (!runsOnHost(op, inputs)) return this.#singleOp(op, inputs, attrs).run(inputs);
    inferOutputs(op, staticTypes(op, inputs), attrs);
    const loop = loopOf(op.name, attrs);
    const fused = loop && this.#fusedLoopOf(loop).tryToRun(inputs);
    return fused ?? this.runOnHost(() => op.run!(inputs, attrs) as EagerTensor[]);
  }

  #fusedLoopOf({ cond, body }: Loop): FusedLoop {
    let loop = this.#loops.get(body);
    if (loop?.cond !== cond) {
      this.#loops.set(body, (loop = new FusedLoop(cond, body, this.device, this.#evaluate)));
    }
    return loop;
  }

  #programOf(graph: Graph): ProgramRunner {
    let runner = this.#programs.get(graph);
    if (runner === undefined) {
      const program = partition(optimize(graph, this.#evaluate));
      this.#programs.set(graph, (runner = new ProgramRunner(program, this.device, this.#evaluate)));
    }
    return runner;
  }

  /** An eager op is a segment of one node, so it runs the code that a traced one is fused from. */
  #singleOp(op: Op, inputs: readonly EagerTensor[], attrs: Attrs): SegmentRunner {
    let runners = this.#singleOps.get(op);
    if (runners === undefined) this.#singleOps.set(op, (runners = new Lru(MAX_ATTRS_PER_OP)));
    const key = attrs === NO_ATTRS ? inputs.length : attrsKey(attrs) + inputs.length;
    const cached = runners.get(key);
    if (cached) return cached;
    const edges = inputs.map(({ dtype }) => ({ type: { dtype, shape: null } }));
    const types = inferOutputs(op, staticTypes(op, inputs), attrs);
    const node = { op, attrs, inputs: edges, outputs: types.map((type) => ({ type })) };
    const segment = makeSegment([node], new Map(), () => true);
    return runners.set(key, new SegmentRunner(segment, this.device));
  }
}

/** The types of the inputs, with the elements of the static ones. */
function staticTypes(op: Op, inputs: readonly EagerTensor[]): TensorType[] {
  const mask = op.staticInputs && staticMask(op, inputs.length);
  return inputs.map((input, i) => (mask?.[i] ? typeOfConstant(input, true) : input.type));
}
