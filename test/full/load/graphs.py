"""Small graphs of the ops that tracefn translates. A tuple among the inputs is a random tensor's shape."""
import numpy as np
import tensorflow as tf

v1, raw = tf.compat.v1, tf.raw_ops
IMAGES, VOLUMES = (2, 5, 7, 3), (2, 5, 4, 5, 2)
NO_GRADIENT, ANY_SIZE = "no gradient", "any size"


def ints(*values):
    return np.array(values, "int32")


def floats(*values):
    return np.array(values, "float32")


def wave(*shape):
    return np.sin(np.arange(np.prod(shape), dtype="float32")).reshape(shape)


def batch_norm(op, is_training):
    def build(x, a, b):
        mean, variance = ([], []) if is_training else (b, a * a)
        return op(x=x, scale=a, offset=b, mean=mean, variance=variance, is_training=is_training)[0]

    return build, [IMAGES, (3,), (3,)]


def tensor_array(x):
    array = tf.TensorArray("float32", 3, infer_shape=False).split(x, [1, 2, 1])
    return array.concat()


OPS = {
    "BatchMatMul": (lambda a, b: raw.BatchMatMul(x=a, y=b, adj_y=True), [(2, 3, 4), (2, 5, 4)]),
    "BatchMatMulV3": (lambda a, b: raw.BatchMatMulV3(x=a, y=b, Tout="float32"), [(2, 3, 4), (4, 2)]),
    "Concat": (lambda a, b: raw.Concat(concat_dim=1, values=[a, b]), [(2, 3), (2, 1)]),
    "Gather": (lambda x: raw.Gather(params=x, indices=[2, 0, 2]), [(3, 2)]),
    "Reverse": (lambda x: raw.Reverse(tensor=x, dims=[False, True]), [(3, 2)]),
    "FusedBatchNorm": batch_norm(raw.FusedBatchNorm, False),
    "FusedBatchNormV2": batch_norm(raw.FusedBatchNormV2, True),
    "MaxPoolV2": (lambda x: raw.MaxPoolV2(input=x, ksize=[1, 2, 3, 1], strides=[1, 2, 1, 1], padding="SAME"), [IMAGES]),
    "MatrixDiag": (lambda x: raw.MatrixDiagPart(input=raw.MatrixSetDiag(input=raw.MatrixDiag(diagonal=x), diagonal=x * x)), [(2, 3)]),
    "MatrixDiagPartV2": (lambda x: raw.MatrixDiagPartV2(input=x, k=[-1, 1], padding_value=7.0), [(3, 3)], NO_GRADIENT),
    "Diag": (lambda x: [raw.Diag(diagonal=x), raw.DiagPart(input=raw.Diag(diagonal=x) + 1)], [(2, 3)]),
    "SpaceToBatch": (lambda x: raw.BatchToSpace(input=raw.SpaceToBatch(input=x, paddings=[[1, 0], [0, 1]], block_size=2), crops=[[0, 1], [1, 1]], block_size=2), [IMAGES]),
    "LinSpace": (lambda x: [raw.LinSpace(start=x[0], stop=x[1], num=n) for n in (5, 1)], [(2,)], NO_GRADIENT),
    "NonMaxSuppression": (lambda b, s: [op(boxes=b, scores=s, max_output_size=4, iou_threshold=0.1) for op in (raw.NonMaxSuppression, raw.NonMaxSuppressionV2)], [(8, 4), (8,)]),
    # One image: from the second on, TensorFlow's results differ from those of the three ops apart.
    "FusedResizeAndPadConv2D": (lambda x, w: raw.FusedResizeAndPadConv2D(input=x, size=[6, 4], paddings=[[0, 0], [1, 1], [1, 2], [0, 0]], filter=w, mode="REFLECT", strides=[1, 1, 1, 1], padding="VALID"), [(1, 5, 7, 3), (2, 2, 3, 2)], NO_GRADIENT),
    "TensorListScatterV2": (lambda x: raw.TensorListConcat(input_handle=raw.TensorListScatterV2(tensor=x, indices=[1, 0], element_shape=[3, 2], num_elements=2), element_dtype="float32", element_shape=[3, 2]), [(2, 3, 2)], NO_GRADIENT),
    "LRN": (lambda x: tf.nn.lrn(x, 2, 1.5, 0.3, 0.75), [(1, 2, 2, 7)]),
    "ExtractImagePatches": (lambda x: tf.image.extract_patches(x, [1, 2, 3, 1], [1, 2, 1, 1], [1, 1, 2, 1], "SAME"), [IMAGES]),
    "Dilation2D": (lambda x: raw.Dilation2D(input=x, filter=wave(2, 3, 3), strides=[1, 2, 3, 1], rates=[1, 2, 1, 1], padding="SAME"), [IMAGES], ANY_SIZE),
    "MaxPoolWithArgmax": (lambda x: [*tf.nn.max_pool_with_argmax(x, 3, 2, "SAME"), tf.nn.max_pool_with_argmax(tf.round(x), 2, 1, "VALID", include_batch_in_index=True)[1]], [IMAGES]),
    "Conv3D": (lambda x: tf.nn.conv3d(x, wave(3, 2, 2, 2, 3), [1, 2, 1, 2, 1], "SAME"), [VOLUMES], ANY_SIZE),
    "Conv3D valid": (lambda x, w: tf.nn.conv3d(x, w, [1, 2, 1, 1, 1], "VALID"), [VOLUMES, (2, 2, 3, 2, 3)]),
    "Conv3DBackpropInputV2": (lambda x, w: [tf.nn.conv3d_transpose(x, w, [2, 10, 4, 9, 3], [1, 2, 1, 2, 1], "SAME"), tf.nn.conv3d_transpose(x, w, [2, 12, 5, 6, 3], [1, 2, 1, 1, 1], "VALID")], [VOLUMES, (3, 2, 2, 3, 2)]),
    "MaxPool3D": (lambda x: tf.nn.max_pool3d(x, [3, 2, 2], [2, 1, 2], "SAME"), [VOLUMES]),
    "AvgPool3D": (lambda x: tf.nn.avg_pool3d(x, [3, 2, 2], [2, 1, 2], "SAME"), [VOLUMES], ANY_SIZE),
    "ResizeBicubic": (lambda x: [raw.ResizeBicubic(images=x, size=[9, 4], **grid) for grid in ({"half_pixel_centers": True}, {"align_corners": True}, {})], [IMAGES], ANY_SIZE),
    "ResizeArea": (lambda x: [raw.ResizeArea(images=x, size=[7, 3], align_corners=a) for a in (False, True)], [IMAGES], NO_GRADIENT),
    "ScaleAndTranslate": (lambda x: [raw.ScaleAndTranslate(images=x, size=[8, 4], scale=[1.4, 0.6], translation=[1.2, -0.3], kernel_type=k, antialias=i % 3 < 2) for i, k in enumerate("lanczos3 lanczos1 lanczos5 gaussian box triangle keyscubic mitchellcubic".split())], [IMAGES]),
    "CropAndResize": (lambda x, b: [tf.image.crop_and_resize(x, b, [1, 0], s, m, 9.0) for s, m in (([3, 4], "bilinear"), ([1, 5], "nearest"))], [IMAGES, floats([0.1, 0.2, 0.9, 0.75], [0.8, -0.3, 0.1, 1.1])]),
    "ImageProjectiveTransformV3": (lambda x, t: [raw.ImageProjectiveTransformV3(images=x, transforms=t, output_shape=[6, 8], fill_value=2.0, interpolation=i, fill_mode=m) for i, m in (("BILINEAR", "CONSTANT"), ("NEAREST", "NEAREST"), ("BILINEAR", "REFLECT"), ("NEAREST", "WRAP"))], [IMAGES, floats([1.93, -0.41, -3.17, 0.37, 1.51, -2.23, 0.011, 0.023])], NO_GRADIENT),
    "LowerBound": (lambda s, x: [tf.searchsorted(s, x, side) for side in ("left", "right")], [ints([1, 3, 3, 7]), ints([3, 0, 9, 4])]),
    "Bucketize": (lambda x: raw.Bucketize(input=x, boundaries=[0.0, 0.5, 2.0]), [floats(-1, 0, 0.5, 0.7, 3)]),
    "InTopK": (lambda x, t: [raw.InTopK(predictions=x, targets=t, k=2), tf.math.in_top_k(t, x, 3)], [(5, 4), ints(0, 3, 1, 2, 7)]),
    "Bincount": (lambda w, x: [raw.Bincount(arr=x, size=4, weights=weights) for weights in (w, floats())], [(5,), ints(1, 3, 1, 0, 6)], NO_GRADIENT),
    "DenseBincount": (lambda x: [raw.DenseBincount(input=x, size=3, weights=floats(), binary_output=b) for b in (False, True)], [ints([1, 1, 3], [2, 0, 2])], NO_GRADIENT),
    "DynamicPartition": (lambda x, p: tf.dynamic_partition(x, p, 3), [(4, 2), ints(0, 2, 0, 2)]),
    "SparseToDense": (lambda x: [raw.SparseToDense(sparse_indices=[[0, 1], [2, 0]], output_shape=[3, 2], sparse_values=x, default_value=5.0), raw.SparseToDense(sparse_indices=[1, 2], output_shape=[4], sparse_values=x[0], default_value=0.0)], [(2,)]),
    "SparseSegment": (lambda x: [tf.sparse.segment_mean(x, [0, 2, 1], [0, 0, 2]), tf.sparse.segment_sum(x, [1, 1], [0, 0], num_segments=2), tf.sparse.segment_sqrt_n(x, [0, 2], [1, 1])], [(3, 2)]),
    "InplaceAdd": (lambda x: [op(x=x + i, i=[2], v=[[1.0, 2.0]]) for i, op in enumerate((raw.InplaceAdd, raw.InplaceUpdate), 1)], [(3, 2)], NO_GRADIENT),
    "TensorStridedSliceUpdate": (lambda x, y: raw.TensorStridedSliceUpdate(input=x, begin=[0, 1], end=[4, 3], strides=[2, 1], value=y), [(4, 3), (2, 2)]),
    "EuclideanNorm": (lambda x: tf.math.reduce_euclidean_norm(x, 1), [(3, 4)]),
    "Cross": (tf.linalg.cross, [(2, 3), (2, 3)]),
    "AdjustContrastv2": (lambda x: tf.image.adjust_contrast(x, 1.7), [IMAGES], NO_GRADIENT),
    "RGBToHSV": (lambda x: [raw.RGBToHSV(images=abs(x)), raw.HSVToRGB(images=tf.sigmoid(x)), raw.AdjustHue(images=x, delta=-0.3), raw.AdjustSaturation(images=abs(x), scale=1.4)], [IMAGES], NO_GRADIENT),
    "CombinedNonMaxSuppression": (lambda b, s: [*tf.image.combined_non_max_suppression(b, s, 2, 9, 0.1, 0.2), *tf.image.combined_non_max_suppression(b[:, :, :1], s, 7, 30, 0.1, 0.0, True, False)], [(2, 6, 3, 4), (2, 6, 3)], NO_GRADIENT),
    "ApproximateEqual": (lambda x: raw.ApproximateEqual(x=x, y=x * x, tolerance=0.5), [(6,)]),
    "FakeQuant": (lambda x: [tf.quantization.fake_quant_with_min_max_vars(x, -0.7, 1.1, 4, True), tf.quantization.fake_quant_with_min_max_args(x, 0.1, 1.0), tf.quantization.fake_quant_with_min_max_vars_per_channel(x, [-1.0, -2.0], [1.3, -0.1], 3)], [(9, 2)]),
}


def branches(x, n):
    is_odd = tf.equal(n % 2, 1)
    inner = lambda: tf.cond(n > 2, lambda: x * x, lambda: tf.ones_like(x))
    a, b = tf.cond(is_odd, lambda: (inner(), x + 1), lambda: (tf.sin(x), x))
    return tf.cond(is_odd, lambda: a * b, lambda: a - b), b


def nested_loops(x, n):
    def outer(i, y):
        inner = lambda j, z: (j + 1, tf.cond(j > 0, lambda: tf.tanh(z) * x, lambda: z + 1))
        return i + 1, tf.while_loop(lambda j, _: j <= i, inner, (0, y))[1]

    return tf.cond(n > 1, lambda: tf.while_loop(lambda i, _: i < n, outer, (0, x))[1], lambda: -x)


def growing(x, n):
    body = lambda i, y: (i + 1, tf.concat([y, y[:1] * 2], 0))
    shapes = (tf.TensorShape([]), tf.TensorShape([None, 3]))
    return tf.while_loop(lambda i, _: i < n, body, (0, x), shapes)[1]


CONTROL_FLOW = {
    "branches": branches,
    "nested loops": nested_loops,
    "growing": growing,
    "scan": lambda x, n: tf.scan(lambda total, row: tf.tanh(total) + row, x[: n + 1]),
    "split": lambda x, n: tensor_array(x),
    "case": lambda x, n: tf.switch_case(n - 1, [lambda: x * 2, lambda: x * x, lambda: tf.exp(x)]),
}


def variable(is_resource, **options):
    return v1.Variable(wave(3, 2), use_resource=is_resource, **options)


def after(update, w):
    with tf.control_dependencies([update]):
        return w.read_value() + 0


def trained(optimizer):
    def build(x, is_resource):
        w = variable(is_resource)
        return after(optimizer().apply_gradients([(x, w)]), w)

    return build


def scattered(x, is_resource):
    w, y = variable(is_resource), x
    for op in (v1.scatter_add, v1.scatter_mul, v1.scatter_max, v1.scatter_div, v1.scatter_sub):
        y = after(op(w, [2, 0, 2], y * 0.5 + 2), w)
    return after(v1.scatter_nd_add(w, [[1, 1]], y[0, :1]), w)


def local(x, is_resource):
    w = variable(is_resource, collections=[v1.GraphKeys.LOCAL_VARIABLES])
    return after(v1.assign_add(w, x * variable(is_resource)), w)


def partitioned(x, is_resource):
    partitioner = v1.fixed_size_partitioner(2)
    table = v1.get_variable("table", [5, 2], partitioner=partitioner, use_resource=is_resource)
    return tf.nn.embedding_lookup(table, [4, 0, 3]) * x


UPDATES = {
    "momentum": trained(lambda: v1.train.MomentumOptimizer(0.1, 0.9, use_nesterov=True)),
    "adam": trained(lambda: v1.train.AdamOptimizer(0.1)),
    "rmsprop": trained(lambda: v1.train.RMSPropOptimizer(0.1, momentum=0.5)),
    "adagrad": trained(lambda: v1.train.AdagradOptimizer(0.1)),
    "scatter": scattered,
    "local variable": local,
    "partitioned": partitioned,
}
