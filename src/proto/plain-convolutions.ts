/**
 * On a CPU, TensorFlow differentiates no dilated and no grouped convolution, and cannot even run a
 * grouped one that a bias follows. Models for it are written with plain and depthwise ones.
 */
import { isKnown, type Shape } from "../abstract/shape.js";
import { spec } from "../abstract/tensor-type.js";
import type { Tensor } from "../abstract/tensor.js";
import { call, toSizes } from "../ops/core/call.js";
import { batchToSpace, concat, floorMod, spaceToBatch, split } from "../ops/functions.js";
import { slidesOf, type WindowAttrs } from "../ops/window/geometry.js";
import { Graph, identityNode, interpret, type Node } from "../tracing/graph.js";
import { record } from "../tracing/record.js";
import { freeze } from "./freeze.js";

const [PLAIN, DEPTHWISE] = ["Conv2D", "DepthwiseConv2dNative"];

type Convolve = (x: Tensor, filter: Tensor, window: WindowAttrs) => Tensor;

function byGroups(groups: number): Convolve {
  return (x, filter, window) => {
    const [height, width, inputs] = filter.shape as Shape;
    if (inputs === 1 && window.strides[1] === window.strides[2] && x.dtype !== "int32") {
      return call(DEPTHWISE, [x, filter.reshape([height, width, groups, -1])], { ...window });
    }
    const [images, filters] = [x, filter].map((whole) => split(whole, groups, { axis: 3 }));
    const parts = images.map((part, i) => call(PLAIN, [part, filters[i]], { ...window }));
    return concat(parts, 3);
  };
}

/** The pixels that a dilated filter joins are neighbours in one of several smaller images. */
function byPhases(convolve: Convolve): Convolve {
  return (x, filter, window) => {
    const slides = slidesOf(window);
    const block = slides.map(({ dilation }) => dilation);
    const margins = slides.map(({ dilation, padding }, i) => {
      const reach = (filter.shape[i]! - 1) * dilation;
      const [before, after] = padding ?? [Math.floor(reach / 2), Math.ceil(reach / 2)];
      const size = toSizes(x.dim(i + 1)).add(before + after);
      const extra = floorMod(size.neg(), dilation);
      return { padding: [before, extra.add(after)], crop: [0, extra] };
    });
    const [paddings, crops] = [margins.map((m) => m.padding), margins.map((m) => m.crop)];
    const plain = { strides: window.strides, padding: "VALID", data_format: "NHWC" } as const;
    return batchToSpace(convolve(spaceToBatch(x, block, paddings), filter, plain), block, crops);
  };
}

/** Undefined for a node that stays as it is. */
function replacementOf({ op, inputs, attrs }: Node): Convolve | undefined {
  if (op.name !== PLAIN && op.name !== DEPTHWISE) return undefined;
  const window = attrs as unknown as WindowAttrs;
  const [channels, filter] = [inputs[0].type.shape?.[3], inputs[1].type.shape];
  if (window.data_format !== "NHWC" || !isKnown(filter) || filter.includes(0)) return undefined;
  const groups = channels ? channels / filter[2] : 1;
  const slides = slidesOf(window);
  const whole: Convolve = (x, weights, given) => call(op.name, [x, weights], { ...given });
  if (slides.every(({ dilation }) => dilation === 1)) {
    return groups > 1 ? byGroups(groups) : undefined;
  }
  if (slides.some(({ stride }) => stride > 1)) return undefined;
  return byPhases(groups > 1 ? byGroups(groups) : whole);
}

function expand(node: Node, convolve: Convolve): Node[] {
  const { strides, padding, explicit_paddings, dilations, data_format } = node.attrs;
  const window = { strides, padding, explicit_paddings, dilations, data_format } as WindowAttrs;
  const { closure } = record(
    node.op.name,
    (x, filter) => convolve(x as Tensor, filter as Tensor, window),
    node.inputs.map(({ type }) => spec(type.shape, type.dtype)),
  );
  const nodes: Node[] = [];
  const [result] = interpret(freeze(closure), node.inputs, (each, inputs) => {
    nodes.push({ ...each, inputs, position: node.position });
    return each.outputs;
  });
  return [...nodes, identityNode(result, node.outputs[0])];
}

/** The graph with its own convolutions replaced. Those of nested graphs stay as they are. */
export function withPlainConvolutions(graph: Graph): Graph {
  const nodes = graph.nodes.flatMap((node) => {
    const convolve = replacementOf(node);
    return convolve ? expand(node, convolve) : node;
  });
  return nodes.length === graph.nodes.length ? graph : new Graph({ ...graph, nodes });
}
