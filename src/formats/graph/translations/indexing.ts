/** Searching, counting, and the sparse ops that embeddings use. */
import { INDICES } from "../../../abstract/dtype.js";
import { invalid } from "../../../abstract/errors.js";
import { sequence } from "../../../abstract/shape.js";
import type { Tensor } from "../../../abstract/tensor.js";
import { attr } from "../../../ops/core/attr.js";
import { call, callMany, toSizes, toTensor } from "../../../ops/core/call.js";
import { findOp } from "../../../ops/core/op.js";
import {
  booleanMask,
  concat,
  diag,
  diagPart,
  isFinite,
  onesLike,
  range,
  segmentSum,
  shape,
  size,
  unsortedSegmentSum,
  where,
} from "../../../ops/functions.js";
import { translate } from "./translation.js";

const MAX_PARTITIONS = 2 ** 12;

function countOnLastAxis(holds: Tensor): Tensor {
  return holds.cast("int32").sum({ axis: -1 });
}

for (const [op, comparison] of [
  ["LowerBound", "Less"],
  ["UpperBound", "LessEqual"],
]) {
  translate(op, {
    inputs: 2,
    attrs: { out_type: attr.type(INDICES, "int32") },
    run: ([sorted, values], { out_type }) =>
      countOnLastAxis(call(comparison, [sorted.expandDims(1), values.expandDims(2)])).cast(
        out_type,
      ),
  });
}

translate("Bucketize", {
  inputs: 1,
  attrs: { boundaries: attr.floats() },
  run([x], { boundaries }) {
    const isBelow = x.cast("float64").expandDims(-1).less(toTensor(boundaries, "float64"));
    return countOnLastAxis(isBelow.logicalNot());
  },
});

function inTopK(scores: Tensor, targets: Tensor, k: Tensor): Tensor {
  const last = toSizes(scores.dim(1)).sub(1).cast(targets.dtype);
  const chosen = targets.clipByValue(0, last);
  const own = scores.gather(chosen, { axis: 1, batchDims: 1 });
  const isHigh = countOnLastAxis(scores.greater(own.expandDims(1))).less(toSizes(k));
  return isHigh.logicalAnd(chosen.equal(targets)).logicalAnd(isFinite(scores).all({ axis: 1 }));
}

translate("InTopKV2", { inputs: 3, run: ([scores, targets, k]) => inTopK(scores, targets, k) });

translate("InTopK", {
  inputs: 2,
  attrs: { k: attr.int() },
  run: ([scores, targets], { k }) => inTopK(scores, targets, toSizes(k)),
});

/** Counts row by row. Values from `length` on are left out, and empty `weights` stand for ones. */
function countRows(rows: Tensor, length: Tensor, weights: Tensor): Tensor {
  const [count, bins] = [toSizes(rows.dim(0)), toSizes(length)];
  callMany("Assert", [rows.greaterEqual(0).all(), rows.min()]);
  const starts = range(count).mul(bins).expandDims(1);
  const ids = where(rows.less(length), toSizes(rows).add(starts), -1).reshape([-1]);
  const ones = onesLike(ids).cast(weights.dtype);
  const terms = concat([weights.reshape([-1]), ones], 0).slice([0], [size(ids)]);
  return unsortedSegmentSum(terms, ids, count.mul(bins)).reshape([count, bins]);
}

translate("Bincount", {
  inputs: 3,
  run: ([values, length, weights]) => countRows(values.reshape([1, -1]), length, weights).at(0),
});

translate("DenseBincount", {
  inputs: 3,
  attrs: { binary_output: attr.bool(false) },
  run([values, length, weights], { binary_output }) {
    const isMatrix = values.shape.length === 2;
    const rows = isMatrix ? values : values.reshape([1, -1]);
    const counts = countRows(rows, length, binary_output ? onesLike(weights) : weights);
    const result = binary_output ? counts.minimum(1) : counts;
    return isMatrix ? result : result.at(0);
  },
});

translate("DynamicPartition", {
  inputs: 2,
  attrs: { num_partitions: attr.int() },
  run([data, partitions], { num_partitions: count }) {
    if (count > MAX_PARTITIONS) throw invalid(`${count} partitions are too many.`);
    callMany("Assert", [
      partitions
        .clipByValue(0, count - 1)
        .equal(partitions)
        .all(),
      partitions,
    ]);
    return sequence(0, count).map((i) =>
      booleanMask(data.expandDims(0), partitions.equal(i).expandDims(0)),
    );
  },
});

translate("SparseToDense", {
  inputs: 4,
  run([indices, sizes, values, background]) {
    const points = indices.reshape([-1, size(sizes)]);
    const dense = call("Fill", [sizes, background]);
    return call("TensorScatterUpdate", [dense, points, values.broadcastTo([points.dim(0)])]);
  },
});

/** How each kind of sparse segment op scales a sum of `count` rows. */
const DIVISORS = {
  Sum: undefined,
  Mean: (count: Tensor) => count,
  SqrtN: (count: Tensor) => count.sqrt(),
};

for (const [kind, divisorOf] of Object.entries(DIVISORS)) {
  translate([`SparseSegment${kind}`, `SparseSegment${kind}WithNumSegments`], {
    inputs: 3,
    run([table, indices, ids, count]) {
      const total = (x: Tensor): Tensor =>
        count ? unsortedSegmentSum(x, ids, count) : segmentSum(x, ids);
      const rows = table.gather(indices);
      return divisorOf ? total(rows).div(divisorOf(total(onesLike(rows)).maximum(1))) : total(rows);
    },
  });
}

for (const kind of ["Update", "Add", "Sub"]) {
  translate(`Inplace${kind}`, {
    inputs: 3,
    run: ([x, indices, rows]) => call(`TensorScatter${kind}`, [x, indices.expandDims(-1), rows]),
  });
}

translate("TensorStridedSliceUpdate", {
  inputs: 5,
  attrs: findOp("StridedSlice").attrs,
  run([x, begin, end, strides, value], masks) {
    const numbers = range(size(x)).reshape(shape(x));
    const chosen = call("StridedSlice", [numbers, begin, end, strides], masks);
    const inputs = [x.reshape([-1]), chosen.expandDims(-1), value.broadcastTo(shape(chosen))];
    return call("TensorScatterUpdate", inputs).reshape(shape(x));
  },
});

translate("Diag", {
  inputs: 1,
  run: ([x]) => diag(x.reshape([-1])).reshape(shape(x).tile([2])),
});

translate("DiagPart", {
  inputs: 1,
  run([x]) {
    const half = shape(x).reshape([2, -1]).at(0);
    return diagPart(x.reshape([half.prod(), half.prod()])).reshape(half);
  },
});
