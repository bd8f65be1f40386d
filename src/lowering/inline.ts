import { argumentChecks, calleeOf } from "../tracing/call.js";
import {
  constantNode,
  type Edge,
  type GraphParts,
  IDENTITIES,
  interpret,
  type Node,
} from "../tracing/graph.js";
import { keep } from "./rewrite.js";

/** Replaces calls by their bodies, identities by their inputs, and constant captures by constants. */
export function inline(graph: GraphParts): GraphParts {
  const nodes: Node[] = [];
  const expand = (body: GraphParts, args: readonly Edge[], outer?: string): Edge[] =>
    interpret(body, args, (node, inputs) => {
      const device = node.device ?? outer;
      const callee = calleeOf(node.op.name, node.attrs);
      if (callee) {
        nodes.push(...argumentChecks(callee, { ...node, inputs }));
        return expand(callee, inputs, device);
      }
      if (IDENTITIES.has(node.op.name)) return inputs;
      // A body may be inlined many times, and each copy needs edges of its own.
      const outputs = node.outputs.map(({ type }) => ({ type }));
      return keep({ ...node, inputs, outputs, device }, nodes);
    });
  const args = graph.parameters.map((parameter) =>
    parameter.constant ? keep(constantNode(parameter.constant), nodes)[0] : parameter,
  );
  const results = expand(graph, args);
  return { name: graph.name, parameters: graph.parameters, nodes, results };
}
