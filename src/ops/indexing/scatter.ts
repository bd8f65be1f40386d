/** Ops that write elements at indices which a tensor holds. */
import { DENSE, type DType, INDICES, NUMBERS } from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import { formatShape, type PartialShape, shapesAgree, sizeOf } from "../../abstract/shape.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import { map, scatter, uniform } from "../../kernel-ir/compute.js";
import type { Combiner, Value } from "../../kernel-ir/value.js";
import { reshape } from "../../kernel-ir/views.js";
import { fill } from "../array/creation.js";
import { concatenate, sliceAlong } from "../array/movement.js";
import type { AttrsOf } from "../core/attr.js";
import { ranked } from "../core/batching.js";
import {
  call,
  type Sizes,
  type TensorLike,
  toIndices,
  toSizes,
  toTensor,
  toTensors,
} from "../core/call.js";
import { shapeOf } from "../core/gradients.js";
import { type Backward, defineOp, type Lowering, type Partials } from "../core/op.js";
import { prepend } from "../core/operand.js";
import { vectorValues, withRankAtLeast } from "../core/shape-rules.js";
import {
  batchedPoints,
  numbered,
  POINT_ATTRS,
  pointedRows,
  pointedShape,
  rowAddresses,
} from "./addresses.js";

type PointAttrs = AttrsOf<typeof POINT_ATTRS>;

function checkUpdates(whole: PartialShape, points: TensorType, updates: TensorType): void {
  if (whole?.length === 0) throw invalid("a scalar has no axis to scatter along. Reshape it.");
  const expected = pointedShape(whole, withRankAtLeast(points, 2, "indices"));
  if (shapesAgree(expected, updates.shape)) return;
  throw invalid(
    `with indices of shape ${formatShape(points.shape)} into ${formatShape(whole)}, the updates ` +
      `must have shape ${formatShape(expected)}, but have ${formatShape(updates.shape)}.`,
  );
}

/** `points` is input number `input`. */
function scatterRows(
  lowering: Lowering<PointAttrs>,
  [base, points, updates]: readonly Value[],
  input: number,
  given: Combiner | null,
): Value {
  const combiner = given === "add" && base.dtype === "bool" ? "max" : given;
  const { rows, rowShape, isValid } = pointedRows(lowering, base.shape, points, input);
  if (isValid === null) return scatter(base, rowAddresses(rows, rowShape), updates, combiner);
  // Points that are passed over write to a spare row at the end.
  const total = sizeOf(base.shape);
  const spareRow = uniform(sizeOf(base.shape.slice(0, points.shape.at(-1))), "int32");
  const targets = map([isValid, rows, spareRow], (ok, row, spare) => ok.select(row, spare));
  const longer = concatenate(
    [reshape(base, [total]), uniform(0, base.dtype, [sizeOf(rowShape)])],
    0,
  );
  const written = scatter(longer, rowAddresses(targets, rowShape), updates, combiner);
  return reshape(sliceAlong(written, 0, 0, total), base.shape);
}

defineOp({
  name: "ScatterNd",
  inputs: { indices: "Tindices", updates: "T", shape: "Tindices" },
  outputs: { output: "T" },
  types: { Tindices: ["int16", ...INDICES] },
  attrs: POINT_ATTRS,
  staticInputs: ["shape"],
  infer([points, updates, shape]) {
    const whole = vectorValues(shape, "shape");
    checkUpdates(whole, points, updates);
    return [whole];
  },
  lower([points, updates], lowering) {
    const base = uniform(0, updates.dtype, lowering.outputs[0].shape);
    return [scatterRows(lowering, [base, points, updates], 0, "add")];
  },
  gradient: (dy, { inputs: [points], attrs }) => [
    null,
    () => call("GatherNd", [dy, points], attrs),
  ],
  batch: ranked(([points, updates, shape], { size, run }) => {
    const all = batchedPoints(points, size);
    return run([all, updates.stacked(size), prepend(size, shape.tensor.cast(all.dtype))]);
  }),
});

/** Zeros of `shape`, with `updates` added where `gatherNd` would read them from. */
export const scatterNd = api(
  "scatterNd",
  "indices, updates, shape",
  (indices: TensorLike, updates: TensorLike, shape: Sizes): Tensor => {
    const [points, sizes] = [toIndices(indices), toSizes(shape)];
    const alike = points.dtype === sizes.dtype ? sizes : sizes.cast(points.dtype);
    return call("ScatterNd", [points, toTensor(updates), alike]);
  },
);

export type TensorScatterFunction = (
  x: TensorLike,
  indices: TensorLike,
  updates: TensorLike,
) => Tensor;

/** The forward call, with the two ways between the shapes of `x` and of `updates`. */
interface ScatterBackward {
  readonly x: Tensor;
  readonly updates: Tensor;
  readonly y: Tensor;
  read(from: Tensor): Tensor;
  write(op: string, into: Tensor, updates: Tensor): Tensor;
}

interface TensorScatter {
  readonly name: string;
  readonly types?: Readonly<Record<string, readonly DType[]>>;
  readonly combiner: Combiner | null;
  prepare?(updates: Value): Value;
  /** By `x` and by `updates`. */
  gradient(dy: Tensor, backward: ScatterBackward): Partials;
}

function toScatterBackward({ inputs, outputs, attrs }: Backward<PointAttrs>): ScatterBackward {
  const [x, points, updates] = inputs;
  return {
    x,
    updates,
    y: outputs[0],
    read: (from) => call("GatherNd", [from, points], attrs),
    write: (op, into, values) => call(op, [into, points, values], attrs),
  };
}

function tensorScatter(record: TensorScatter): TensorScatterFunction {
  const { name, types, combiner, prepare = (updates) => updates, gradient } = record;
  defineOp({
    name,
    inputs: { tensor: "T", indices: "Tindices", updates: "T" },
    outputs: { output: "T" },
    types: { T: DENSE, Tindices: INDICES, ...types },
    attrs: POINT_ATTRS,
    infer([x, points, updates]) {
      checkUpdates(x.shape, points, updates);
      return [x.shape];
    },
    lower: ([x, points, updates], lowering) => [
      scatterRows(lowering, [x, points, prepare(updates)], 1, combiner),
    ],
    gradient: (dy, backward) => gradient(dy, toScatterBackward(backward)).toSpliced(1, 0, null),
    batch: ranked(([x, points, updates], { size, run }) =>
      run([x.stacked(size), batchedPoints(points, size), updates.stacked(size)]),
    ),
  });
  return api(name, "x, indices, updates", (x, indices, updates) => {
    const [base, values] = toTensors([x, updates]);
    return call(name, [base, toIndices(indices), values]);
  });
}

function onlyWhere(condition: Tensor, dy: Tensor): Tensor {
  return call("SelectV2", [condition, dy, toTensor(0, dy.dtype)]);
}

/** `x` with `updates` in the places that `gatherNd` would read. Of two for one place, the last wins. */
export const tensorScatterNdUpdate = tensorScatter({
  name: "TensorScatterUpdate",
  types: { Tindices: ["int16", "uint16", ...INDICES] },
  combiner: null,
  gradient: (dy, { x, updates, read, write }) => [
    () => write("TensorScatterUpdate", dy, fill(shapeOf(updates), 0, { dtype: dy.dtype })),
    () => {
      const numbers = numbered(shapeOf(updates));
      const winners = write(
        "TensorScatterUpdate",
        fill(shapeOf(x), 0, { dtype: "int32" }),
        numbers,
      );
      return onlyWhere(read(winners).equal(numbers), read(dy));
    },
  ],
});

/** `x` with `updates` added in the places that `gatherNd` would read. */
export const tensorScatterNdAdd = tensorScatter({
  name: "TensorScatterAdd",
  combiner: "add",
  gradient: (dy, { read }) => [() => dy, () => read(dy)],
});

/** `x` with `updates` subtracted in the places that `gatherNd` would read. */
export const tensorScatterNdSub = tensorScatter({
  name: "TensorScatterSub",
  types: { T: NUMBERS },
  combiner: "add",
  prepare: (updates) => map([updates], (update) => update.neg()),
  gradient: (dy, { read }) => [() => dy, () => read(dy).neg()],
});

function splitAmongTies(dy: Tensor, { x, updates, y, read, write }: ScatterBackward): Partials {
  const wins = (): Tensor[] => [x.equal(y), updates.equal(read(y))];
  const share = (won: Tensor[]): Tensor =>
    dy.div(write("TensorScatterAdd", won[0].cast(dy.dtype), won[1].cast(dy.dtype)));
  return [
    (won = wins()) => onlyWhere(won[0], share(won)),
    (won = wins()) => onlyWhere(won[1], read(share(won))),
  ];
}

/** `x`, lowered to `updates` in the places that `gatherNd` would read. Ties share the gradient. */
export const tensorScatterNdMin = tensorScatter({
  name: "TensorScatterMin",
  combiner: "min",
  gradient: splitAmongTies,
});

/** `x`, raised to `updates` in the places that `gatherNd` would read. Ties share the gradient. */
export const tensorScatterNdMax = tensorScatter({
  name: "TensorScatterMax",
  combiner: "max",
  gradient: splitAmongTies,
});
