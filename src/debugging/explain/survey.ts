/** Walks the programs that a call would run, with types in the place of tensors. */
import {
  formatType,
  sameType,
  type TensorType,
  withoutValues,
} from "../../abstract/tensor-type.js";
import { runsOnHost } from "../../lowering/partition.js";
import type { PlacedNode } from "../../lowering/place.js";
import { type Engine, engineNamed } from "../../runtime/engine.js";
import { Executor } from "../../runtime/executor.js";
import { SegmentRunner } from "../../runtime/segment-runner.js";
import { calleeOf, reinfer } from "../../tracing/call.js";
import { loopOf } from "../../tracing/control/while-op.js";
import { constantOf, type Edge, type Graph, graphsOf, type Node } from "../../tracing/graph.js";
import type { KernelReport, PlacedOp, PlanReport } from "../../tracing/report.js";
import { bytesOf, bytesOutsideWorkspace, describeBuffers } from "./memory.js";
import {
  describeKernel,
  lower,
  type Lowered,
  outputTypes,
  sourceOf,
  type Types,
} from "./segment.js";

/** Where the walk is. */
interface Site {
  readonly engine: Engine;
  readonly path: readonly string[];
  /** Why the ops here have left the device of the call. */
  readonly reason: string | undefined;
  /** The memory that the graphs around this one hold meanwhile. */
  readonly heldBytes: number;
}

interface Visit extends Site {
  readonly graph: Graph;
  readonly types: readonly TensorType[];
}

export class Survey {
  readonly placement: PlacedOp[] = [];
  readonly kernels: KernelReport[] = [];
  readonly plans: PlanReport[] = [];
  peakBytes = 0;
  /** Graphs may nest deeper than the call stack. */
  readonly #queue: Visit[] = [];
  readonly #seen = new Map<Graph, Set<string>>();

  constructor(private readonly withCode: boolean) {}

  add(graph: Graph, types: Types, engine: Engine): void {
    const heldBytes = total(types);
    this.#enqueue({ graph, types, engine, path: [graph.name], reason: undefined, heldBytes });
    for (const visit of this.#queue) {
      if (visit.engine instanceof Executor) this.#walkProgram(visit, visit.engine);
      else this.#walkForeign(visit);
    }
  }

  #enqueue(visit: Visit): void {
    const { graph, engine, types } = visit;
    const key = `${engine.name} ${types.map(formatType).join()}`;
    const seen = this.#seen.get(graph) ?? new Set();
    if (!seen.has(key)) this.#queue.push(visit);
    this.#seen.set(graph, seen.add(key));
  }

  /** TensorFlow's devices and the user's take a graph as it is, and make no plans. */
  #walkForeign(visit: Visit): void {
    for (const node of visit.graph.nodes.filter((each) => !constantOf(each))) {
      const engine = node.device === undefined ? visit.engine : engineNamed(node.device);
      this.#place([node], { ...visit, engine }, undefined);
      for (const graph of graphsOf(node)) {
        this.#enqueue({ ...visit, engine, graph, types: graph.parameterTypes });
      }
    }
  }

  #walkProgram(visit: Visit, executor: Executor): void {
    const { graph } = visit;
    const types = new Map<Edge, TensorType>(graph.parameters.map((x, i) => [x, visit.types[i]]));
    const typeOf = (edge: Edge): TensorType => types.get(edge) ?? edge.type;
    /** By slot, the bytes of what earlier stages gave and later ones need. */
    const waiting = new Map<number, number>();
    let waitingBytes = 0;
    for (const { work, outputs, dying } of executor.programOf(graph).instructions) {
      const site = { ...visit, heldBytes: visit.heldBytes + waitingBytes };
      const stage = work instanceof SegmentRunner ? work.segment : work;
      const inputs = stage.inputs.map(typeOf);
      const results =
        work instanceof SegmentRunner
          ? this.#addSegment(work, inputs, site, executor)
          : this.#addNode(work, inputs, site, executor);
      stage.outputs.forEach((edge, i) => {
        types.set(edge, results[i]);
        waiting.set(outputs[i], results[i].dtype === "resource" ? 0 : bytesOf(results[i]));
        waitingBytes += waiting.get(outputs[i])!;
      });
      this.peakBytes = Math.max(this.peakBytes, visit.heldBytes + waitingBytes);
      for (const slot of dying) {
        waitingBytes -= waiting.get(slot) ?? 0;
        waiting.delete(slot);
      }
    }
  }

  /** Gives the types of its outputs. */
  #addNode(node: PlacedNode, inputs: Types, site: Site, executor: Executor): Types {
    const { op, attrs, detour } = node;
    const outputs = reinfer(node, inputs);
    const [callee, loop] = [calleeOf(op.name, attrs), loopOf(op.name, attrs)];
    if (detour) {
      const [engine, { reason }] = [engineNamed(detour.device), detour];
      this.#enqueue({ ...site, engine, reason, graph: callee!, types: inputs });
      return outputs;
    }
    this.#place([node], site, undefined);
    const within = ({ name }: Graph): Site => ({ ...site, path: [...site.path, name] });
    const turn = loop && executor.fusedLoopOf(loop)?.turn;
    if (turn) {
      const carried = turn.places.map((place) => inputs[place]);
      if (this.#addTurn(turn.runner, carried, within(loop.body), executor)) return outputs;
    }
    for (const graph of callee || runsOnHost(op, node.inputs) ? graphsOf(node) : []) {
      // What a loop gives holds for each of its turns.
      const types = loop ? outputs : inputs.slice(inputs.length - graph.parameters.length);
      this.#enqueue({ ...within(graph), graph, types });
    }
    return outputs;
  }

  /** False unless the turn is known to keep its shapes. The host runs other loops turn by turn. */
  #addTurn(runner: SegmentRunner, given: Types, site: Site, executor: Executor): boolean {
    const lowered = lower(runner, given.map(withoutValues), executor.device, this.withCode);
    const { inputs, plan } = lowered;
    const carried = outputTypes(runner.segment, inputs).slice(0, -1);
    if (!plan || !carried.every((type, i) => sameType(type, inputs[i]))) return false;
    this.#addPlan(runner, lowered, site, true);
    return true;
  }

  /** Gives the types of its outputs. */
  #addSegment(runner: SegmentRunner, given: Types, site: Site, executor: Executor): Types {
    const lowered = lower(runner, given, executor.device, this.withCode);
    this.#addPlan(runner, lowered, site, false);
    return outputTypes(runner.segment, lowered.inputs);
  }

  #addPlan({ segment }: SegmentRunner, lowered: Lowered, site: Site, repeats: boolean): void {
    const { inputs, plan, outline, problem } = lowered;
    const index = this.plans.length;
    const buffers = plan ? describeBuffers(plan, outline, inputs, this.kernels.length) : [];
    const workspaceBytes = outline?.workspaceBytes ?? 0;
    const peakBytes = workspaceBytes + bytesOutsideWorkspace(buffers);
    this.#place(segment.nodes, site, index);
    for (const kernel of outline?.kernels ?? []) {
      this.kernels.push(describeKernel(kernel, segment.nodes, index));
    }
    this.plans.push({
      path: site.path,
      device: site.engine.name,
      repeats,
      inputs: inputs.map((type) => formatType(type.contents?.[0] ?? type)),
      problem,
      buffers,
      workspaceBytes,
      peakBytes,
    });
    // The inputs are among what is held, unless only the latest run has told their sizes.
    const inputBytes = bytesOutsideWorkspace(buffers.filter(({ kind }) => kind === "input"));
    this.peakBytes = Math.max(this.peakBytes, peakBytes + Math.max(0, site.heldBytes - inputBytes));
  }

  #place(nodes: readonly Node[], { engine, reason }: Site, plan: number | undefined): void {
    for (const node of nodes) {
      if (node.op.name.startsWith("_")) continue;
      this.placement.push({ ...sourceOf(node), device: engine.name, reason, plan });
    }
  }
}

function total(types: Types): number {
  return types.reduce((sum, type) => sum + bytesOf(type), 0);
}
