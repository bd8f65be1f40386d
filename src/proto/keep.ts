/**
 * TensorFlow runs a pure node that is only the source of a control edge, and fails if it fails.
 * A graph has no control edges, so there an effect that reads the node's outputs stands for them.
 */
import { defineOp, findOp } from "../ops/core/op.js";
import { type Edge, effectOf, IDENTITIES, type Node } from "../tracing/graph.js";

export const KEEP = "_Keep";

defineOp({
  name: KEEP,
  inputs: { input: "list(T)" },
  outputs: {},
  effect: "writes",
  infer: () => [],
  run: () => [],
});

const CANNOT_FAIL = new Set(["Const", ...IDENTITIES, "ReadVariableOp"]);

/** The nodes that `results` and the effects need, and those of `required` that could fail. */
export function keepRunning(
  nodes: readonly Node[],
  results: readonly Edge[],
  required: ReadonlySet<Node>,
): Node[] {
  const needed = new Set(results);
  const kept: Node[] = [];
  for (const node of nodes.toReversed()) {
    const { op, inputs, outputs } = node;
    if (effectOf(node) !== "writes" && !outputs.some((output) => needed.has(output))) {
      if (!required.has(node) || outputs.length === 0 || CANNOT_FAIL.has(op.name)) continue;
      kept.push({ op: findOp(KEEP), inputs: outputs, attrs: {}, outputs: [] });
    }
    for (const input of inputs) needed.add(input);
    kept.push(node);
  }
  return kept.reverse();
}
