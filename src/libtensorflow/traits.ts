/** What decides the form in which TensorFlow gets a graph. */
import { isDense, isInteger } from "../abstract/dtype.js";
import { isKnown, joinShapes, sameShape, sizeOf } from "../abstract/shape.js";
import type { TensorType } from "../abstract/tensor-type.js";
import { hasOp } from "../ops/core/op.js";
import { KEEP } from "../proto/keep.js";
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

const CHECKS = ["Assert", "CheckNumerics"];
const BEYOND_XLA = [...CHECKS, "PrintV2", "EmptyTensorList"];
const isBeyondXla = anywhere(({ op }) => BEYOND_XLA.includes(op.name));

/** Whether it asks for XLA, and XLA would do all that it says. */
export function isCompiled(graph: Graph): boolean {
  return xlaGraphs.has(graph) && !isBeyondXla(graph);
}

const isCompiledLoop = (graph: Graph): boolean => isCompiled(graph) && hasLoop(graph);
const callsCompiledLoop = anywhere((node) => graphsOf(node).some(isCompiledLoop));

export function hasCompiledLoop(graph: Graph): boolean {
  return isCompiledLoop(graph) || callsCompiledLoop(graph);
}

/** An If may take any tensor for its condition, but a Switch only a scalar bool. */
export const hasLooseCondition = anywhere(({ op, inputs, attrs }) => {
  if (branchingOf(op.name, attrs)?.op !== "If") return false;
  return inputs[0].type.dtype !== "bool" || inputs[0].type.shape?.length !== 0;
});

/** Whether only a run tells if `given` fits. */
export function mayNotFit({ dtype, shape }: TensorType, given: TensorType): boolean {
  return isDense(dtype) && !sameShape(joinShapes(shape, given.shape), shape);
}

/** Whether it has a check that no result needs, which TensorFlow runs only if it is told to. */
export const hasIdleCheck = anywhere(({ op, attrs, inputs }) => {
  const types = calleeOf(op.name, attrs)?.parameterTypes ?? [];
  return op.name === KEEP || types.some((type, i) => mayNotFit(type, inputs[i].type));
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
  return (
    workOf(graph) <= SMALL_WORK &&
    !hasIdleCheck(graph) &&
    (graph.effect !== "writes" || !mayFail(graph))
  );
}
