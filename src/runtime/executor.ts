import type { Attrs } from "../abstract/attrs.js";
import { CPU } from "../abstract/device-scope.js";
import type { TypedArray } from "../abstract/dtype.js";
import type { EagerTensor } from "../abstract/eager-tensor.js";
import { Lru } from "../abstract/lru.js";
import { sizeOf } from "../abstract/shape.js";
import { Storage } from "../abstract/storage.js";
import type { TensorType } from "../abstract/tensor-type.js";
import { Declined, type Device } from "../kernel-ir/plan.js";
import type { Evaluate } from "../lowering/fold-constants.js";
import { optimize } from "../lowering/optimize.js";
import { makeSegment, partition, runsOnHost } from "../lowering/partition.js";
import { type Detour, place, type PlacedNode } from "../lowering/place.js";
import { isOn, passRevision } from "../lowering/switches.js";
import { during } from "../metrics/probes.js";
import { attrsKey, NO_ATTRS } from "../ops/core/attr.js";
import {
  inferOutputs,
  MAX_TRACKED_VALUES,
  staticMask,
  typeOfConstant,
} from "../ops/core/inference.js";
import type { Op } from "../ops/core/op.js";
import { calleeOf, checkArguments } from "../tracing/call.js";
import { type Loop, loopOf } from "../tracing/control/while-op.js";
import { constantOf, type Graph } from "../tracing/graph.js";
import { detour, detourForDTypes, detoursOf, withResultsOn } from "./detours.js";
import { type Engine, engineNamed } from "./engine.js";
import { FusedLoop } from "./fused-loop.js";
import { isRecording, notePlacement, recordingInto, takeDetour } from "./placement.js";
import { ProgramRunner } from "./program-runner.js";
import { SegmentRunner } from "./segment-runner.js";

/** For how many sets of attributes an eager op keeps its plans. */
const MAX_ATTRS_PER_OP = 64;

/** Runs an op's `run` rule, with a context current in which that can execute other ops. */
export type RunOnHost = (action: () => EagerTensor[]) => EagerTensor[];

/** Executes ops and graphs as plans on one device, and keeps what it compiled for them. */
export class Executor implements Engine {
  readonly name: string;
  #programs = new WeakMap<Graph, ProgramRunner>();
  #loops = new WeakMap<Graph, FusedLoop>();
  #revision = passRevision;
  /** The tests and bodies of loops. */
  readonly #turns = new WeakSet<Graph>();
  readonly #singleOps = new Map<Op, Lru<string | number, SegmentRunner>>();

  constructor(
    readonly device: Device,
    private readonly runOnHost: RunOnHost,
  ) {
    this.name = device.home?.name ?? CPU;
  }

  store(array: TypedArray, isSpare: boolean): Storage {
    if (!isSpare) return this.device.store(array);
    const storage = Storage.of(array);
    storage.home = this.device.home;
    return storage;
  }

  execute(op: Op, inputs: readonly EagerTensor[], attrs: Attrs): EagerTensor[] {
    const callee = calleeOf(op.name, attrs);
    if (callee) {
      checkArguments(
        callee,
        inputs.map(({ type }) => type),
      );
      return this.programOf(callee).run(inputs);
    }
    if (!runsOnHost(op, inputs)) return this.#compute(op, inputs, attrs);
    inferOutputs(op, staticTypes(op, inputs), attrs);
    const loop = loopOf(op.name, attrs);
    const fused = loop && this.fusedLoopOf(loop)?.tryToRun(inputs);
    return fused ?? this.runOnHost(() => op.run!(inputs, attrs) as EagerTensor[]);
  }

  #compute(op: Op, inputs: readonly EagerTensor[], attrs: Attrs): EagerTensor[] {
    let way = this.device.lacks.length > 0 ? this.detourOf(inputs, attrs) : undefined;
    try {
      if (way === undefined) {
        const outputs = this.singleOp(op, inputs, attrs).run(inputs);
        if (isRecording()) notePlacement(this.name, [{ op, inputs, attrs, outputs }]);
        return outputs;
      }
    } catch (error) {
      if (!(error instanceof Declined)) throw error;
      way = detour(CPU, error.reason, true);
    }
    return takeDetour(way, { op }, () => engineNamed(CPU).execute(op, inputs, attrs));
  }

  /** An attribute that is a dtype names that of a result. */
  protected detourOf(inputs: readonly EagerTensor[], attrs: Attrs): Detour | undefined {
    const dtypes = [...inputs.map(({ dtype }) => dtype), ...Object.values(attrs)];
    return detourForDTypes(this.device, dtypes);
  }

  readonly #evaluate: Evaluate = (node: PlacedNode, inputs) => {
    const { op, attrs, device, detour: way } = node;
    const engine = device === undefined ? this : engineNamed(device);
    if (way === undefined) return engine.execute(op, inputs, attrs);
    const first = calleeOf(op.name, attrs)!.nodes.find((member) => !constantOf(member))!;
    return takeDetour(way, first, () => engine.execute(op, inputs, attrs));
  };

  /** Sizes and other small constants are wanted on the host, so the CPU computes them. */
  readonly #fold: Evaluate = (node, inputs) => {
    const isSmall = inputs.every(({ type }) => sizeOf(type.shape) <= MAX_TRACKED_VALUES);
    return recordingInto(undefined, () =>
      this.#evaluate(isSmall ? { ...node, device: CPU } : node, inputs),
    );
  };

  fusedLoopOf({ cond, body }: Loop): FusedLoop | undefined {
    this.#turns.add(cond).add(body);
    if (this.name !== CPU || !isOn("fusion") || !isOn("loopFusion")) return undefined;
    this.#forgetOutdated();
    let loop = this.#loops.get(body);
    if (loop?.cond !== cond) {
      loop = during("lower", body.name, () => new FusedLoop(cond, body, this.device, this.#fold));
      this.#loops.set(body, loop);
    }
    return loop;
  }

  programOf(graph: Graph): ProgramRunner {
    this.#forgetOutdated();
    let runner = this.#programs.get(graph);
    if (runner === undefined) this.#programs.set(graph, (runner = this.#lower(graph)));
    return runner;
  }

  #lower(graph: Graph): ProgramRunner {
    return during("lower", graph.name, () => {
      const optimized = withResultsOn(this.device, optimize(graph, this.#fold));
      const placed = place(optimized, detoursOf(optimized, this.device, this.#turns.has(graph)));
      return new ProgramRunner(partition(placed), this.device, this.#evaluate, this.#fold);
    });
  }

  #forgetOutdated(): void {
    if (this.#revision === passRevision) return;
    this.#revision = passRevision;
    this.#programs = new WeakMap();
    this.#loops = new WeakMap();
  }

  /** An eager op is a segment of one node, so it runs the code that a traced one is fused from. */
  protected singleOp(op: Op, inputs: readonly EagerTensor[], attrs: Attrs): SegmentRunner {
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
export function staticTypes(op: Op, inputs: readonly EagerTensor[]): TensorType[] {
  const mask = op.staticInputs && staticMask(op, inputs.length);
  return inputs.map((input, i) => (mask?.[i] ? typeOfConstant(input, true) : input.type));
}
