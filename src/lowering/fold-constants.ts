import type { EagerTensor } from "../abstract/eager-tensor.js";
import { TraceFnError } from "../abstract/errors.js";
import { sizeOf } from "../abstract/shape.js";
import { inferOutputs, MAX_TRACKED_VALUES, typeOfConstant } from "../ops/core/inference.js";
import { constantNode, constantOf, type Edge, effectOf, type Node } from "../tracing/graph.js";
import { keep, type Pass, rewriteNodes } from "./rewrite.js";

/** Runs one node eagerly. Folding with the very kernels that eager code uses changes no value. */
export type Evaluate = (node: Node, inputs: readonly EagerTensor[]) => EagerTensor[];

/** Computes once what depends on constants alone. */
export function foldConstants(evaluate: Evaluate): Pass {
  return (graph) => {
    const constants = new Map<Edge, EagerTensor>();
    const results = new Set(graph.results);
    return rewriteNodes(graph, (node, nodes) => {
      const own = constantOf(node);
      const inputs = node.inputs.map((input) => constants.get(input));
      // A constant does not remember the device that was asked for.
      const isPlaced = node.device !== undefined && node.outputs.some((x) => results.has(x));
      const isFoldable =
        node.op.lower && effectOf(node) === "none" && !isPlaced && inputs.every((x) => !!x);
      const values = own ? [own] : isFoldable ? tryFolding(node, inputs, evaluate) : undefined;
      if (values === undefined) return keep(node, nodes);
      return values.map((value, i) => {
        constants.set(node.outputs[i], value);
        return keep(constantNode(value, node.outputs[i]), nodes)[0];
      });
    });
  };
}

function tryFolding(
  node: Node,
  inputs: EagerTensor[],
  evaluate: Evaluate,
): EagerTensor[] | undefined {
  try {
    // A fill or a broadcast costs nothing when it is fused, and much when it is stored.
    const budget = inputs.reduce((sum, { type }) => sum + sizeOf(type.shape), MAX_TRACKED_VALUES);
    const outputs = inferOutputs(
      node.op,
      inputs.map((x) => typeOfConstant(x)),
      node.attrs,
    );
    const isSmall = outputs.every(({ shape }) => (sizeOf(shape) ?? Infinity) <= budget);
    return isSmall ? evaluate(node, inputs) : undefined;
  } catch (error) {
    // The node stays, to fail when its turn comes.
    if (error instanceof TraceFnError && error.code !== "INTERNAL") return undefined;
    throw error;
  }
}
