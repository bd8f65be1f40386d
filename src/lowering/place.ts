/** Moves the nodes that belong on another device into calls of their own, as few as it can. */
import { callNode } from "../tracing/call.js";
import {
  constantOf,
  type Edge,
  effectOf,
  Graph,
  type GraphParts,
  type Node,
} from "../tracing/graph.js";
import { withoutUserPasses } from "./pass-runner.js";

/** Where a node runs, if not on the device of its graph. */
export interface Detour {
  readonly device: string;
  readonly reason: string;
  /** Whether the graph's device could not compute it, which the user may want to hear of. */
  readonly isForced: boolean;
}

export interface PlacedNode extends Node {
  readonly detour?: Detour;
}

/** Nodes that run one after another on one device. */
interface Phase {
  readonly detour: Detour | undefined;
  readonly nodes: Node[];
}

/** `detourOf` sees each node but the constants once, in order. Equal detours must be identical. */
export function place(graph: GraphParts, detourOf: (node: Node) => Detour | undefined): GraphParts {
  const constants = new Map(graph.nodes.filter(constantOf).map((node) => [node.outputs[0], node]));
  const computed = graph.nodes.filter((node) => !constantOf(node));
  const readLater = new Set(graph.results);
  const stages = phasesOf(computed, detourOf)
    .reverse()
    .map(({ detour, nodes }): PlacedNode[] => {
      const placed = detour
        ? [{ ...outline(graph.name, nodes, constants, readLater), device: detour.device, detour }]
        : nodes.map((node) => ({ ...node, device: undefined }));
      for (const { inputs } of placed) for (const input of inputs) readLater.add(input);
      return placed;
    });
  return { ...graph, nodes: [...constants.values(), ...stages.reverse().flat()] };
}

/** Each node joins the earliest phase on its device that it can, and none passes a write. */
function phasesOf(nodes: readonly Node[], detourOf: (node: Node) => Detour | undefined): Phase[] {
  const phases: Phase[] = [];
  const madeIn = new Map<Edge, number>();
  let lastWrite = 0;
  for (const node of nodes) {
    const detour = detourOf(node);
    const writes = effectOf(node) === "writes";
    let index = node.inputs.reduce(
      (earliest, input) => Math.max(earliest, madeIn.get(input) ?? 0),
      writes ? Math.max(phases.length - 1, 0) : lastWrite,
    );
    while (index < phases.length && phases[index].detour !== detour) index++;
    (phases[index] ??= { detour, nodes: [] }).nodes.push(node);
    for (const output of node.outputs) madeIn.set(output, index);
    if (writes) lastWrite = index;
  }
  return phases;
}

/** A call that stands for `members`. It has copies of the constants that they read. */
function outline(
  name: string,
  members: readonly Node[],
  constants: ReadonlyMap<Edge, Node>,
  readLater: ReadonlySet<Edge>,
): Node {
  const produced = new Set(members.flatMap(({ outputs }) => outputs));
  const read = [...new Set(members.flatMap(({ inputs }) => inputs))];
  const inputs = read.filter((edge) => !produced.has(edge) && !constants.has(edge));
  const outputs = [...produced].filter((edge) => readLater.has(edge));
  const body = [...read.flatMap((edge) => constants.get(edge) ?? []), ...members];

  const parameters = inputs.map(({ type }, i) => ({ name: `arg${i}`, type }));
  const renamed = new Map<Edge, Edge>(inputs.map((edge, i) => [edge, parameters[i]]));
  const nodes = body.map((node) => ({
    ...node,
    inputs: node.inputs.map((x) => renamed.get(x) ?? x),
  }));
  // The other device lowers it in turn, but these nodes have been through the passes.
  const callee = withoutUserPasses(new Graph({ name, parameters, nodes, results: outputs }));
  return { ...callNode(callee, inputs), outputs };
}
