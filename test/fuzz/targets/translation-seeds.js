/** A valid call of each op that only files hold. */
import { findTranslation, translatedOps } from "../../../src/formats/graph/translations/index.js";

const floats = (...shape) => ({ form: "fed", dtype: "float32", shape, values: [0.25, 0.5, 0.75] });
const ints = (values, shape = Array.isArray(values) ? [values.length] : []) => ({
  form: "constant",
  dtype: "int32",
  shape,
  values: [values].flat(),
});
const fed = (input) => ({ ...input, form: "fed" });
const copies = (count, input) => new Array(count).fill(input);

const [scalar, vector, matrix] = [floats(), floats(2), floats(2, 2)];
const [images, filter] = [floats(2, 4, 4, 2), floats(2, 2, 2, 2)];
const [volumes, cube] = [floats(1, 3, 3, 3, 2), floats(2, 2, 2, 2, 2)];
const [list, variable] = ["list", "variable"].map((form) => ({ ...matrix, form }));
const [ids, size, margins] = [fed(ints([0, 1])), ints([3, 2]), ints([0, 0, 1, 1], [4, 2])];
const flag = { ...ints([1, 0]), dtype: "bool" };
const [dtype, ones, padding] = ["float32", [1, 1, 1, 1], "SAME"];
const plane = { strides: ones, rates: ones, ksize: [1, 2, 2, 1], ksizes: [1, 2, 2, 1], padding };
const space = { strides: [1, 1, 1, 1, 1], ksize: [1, 2, 2, 2, 1], padding };
const fused_ops = ["BiasAdd", "Relu"];

/** The first pattern that matches an op's name gives its inputs and attributes. */
const CALLS = [
  [/^(ApproximateEqual|Prelu|BatchMatMul|InvGrad)$/, [matrix, matrix]],
  [/^BatchMatMulV3/, [matrix, matrix], { Tout: dtype }],
  [/^(EuclideanNorm|Gather|ResourceGather)$/, [matrix, ints([0])]],
  [/^Cross/, copies(2, floats(2, 3))],
  [/^Adjust/, [floats(2, 2, 3), scalar]],
  [/RGB/, [floats(2, 3)]],
  [/^FakeQuantWithMinMaxVars/, [matrix, scalar, { ...scalar, values: [2] }]],
  [/^Combined/, [floats(1, 3, 1, 4), floats(1, 3, 2), ints(2), ints(3), scalar, scalar]],
  [/^_FusedMatMul/, [matrix, matrix, vector], { fused_ops }],
  [/^_FusedConv2D/, [images, filter, vector], { ...plane, fused_ops }],
  [/Depthwise/, [images, filter], plane],
  [/FusedBatchNormGrad/, [images, images, ...copies(3, vector)]],
  [
    /BatchNorm/,
    [images, ...copies(4, vector)],
    { variance_epsilon: 1, scale_after_normalization: true },
  ],
  [/^FusedPad/, [images, margins, filter], { ...plane, mode: "SYMMETRIC" }],
  [/^FusedResize/, [images, size, margins, filter], { ...plane, mode: "REFLECT" }],
  [/^(Lower|Upper)Bound/, [matrix, matrix]],
  [/^Bucketize/, [matrix], { boundaries: [0, 0.5] }],
  [/^InTopK/, [matrix, ids, ints(1)], { k: 1 }],
  [/Bincount/, [ids, ints(3), vector]],
  [/^DynamicPartition/, [matrix, ids], { num_partitions: 2 }],
  [/^SparseToDense/, [ids, ints([3]), vector, scalar]],
  [/^SparseSegment.*Num/, [matrix, ids, ids, ints(3)]],
  [/^SparseSegment/, [matrix, ids, ids]],
  [/^Inplace/, [matrix, ids, matrix]],
  [/^TensorStridedSliceUpdate/, [matrix, ints([0]), ints([1]), ints([1]), floats(1, 2)]],
  [/^TensorArrayV3/, [ints(2)], { dtype, element_shape: [2] }],
  [/^TensorArrayWrite/, [flag, ints(0), vector, list]],
  [/^TensorArrayRead/, [flag, ints(0), list], { dtype }],
  [/^TensorArrayGather/, [flag, ids, list], { dtype }],
  [/^TensorArrayScatter/, [flag, ids, matrix, list]],
  [/^TensorArraySplit/, [flag, floats(4), { ...ints([2, 2]), dtype: "int64" }, list]],
  [/^TensorArray/, [flag, list], { dtype }],
  [/^TensorListConcat/, [list], { element_dtype: dtype }],
  [/^TensorListScatter/, [matrix, ids, ints([2]), ints(3)]],
  [/^BiasAdd/, [matrix, vector]],
  [/^Concat/, [ints(0), matrix, matrix]],
  [/^NonMaxSuppressionV2/, [floats(2, 4), vector, ints(2), scalar]],
  [/^NonMaxSuppression/, [floats(2, 4), vector, ints(2)]],
  [/Stitch/, [ids, matrix]],
  [/^MatrixDiagV2/, [vector, ints(0), ints(-1), ints(-1), scalar]],
  [/^MatrixDiagPartV2/, [matrix, ints(0), scalar]],
  [/^MatrixSetDiagV2/, [matrix, vector, ints(0)]],
  [/^MatrixSetDiag/, [matrix, vector]],
  [/^(SpaceToBatch|BatchToSpace)/, [floats(4, 2, 2, 1), ints([0], [2, 2])], { block_size: 2 }],
  [/^Reverse/, [matrix, flag]],
  [/^MaxPoolV2/, [images, ints(plane.ksize), ints(ones)], { padding }],
  [/^LinSpace/, [scalar, scalar, ints(3)]],
  [/^RandomUniformInt/, [size, ints(0), ints(5)]],
  [/^(Empty|RandomUniform|RandomStandard|Truncated)/, [size], { dtype }],
  [/Multinomial/, [matrix, ints(3), size]],
  [/^StatelessRandomGetKey/, [size]],
  [/^ScaleAndTranslate/, [images, size, vector, vector]],
  [/^Resize/, [images, size]],
  [/Assign/, [variable, matrix]],
  [/ScatterNd/, [variable, ints([0], [1, 1]), floats(1, 2)]],
  [/Scatter/, [variable, ids, matrix]],
  [/GradientDescent/, [variable, scalar, matrix]],
  [/Momentum/, [variable, variable, scalar, matrix, scalar]],
  [/Adam/, [...copies(3, variable), ...copies(6, scalar), matrix]],
  [/RMSProp/, [...copies(3, variable), ...copies(4, scalar), matrix]],
  [/Adagrad/, [variable, variable, scalar, scalar, matrix]],
  [/^ResourceGatherNd/, [variable, ids]],
  [/^Conv3DBackprop/, [ints(volumes.shape), cube, volumes], space],
  [/3D$/, [volumes, cube], space],
  [/^CropAndResize/, [images, floats(2, 4), ids, size]],
  [/^ImageProjective/, [images, floats(1, 8), size], { interpolation: "BILINEAR" }],
  [/^(ExtractImagePatches|Dilation2D|MaxPoolWithArgmax|LRN)/, [images, floats(2, 2, 2)], plane],
  [/./, [matrix], { k: 1, dtype, shape: [2], message: "" }],
];

const NO_OUTPUT = /^Resource(?!Gather)|^(Assign|Scatter|Apply)|Close|ControlTrigger|DisableCopy/;

export function translationSeeds() {
  // The graphDef target has the loops.
  return translatedOps()
    .filter((op) => op !== "LoopCond")
    .map((op) => {
      const [, given, values = {}] = CALLS.find(([pattern]) => pattern.test(op));
      const inputs = op === "ResourceGather" ? given.with(0, variable) : given;
      const { attrs: schema, outputs } = findTranslation(op);
      const attrs = Object.entries(schema).map(([key, x]) => [key, values[key] ?? x.defaultValue]);
      const count = NO_OUTPUT.test(op) ? 0 : (outputs?.length ?? 1);
      return { op, attrs: Object.fromEntries(attrs), inputs, outputs: count };
    });
}
