/** Which parts of a graph TensorFlow can be given as functions. */
import type { TensorType } from "../abstract/tensor-type.js";
import { inline } from "../lowering/inline.js";
import { place } from "../lowering/place.js";
import { hasOp } from "../ops/core/op.js";
import { KEEP } from "../proto/keep.js";
import { detour } from "../runtime/detours.js";
import { type Graph, type GraphParts, graphsOf, liveNodes, type Node } from "../tracing/graph.js";
import type { NativeDevice } from "./device.js";

/** Lists and optionals have another form in TensorFlow, so they cannot cross a call's border. */
function isVariant({ dtype }: TensorType): boolean {
  return dtype === "variant";
}

/** Whether only tracefn can run it. No imported function may print to a file. */
export function isOwnOp({ op, attrs }: Pick<Node, "op" | "attrs">): boolean {
  if (op.name === "PrintV2")
    return attrs.output_stream !== "stdout" && attrs.output_stream !== "stderr";
  return op.name.startsWith("_");
}

/** On a CPU, TensorFlow has the gradients of plain convolutions alone, and says so only midway. */
export function isBeyondKernels(
  { fullName }: NativeDevice,
  { op, attrs, inputs, outputs }: Pick<Node, "op" | "attrs" | "inputs" | "outputs">,
): boolean {
  if (!op.name.startsWith("Conv2DBackprop") || fullName.includes("device:GPU")) return false;
  const isByInput = op.name === "Conv2DBackpropInput";
  const [images, filter] = isByInput ? [outputs[0], inputs[1]] : [inputs[0], outputs[0]];
  const [channels, depth] = [images.type.shape?.[3], filter.type.shape?.[2]];
  const isGrouped = Boolean(channels && depth && channels !== depth);
  return isGrouped || (attrs.dilations as number[]).some((rate) => rate > 1);
}

function staysOn(device: NativeDevice, node: Node): boolean {
  const isKnown = node.op.name === KEEP || !(isOwnOp(node) || isBeyondKernels(device, node));
  const nested = graphsOf(node).flatMap(({ nodes }) => nodes);
  return (
    isKnown &&
    (node.device ?? device.name) === device.name &&
    nested.every((x) => staysOn(device, x))
  );
}

/** A variable's handle cannot be a result: it would come back as TensorFlow's, and not as ours. */
function canCross(inputs: readonly TensorType[], results: readonly TensorType[]): boolean {
  return ![...inputs, ...results].some(isVariant) && !results.some((x) => x.dtype === "resource");
}

export function runsWhole(graph: Graph, device: NativeDevice): boolean {
  const { parameterTypes, resultTypes, nodes } = graph;
  return canCross(parameterTypes, resultTypes) && nodes.every((node) => staysOn(device, node));
}

function withoutCalls(graph: Graph): GraphParts {
  const inlined = inline(graph);
  return { ...inlined, nodes: liveNodes(inlined.nodes, inlined.results) };
}

/** Gathers what runs whole into calls, and what belongs elsewhere into others. The rest stays. */
export function split(graph: Graph, device: NativeDevice): GraphParts {
  return place(withoutCalls(graph), (node) => {
    const wanted = node.device ?? device.name;
    if (wanted !== device.name) return detour(wanted, "withDevice() or to() asks for it", false);
    const [inputs, results] = [node.inputs, node.outputs].map((xs) => xs.map(({ type }) => type));
    const isWhole = canCross(inputs, results) && staysOn(device, node);
    return isWhole ? detour(device.name, "", false) : undefined;
  });
}

/** Whether the op is TensorFlow's alone. */
export function isForeign({ name }: Node["op"]): boolean {
  return !hasOp(name);
}
