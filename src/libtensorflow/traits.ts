/** What decides the form in which TensorFlow gets a graph. */
import { isInteger } from "../abstract/dtype.js";
import { isKnown, sizeOf } from "../abstract/shape.js";
import { hasOp } from "../ops/core/op.js";
import { calleeOf } from "../tracing/call.js";
import { branchingOf } from "../tracing/control/branch-ops.js";
import { loopOf } from "../tracing/control/while-op.js";
import {
  constantOf,
  type Edge,
  type Graph,
  graphsOf,
  type Node,
  xlaGraphs,
} from "../tracing/graph.js";

/** Up to so many elements in all, running a function's ops side by side gains nothing. */
const SMALL_WORK = 2 ** 17;
/** What an unknown size counts as. */
const TYPICAL_SIZE = 32;

/** Whether the op is TensorFlow's alone. */
export function isForeign({ name }: Node["op"]): boolean {
  return !hasOp(name);
}

function remembered<T>(compute: (graph: Graph) => T): (graph: Graph) => T {
  const known = new WeakMap<Graph, T>();
  return (graph) => known.get(graph) ?? known.set(graph, compute(graph)).get(graph)!;
}

/** Whether a graph has such a node, at any depth. */
function anywhere(test: (node: Node) => boolean): (graph: Graph) => boolean {
  const search = remembered(({ nodes }): boolean =>
    nodes.some((node) => test(node) || graphsOf(node).some(search)),
  );
  return search;
}

export const hasLoop = anywhere(({ op, attrs }) => loopOf(op.name, attrs) !== undefined);

const isCompiledLoop = (graph: Graph): boolean => xlaGraphs.has(graph) && hasLoop(graph);
const callsCompiledLoop = anywhere((node) => graphsOf(node).some(isCompiledLoop));

export function hasCompiledLoop(graph: Graph): boolean {
  return isCompiledLoop(graph) || callsCompiledLoop(graph);
}

/** An If may take any tensor for its condition, but a Switch only a scalar bool. */
export const hasLooseCondition = anywhere(({ op, inputs, attrs }) => {
  if (branchingOf(op.name, attrs)?.op !== "If") return false;
  return inputs[0].type.dtype !== "bool" || inputs[0].type.shape?.length !== 0;
});

/** Roughly how many elements a call computes. XLA, control flow and unknown ops may do any amount. */
const workOf = remembered((graph): number =>
  xlaGraphs.has(graph) ? Infinity : graph.nodes.reduce((sum, node) => sum + workOfNode(node), 0),
);

function workOfNode(node: Node): number {
  const callee = calleeOf(node.op.name, node.attrs);
  if (callee) return workOf(callee);
  if (isForeign(node.op) || graphsOf(node).length > 0) return Infinity;
  return [...node.inputs, ...node.outputs].reduce((most, { type: { shape } }) => {
    const sizes = (shape ?? [null, null]).map((size) => size ?? TYPICAL_SIZE);
    return Math.max(most, sizeOf(sizes));
  }, 1);
}

const CHECKS = ["Assert", "CheckNumerics"];

/** Whether it has checks, or sizes, indices or divisors that only a call tells. A guess will do. */
const mayFail = remembered(({ nodes }): boolean => {
  const constants = new Set(nodes.filter(constantOf).map(({ outputs }) => outputs[0]));
  const isOpen = (edge: Edge, index: number): boolean =>
    !isKnown(edge.type.shape) || (index > 0 && isInteger(edge.type.dtype) && !constants.has(edge));
  return nodes.some(
    (node) =>
      CHECKS.includes(node.op.name) || node.inputs.some(isOpen) || graphsOf(node).some(mayFail),
  );
});

/**
 * Whether it had better run on the calling thread. There TensorFlow does not say which op failed, so
 * a function must be unlikely to fail, or free to run once more.
 */
export function suitsCallingThread(graph: Graph): boolean {
  return workOf(graph) <= SMALL_WORK && (graph.effect !== "writes" || !mayFail(graph));
}
