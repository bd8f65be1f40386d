/** Ops that move blocks of neighbouring pixels into the batch or the channels, and back. */
import { INDICES } from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import {
  type Dim,
  formatShape,
  type PartialShape,
  sequence,
  type Shape,
  sizeOf,
} from "../../abstract/shape.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import type { Value } from "../../kernel-ir/value.js";
import { permute, region, reshape, slice } from "../../kernel-ir/views.js";
import { attr } from "../core/attr.js";
import { folding, ranked, withNoMargins } from "../core/batching.js";
import { call, type Sizes, type TensorLike, toSizes, toTensor } from "../core/call.js";
import { defineOp } from "../core/op.js";
import { moveAxis, prepend } from "../core/operand.js";
import { ifKnown, vectorValues, withRank, withRankAtLeast } from "../core/shape-rules.js";
import { embed } from "./movement.js";
import { beforesOf, inferPaddings, type Paddings, pairsOf, toPaddings } from "./paddings.js";

function times(size: Dim, factor: Dim): Dim {
  return ifKnown([size, factor], (a, b) => a * b);
}

function divided(size: Dim, divisor: Dim, what: string): Dim {
  return ifKnown([size, divisor], (a, b) => {
    if (a % b === 0) return a / b;
    throw invalid(`${what} is ${a}, which the blocks do not fill: make it a multiple of ${b}.`);
  });
}

/** The rule of both batch ops, which differ in how the batch and each spatial size change. */
function blockedShape(
  [x, blockShape, margins]: readonly TensorType[],
  marginsName: string,
  batchOf: (batch: Dim, blockSize: Dim) => Dim,
  spatialOf: (size: Dim, block: Dim, margin: Dim) => Dim,
): PartialShape {
  const blocks = vectorValues(blockShape, "block_shape");
  if (blocks?.some((block) => block !== null && block < 1)) {
    throw invalid(`the block shape ${formatShape(blocks)} must hold only sizes of 1 or more.`);
  }
  const pairs = inferPaddings(margins, blocks?.length ?? null, marginsName);
  const shape = withRankAtLeast(x, 1 + (blocks?.length ?? 0), "input");
  if (shape === null || blocks === null) return shape?.map(() => null) ?? null;
  const spatial = pairs!.map((pair, i) =>
    spatialOf(
      shape[1 + i],
      blocks[i],
      ifKnown(pair, (before, after) => before + after),
    ),
  );
  return [batchOf(shape[0], sizeOf(blocks)), ...spatial, ...shape.slice(1 + blocks.length)];
}

/** Where an array of shape `inner` lies once the margins are around its spatial axes. */
function framed(inner: Shape, margins: Shape): { outer: Shape; begin: Shape } {
  const all = [0, 0, ...margins, ...inner.slice(1 + margins.length / 2).flatMap(() => [0, 0])];
  const outer = pairsOf(all).map(([before, after], axis) => before + inner[axis] + after);
  return { outer, begin: beforesOf(all) };
}

/** `[batch, y, yBlock, x, xBlock, …, rest]`, and the order of its axes with the blocks first. */
function tiling(image: Shape, blocks: Shape): { tiles: Shape; order: number[] } {
  const count = blocks.length;
  const spatial = blocks.flatMap((block, i) => [image[1 + i] / block, block]);
  const outerAxes = sequence(0, count).map((i) => 1 + 2 * i);
  return {
    tiles: [image[0], ...spatial, sizeOf(image.slice(1 + count))],
    order: [...outerAxes.map((axis) => axis + 1), 0, ...outerAxes, 1 + 2 * count],
  };
}

/** Undoes `permute(reshape(x, tiles), order)`, but for the reshape. */
function untile(x: Value, tiles: Shape, order: readonly number[]): Value {
  const moved = reshape(
    x,
    order.map((axis) => tiles[axis]),
  );
  return permute(
    moved,
    tiles.map((_, axis) => order.indexOf(axis)),
  );
}

/** The examples become one more spatial axis, whose blocks have size 1. */
const asSpatialAxis = ranked(([x, blockShape, margins], { size, run }) => {
  const inputs = [
    moveAxis(x.tensor, 0, 1),
    prepend(1, blockShape.tensor),
    withNoMargins(margins.tensor, size),
  ];
  return [moveAxis(run(inputs)[0], 1, 0)];
});

defineOp({
  name: "SpaceToBatchND",
  inputs: { input: "T", block_shape: "Tblock_shape", paddings: "Tpaddings" },
  outputs: { output: "T" },
  types: { Tblock_shape: INDICES, Tpaddings: INDICES },
  staticInputs: ["block_shape", "paddings"],
  infer: (inputs) => [
    blockedShape(inputs, "the paddings", times, (size, block, margin) =>
      divided(
        ifKnown([size, margin], (a, b) => a + b),
        block,
        "a padded size",
      ),
    ),
  ],
  lower([x], { valuesOf, outputs }) {
    const { outer, begin } = framed(x.shape, valuesOf(2));
    const padded = embed(x, outer, region(outer, begin, x.shape));
    const { tiles, order } = tiling(outer, valuesOf(1));
    return [reshape(permute(reshape(padded, tiles), order), outputs[0].shape)];
  },
  gradient: (dy, { inputs: [, ...sizes] }) => [() => call("BatchToSpaceND", [dy, ...sizes])],
  batch: asSpatialAxis,
});

/**
 * Pads the axes after the first, and cuts them into blocks. Each place in a block becomes a batch
 * of its own, whose images are smaller by the block's sizes.
 */
export const spaceToBatch = api(
  "spaceToBatch",
  "x, blockShape, paddings",
  (x: TensorLike, blockShape: Sizes, paddings: Paddings): Tensor =>
    call("SpaceToBatchND", [toTensor(x), toSizes(blockShape), toPaddings(paddings)]),
);

function cropped(size: Dim, crop: Dim): Dim {
  return ifKnown([size, crop], (a, b) => {
    if (b <= a) return a - b;
    throw invalid(`${b} elements cannot be cropped from ${a}. Use smaller crops.`);
  });
}

defineOp({
  name: "BatchToSpaceND",
  inputs: { input: "T", block_shape: "Tblock_shape", crops: "Tcrops" },
  outputs: { output: "T" },
  types: { Tblock_shape: INDICES, Tcrops: INDICES },
  staticInputs: ["block_shape", "crops"],
  infer: (inputs) => [
    blockedShape(
      inputs,
      "the crops",
      (batch, blockSize) => divided(batch, blockSize, "the batch size"),
      (size, block, crop) => cropped(times(size, block), crop),
    ),
  ],
  lower([x], { valuesOf, outputs: [{ shape }] }) {
    const { outer, begin } = framed(shape, valuesOf(2));
    const { tiles, order } = tiling(outer, valuesOf(1));
    return [slice(reshape(untile(x, tiles, order), outer), begin, shape)];
  },
  gradient: (dy, { inputs: [, ...sizes] }) => [() => call("SpaceToBatchND", [dy, ...sizes])],
  batch: asSpatialAxis,
});

/** Undoes `spaceToBatch`, whose paddings are the `crops`. */
export const batchToSpace = api(
  "batchToSpace",
  "x, blockShape, crops",
  (x: TensorLike, blockShape: Sizes, crops: Paddings): Tensor =>
    call("BatchToSpaceND", [toTensor(x), toSizes(blockShape), toPaddings(crops)]),
);

const DEPTH_ATTRS = { block_size: attr.int(), data_format: attr.oneOf(["NHWC", "NCHW"], "NHWC") };

/** The rule of both depth ops, given how a spatial size and the channels change. */
function depthShape(
  x: TensorType,
  { block_size, data_format }: { block_size: number; data_format: string },
  spatialOf: (size: Dim, block: number, what: string) => Dim,
  channelsOf: (size: Dim, block: number, what: string) => Dim,
): PartialShape {
  if (block_size < 2) throw invalid(`the block size must be 2 or more, but is ${block_size}.`);
  return withRank(x, 4, "input").map((size, axis) => {
    if (axis === 0) return size;
    return data_format[axis] === "C"
      ? channelsOf(size, block_size ** 2, "the number of channels")
      : spatialOf(size, block_size, data_format[axis] === "H" ? "the height" : "the width");
  });
}

/** As `tiling`, with the blocks just before the channels. */
function depthTiling(
  image: Shape,
  block: number,
  format: string,
): { tiles: Shape; order: number[] } {
  const tiles = image.flatMap((size, axis) =>
    "HW".includes(format[axis]) ? [size / block, block] : [size],
  );
  return { tiles, order: format === "NHWC" ? [0, 1, 3, 2, 4, 5] : [0, 3, 5, 1, 2, 4] };
}

defineOp({
  name: "SpaceToDepth",
  inputs: { input: "T" },
  outputs: { output: "T" },
  attrs: DEPTH_ATTRS,
  infer: ([x], attrs) => [depthShape(x, attrs, divided, times)],
  lower([x], { attrs, outputs }) {
    const { tiles, order } = depthTiling(x.shape, attrs.block_size, attrs.data_format);
    return [reshape(permute(reshape(x, tiles), order), outputs[0].shape)];
  },
  gradient: (dy, { attrs }) => [() => call("DepthToSpace", [dy], attrs)],
  batch: folding(),
});

/** Moves each square block of pixels in `[batch, height, width, channels]` into the channels. */
export const spaceToDepth = api(
  "spaceToDepth",
  "x, blockSize",
  (x: TensorLike, blockSize: number): Tensor =>
    call("SpaceToDepth", [toTensor(x)], { block_size: blockSize }),
);

defineOp({
  name: "DepthToSpace",
  inputs: { input: "T" },
  outputs: { output: "T" },
  attrs: DEPTH_ATTRS,
  infer: ([x], attrs) => [depthShape(x, attrs, times, divided)],
  lower([x], { attrs, outputs: [{ shape }] }) {
    const { tiles, order } = depthTiling(shape, attrs.block_size, attrs.data_format);
    return [reshape(untile(x, tiles, order), shape)];
  },
  gradient: (dy, { attrs }) => [() => call("SpaceToDepth", [dy], attrs)],
  batch: folding(),
});

/** Spreads the channels of each pixel over a square block of pixels, undoing `spaceToDepth`. */
export const depthToSpace = api(
  "depthToSpace",
  "x, blockSize",
  (x: TensorLike, blockSize: number): Tensor =>
    call("DepthToSpace", [toTensor(x)], { block_size: blockSize }),
);
