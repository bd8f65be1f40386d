/**
 * A function that was traced for a size may have used it as a number. TensorFlow does not hold a
 * call's arguments or a loop's values to their declared shapes, unless an op says so.
 */
import { findOp } from "../ops/core/op.js";
import { KEEP } from "../proto/keep.js";
import { calleeOf } from "../tracing/call.js";
import { loopOf } from "../tracing/control/while-op.js";
import { type Edge, Graph, type Node, type Parameter } from "../tracing/graph.js";
import { hasIdleCheck, mayNotFit } from "./traits.js";

function keeping(inputs: readonly Edge[]): Node {
  return { op: findOp(KEEP), inputs, attrs: {}, outputs: [] };
}

/** Gives edges that fit `parameters`, and adds to `nodes` what makes sure of that. */
function ensure(
  edges: readonly Edge[],
  parameters: readonly Parameter[],
  { position }: Node,
  nodes: Node[],
): Edge[] {
  return edges.map((edge, i) => {
    const { dtype, shape } = parameters[i].type;
    if (!mayNotFit({ dtype, shape }, edge.type)) return edge;
    const outputs = [{ type: { dtype, shape } }];
    nodes.push(
      { op: findOp("EnsureShape"), inputs: [edge], attrs: { shape }, outputs, position },
      keeping(outputs),
    );
    return outputs[0];
  });
}

function checkedBody(body: Graph, loop: Node): Graph {
  const nodes = [...body.nodes];
  const results = ensure(body.results, body.parameters, loop, nodes);
  return nodes.length === body.nodes.length ? body : new Graph({ ...body, nodes, results });
}

/** The graph with checks of what its own calls and loops get. Nested graphs stay as they are. */
export function withSizeChecks(graph: Graph): Graph {
  const nodes: Node[] = [];
  for (const node of graph.nodes) {
    const body = loopOf(node.op.name, node.attrs)?.body;
    const callee = body ?? calleeOf(node.op.name, node.attrs);
    const inputs = callee ? ensure(node.inputs, callee.parameters, node, nodes) : node.inputs;
    const attrs = body ? { ...node.attrs, body: checkedBody(body, node) } : node.attrs;
    nodes.push(callee ? { ...node, inputs, attrs } : node);
    if (callee && hasIdleCheck(callee)) nodes.push(keeping(node.outputs));
  }
  return new Graph({ ...graph, nodes });
}
