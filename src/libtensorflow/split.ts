/** Which parts of a graph TensorFlow can be given as functions. */
import type { TensorType } from "../abstract/tensor-type.js";
import { inline } from "../lowering/inline.js";
import { place } from "../lowering/place.js";
import { KEEP } from "../proto/keep.js";
import { detour } from "../runtime/detours.js";
import {
  type Graph,
  type GraphParts,
  graphsOf,
  liveNodes,
  type Node,
  xlaGraphs,
} from "../tracing/graph.js";
import type { NativeDevice } from "./device.js";
import { hasLoop, isCompiled } from "./traits.js";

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

type Application = Pick<Node, "op" | "attrs" | "inputs" | "outputs">;

/** TensorFlow has the gradients of plain convolutions alone, and says so only midway. */
function isFancyConvolutionGradient({ op, attrs, inputs, outputs }: Application): boolean {
  if (!op.name.startsWith("Conv2DBackprop")) return false;
  const isByInput = op.name === "Conv2DBackpropInput";
  const [images, filter] = isByInput ? [outputs[0], inputs[1]] : [inputs[0], outputs[0]];
  const [channels, depth] = [images.type.shape?.[3], filter.type.shape?.[2]];
  const isGrouped = Boolean(channels && depth && channels !== depth);
  return isGrouped || (attrs.dilations as number[]).some((rate) => rate > 1);
}

/** TensorFlow miscounts a window that is larger than its image, and gives wrong numbers. */
function mayOverhangImage({ op, attrs, outputs }: Application): boolean {
  if (op.name !== "AvgPoolGrad" || attrs.padding === "VALID") return false;
  return (attrs.ksize as number[]).some((size, i) => size > (outputs[0].type.shape?.[i] ?? 1));
}

/** Whether the kernels for a CPU cannot be trusted with it. Those of GPUs and of XLA can. */
export function isBeyondKernels({ fullName }: NativeDevice, node: Application): boolean {
  const isBeyond = isFancyConvolutionGradient(node) || mayOverhangImage(node);
  return isBeyond && !fullName.includes("device:GPU");
}

function staysOn(device: NativeDevice, node: Node, isInXla: boolean): boolean {
  const isKnown =
    node.op.name === KEEP || !(isOwnOp(node) || (!isInXla && isBeyondKernels(device, node)));
  return (
    isKnown &&
    (node.device ?? device.name) === device.name &&
    graphsOf(node).every((graph) => allStayOn(device, graph, isInXla))
  );
}

function allStayOn(device: NativeDevice, graph: Graph, isInXla: boolean): boolean {
  // A loop leaves XLA when its call can be cancelled.
  const isForXla = isInXla || (isCompiled(graph) && !hasLoop(graph));
  return graph.nodes.every((node) => staysOn(device, node, isForXla));
}

/** A variable's handle cannot be a result: it would come back as TensorFlow's, and not as ours. */
function canCross(inputs: readonly TensorType[], results: readonly TensorType[]): boolean {
  return ![...inputs, ...results].some(isVariant) && !results.some((x) => x.dtype === "resource");
}

export function runsWhole(graph: Graph, device: NativeDevice): boolean {
  return canCross(graph.parameterTypes, graph.resultTypes) && allStayOn(device, graph, false);
}

function withoutCalls(graph: Graph): GraphParts {
  const inlined = inline(graph);
  return { ...inlined, nodes: liveNodes(inlined.nodes, inlined.results) };
}

/** Gathers what runs whole into calls, and what belongs elsewhere into others. The rest stays. */
export function split(graph: Graph, device: NativeDevice): GraphParts {
  const program = place(withoutCalls(graph), (node) => {
    const wanted = node.device ?? device.name;
    if (wanted !== device.name) return detour(wanted, "withDevice() or to() asks for it", false);
    const [inputs, results] = [node.inputs, node.outputs].map((xs) => xs.map(({ type }) => type));
    const isWhole = canCross(inputs, results) && staysOn(device, node, false);
    return isWhole ? detour(device.name, "", false) : undefined;
  });
  const stretches = program.nodes.filter((node) => node.device === device.name).flatMap(graphsOf);
  if (xlaGraphs.has(graph)) for (const stretch of stretches) xlaGraphs.add(stretch);
  return program;
}
