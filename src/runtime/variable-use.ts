/** Which variables an op may write. */
import type { Attrs } from "../abstract/attrs.js";
import type { Cell, EagerTensor } from "../abstract/eager-tensor.js";
import type { Op } from "../ops/core/op.js";
import { calleeOf } from "../tracing/call.js";
import { type Edge, effectOf, type Graph, type Node } from "../tracing/graph.js";

const written = new WeakMap<Graph, readonly boolean[]>();

/** A node that hands a variable on counts as writing it, since what gets it may. */
function mayWrite(node: Pick<Node, "op" | "attrs" | "outputs">, index: number): boolean {
  if (node.outputs.some(({ type }) => type.dtype === "resource")) return true;
  const callee = calleeOf(node.op.name, node.attrs);
  return callee ? writtenBy(callee)[index] : effectOf(node) === "writes";
}

function writtenBy(graph: Graph): readonly boolean[] {
  if (!written.has(graph)) {
    const nodes = graph.effect === "writes" ? graph.nodes : [];
    const edges = new Set<Edge>(
      nodes.flatMap((node) =>
        node.inputs.filter(({ type }, i) => type.dtype === "resource" && mayWrite(node, i)),
      ),
    );
    written.set(
      graph,
      graph.parameters.map((parameter) => edges.has(parameter)),
    );
  }
  return written.get(graph)!;
}

/** The variables among the inputs, and whether the op may write each. */
export function variablesOf(
  op: Op,
  inputs: readonly EagerTensor[],
  attrs: Attrs,
): Map<Cell, boolean> {
  const uses = new Map<Cell, boolean>();
  inputs.forEach((input, i) => {
    if (input.dtype !== "resource") return;
    const cell = input.payload as Cell;
    uses.set(cell, uses.get(cell) || mayWrite({ op, attrs, outputs: [] }, i));
  });
  return uses;
}
