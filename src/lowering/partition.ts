/** Splits a graph into segments, each of which becomes one plan, and the nodes between them. */
import { isDense } from "../abstract/dtype.js";
import type { EagerTensor } from "../abstract/eager-tensor.js";
import type { TensorType } from "../abstract/tensor-type.js";
import { staticMask } from "../ops/core/inference.js";
import type { Op } from "../ops/core/op.js";
import { calleeOf } from "../tracing/call.js";
import { constantOf, type Edge, effectOf, type GraphParts, type Node } from "../tracing/graph.js";
import { isOn } from "./switches.js";

/** Nodes that all lower to kernel IR, and whose shapes follow from the shapes of the inputs. */
export interface Segment {
  readonly nodes: readonly Node[];
  readonly inputs: readonly Edge[];
  readonly outputs: readonly Edge[];
  readonly constants: ReadonlyMap<Edge, EagerTensor>;
  /** The edges whose elements must be known to make the plan. Inputs among them key it. */
  readonly staticEdges: ReadonlySet<Edge>;
}

/** A segment, or one node that is executed as eager code would execute it. */
export type Stage = Segment | Node;

export interface Program {
  readonly parameters: readonly Edge[];
  readonly constants: ReadonlyMap<Edge, EagerTensor>;
  readonly stages: readonly Stage[];
  readonly results: readonly Edge[];
}

export function isSegment(stage: Stage): stage is Segment {
  return "nodes" in stage;
}

/** Whether the op's `run` computes it, rather than a plan. */
export function runsOnHost(op: Op, inputs: readonly { type: TensorType }[]): boolean {
  if (op.run === undefined) return false;
  return op.lower === undefined || inputs.some(({ type }) => !isDense(type.dtype));
}

function staticInputsOf({ op, inputs }: Node): Edge[] {
  if (op.staticInputs === undefined) return [];
  const mask = staticMask(op, inputs.length);
  return inputs.filter((_, i) => mask[i]);
}

export function makeSegment(
  nodes: readonly Node[],
  constants: ReadonlyMap<Edge, EagerTensor>,
  isReadLater: (edge: Edge) => boolean,
): Segment {
  const produced = new Set(nodes.flatMap((node) => node.outputs));
  const read = new Set(nodes.flatMap((node) => node.inputs));
  const staticEdges = new Set<Edge>();
  for (const node of nodes.toReversed()) {
    const feedsStatic = !node.op.readsShapesOnly && node.outputs.some((x) => staticEdges.has(x));
    for (const input of feedsStatic ? node.inputs : staticInputsOf(node)) staticEdges.add(input);
  }
  return {
    nodes,
    inputs: [...read].filter((edge) => !produced.has(edge) && !constants.has(edge)),
    outputs: [...produced].filter(isReadLater),
    constants,
    staticEdges,
  };
}

/** Groups the nodes: an array for each segment, between the nodes that cannot join one. */
function group(nodes: readonly Node[], constants: Iterable<Edge>): (Node | Node[])[] {
  const groups: (Node | Node[])[] = [];
  /** The edges that constants and shapes alone decide. */
  const settled = new Set(constants);
  let open = { nodes: [] as Node[], outputs: new Set<Edge>(), writes: false };
  const close = (): void => {
    if (open.nodes.length > 0) groups.push(open.nodes);
    open = { nodes: [], outputs: new Set(), writes: false };
  };
  for (const node of nodes) {
    const effect = effectOf(node);
    const { op, attrs, inputs, device } = node;
    const isLowered = device === undefined && !runsOnHost(op, inputs) && !calleeOf(op.name, attrs);
    if (isLowered && staticInputsOf(node).every((x) => settled.has(x))) {
      const isSettled =
        node.op.readsShapesOnly || (effect === "none" && node.inputs.every((x) => settled.has(x)));
      for (const output of node.outputs) {
        open.outputs.add(output);
        if (isSettled) settled.add(output);
      }
      open.nodes.push(node);
      open.writes ||= effect === "writes";
      // With a plan of its own, an op stores its results, and shares no band with another.
      if (!isOn("fusion")) close();
    } else {
      // A node that neither sees nor disturbs the open segment goes ahead of it, and leaves it whole.
      const isApart =
        effect === "none" && !open.writes && !node.inputs.some((x) => open.outputs.has(x));
      if (!isApart) close();
      groups.push(node);
    }
  }
  close();
  return groups;
}

export function partition({ parameters, nodes, results }: GraphParts): Program {
  const constants = new Map<Edge, EagerTensor>();
  for (const node of nodes) {
    const value = constantOf(node);
    if (value) constants.set(node.outputs[0], value);
  }
  const groups = group(
    nodes.filter((node) => !constantOf(node)),
    constants.keys(),
  );
  const readLater = new Set(results);
  const stages = groups.toReversed().map((members) => {
    const stage = Array.isArray(members)
      ? makeSegment(members, constants, (x) => readLater.has(x))
      : members;
    for (const input of stage.inputs) readLater.add(input);
    return stage;
  });
  return { parameters, constants, stages: stages.reverse(), results };
}
