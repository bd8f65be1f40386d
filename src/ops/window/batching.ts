/** Convolutions under `vmap`. */
import type { Tensor } from "../../abstract/tensor.js";
import {
  type BatchRule,
  fold,
  foldedShape,
  folding,
  ranked,
  unchanged,
  unfold,
} from "../core/batching.js";
import { toSizes } from "../core/call.js";
import type { WindowAttrs } from "./geometry.js";

/** The inputs of all three ops are the images and the filter, or the shape of the one they compute. */
const [IMAGES, FILTER] = [0, 1];

/** The height and the width alone, which may stand for the images' shape, hold for a batch too. */
function foldedSizes(...[sizes, ...rest]: Parameters<typeof foldedShape>): Tensor {
  return sizes.size === 2 ? sizes : foldedShape(sizes, ...rest);
}

const sharingFilter = folding({ filter: unchanged, input_sizes: foldedSizes });

/**
 * Examples that share a filter are one larger batch of images. Where each has its own, or its own
 * gradient for it, they are groups of channels instead.
 */
export function batchConvolution(
  computes: "output" | "input" | "filter",
  groupAxis: number,
): BatchRule<Pick<WindowAttrs, "data_format">> {
  return ranked((inputs, batching) => {
    const { attrs, outputs, size, run } = batching;
    const sizesAt = { output: -1, input: IMAGES, filter: FILTER }[computes];
    const count = sizesAt < 0 ? 4 : inputs[sizesAt].tensor.size;
    if (count === null) return undefined;
    if (computes !== "filter" && !inputs[FILTER].isBatched) return sharingFilter(inputs, batching);
    // Neither no groups at all nor a shape without the channels can say how many groups there are.
    if (size === 0 || count === 2) return undefined;

    const channelAxis = attrs.data_format.indexOf("C");
    const [result] = run(
      inputs.map((x, i) => {
        const axis = i === FILTER ? groupAxis : channelAxis;
        return i === sizesAt ? foldedSizes(x.tensor, size, axis) : fold(x.stacked(size), axis);
      }),
    );
    const axis = computes === "filter" ? groupAxis : channelAxis;
    const length = outputs[0].shape![axis] ?? toSizes(result.dim(axis)).floorDiv(size);
    return [unfold(result, size, length, axis)];
  });
}
