"""Writes models with real TensorFlow into a folder, each with the results that it gives.

A line of cases.jsonl names a model, the options to load it with, and the calls to make.
"""
import base64
import json
import os
import sys

import keras
import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from keras import layers
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from graphs import CONTROL_FLOW, OPS, UPDATES

v1 = tf.compat.v1
folder = sys.argv[1]
random = np.random.default_rng(0)
cases = open(os.path.join(folder, "cases.jsonl"), "w")


def encode(tensors):
    protos = {key: tf.make_tensor_proto(np.asarray(value)) for key, value in tensors.items()}
    return {key: base64.b64encode(p.SerializeToString()).decode() for key, p in protos.items()}


def record(name, calls, options=None, **more):
    calls = [{part: encode(tensors) for part, tensors in call.items()} for call in calls]
    print(json.dumps({"name": name, "options": options or {}, "calls": calls, **more}), file=cases)


def write(name, data):
    with open(os.path.join(folder, name), "wb") as file:
        file.write(data)


def probe(y):
    """Weighs each element differently, so that a gradient in the wrong place shows."""
    return tf.reduce_sum(y * tf.reshape(tf.sin(tf.range(tf.size(y), dtype=y.dtype)), tf.shape(y)))


def graph_case(name, build, samples, sizes_known=True, differentiable=True, as_text=False):
    with tf.Graph().as_default() as graph:
        shape_of = lambda x: x.shape if sizes_known else [None] * x.ndim
        xs = [v1.placeholder(x.dtype, shape_of(x), f"x{i}") for i, x in enumerate(samples[0])]
        ys = {f"y{i}": tf.identity(y, f"y{i}") for i, y in enumerate(tf.nest.flatten(build(*xs)))}
        definition = graph.as_graph_def()
        gradients = {}
        if differentiable and ys["y0"].dtype.is_floating:
            gradients["x0"] = tf.convert_to_tensor(tf.gradients(probe(ys["y0"]), xs[0])[0])
        with v1.Session() as session:
            calls = []
            for sample in samples:
                outputs, slopes = session.run([ys, gradients], dict(zip(xs, sample)))
                inputs = {f"x{i}": x for i, x in enumerate(sample)}
                calls.append({"inputs": inputs, "outputs": outputs, "gradients": slopes})
    text = text_format.MessageToString(definition).encode()
    write(name, text if as_text else definition.SerializeToString())
    record(name, calls, {"outputs": list(ys)})


def normal(*shape):
    return random.normal(size=shape).astype("float32")


def session_case(name, build, shapes, calls=2):
    """A SavedModel of TensorFlow 1, whose one signature may change its variables."""
    with tf.Graph().as_default(), v1.Session() as session:
        xs = {f"x{i}": v1.placeholder("float32", shape) for i, shape in enumerate(shapes)}
        ys = {f"y{i}": y for i, y in enumerate(tf.nest.flatten(build(*xs.values())))}
        session.run([v1.global_variables_initializer(), v1.local_variables_initializer()])
        builder = v1.saved_model.Builder(os.path.join(folder, name))
        signature = v1.saved_model.predict_signature_def(xs, ys)
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            {"serving_default": signature},
            main_op=v1.local_variables_initializer(),
        )
        builder.save(as_text=name.endswith("text"))
        made = []
        for _ in range(calls):
            inputs = {key: normal(*shape) for key, shape in zip(xs, shapes)}
            outputs = session.run(ys, {xs[key]: value for key, value in inputs.items()})
            made.append({"inputs": inputs, "outputs": outputs})
    record(name, made)


def cnn(x):
    x = layers.ZeroPadding2D(((0, 1), (0, 1)))(layers.Rescaling(2.0, -1)(x))
    x = layers.ReLU(6.0)(layers.BatchNormalization()(layers.Conv2D(4, 3, strides=2)(x)))
    skip = layers.SeparableConv2D(4, 3, padding="same", dilation_rate=2, activation="swish")(x)
    x = layers.Conv2DTranspose(3, 3, strides=2, padding="same")(layers.MaxPooling2D()(skip))
    x = layers.UpSampling2D()(layers.Concatenate()([x, skip]))
    return layers.Dense(3, activation="softmax")(layers.GlobalAveragePooling2D()(x))


def recurrent(x):
    x = layers.LSTM(4, return_sequences=True)(layers.Embedding(20, 3, mask_zero=True)(x))
    return layers.GRU(2)(x)


def transformer(x):
    x = layers.Embedding(20, 4)(x)
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 2)(x, x, use_causal_mask=True))
    return layers.Dense(3, activation="gelu")(x)


def keras_cases(build, shape, sample, save):
    x = keras.Input(shape, dtype=str(sample.dtype), name="x")
    model = keras.Model(x, build(x))
    with tf.GradientTape() as tape:
        y = model(sample)
        total = probe(y)
    slopes = tape.gradient(total, model.trainable_variables)
    norms = sorted(float(tf.norm(tf.convert_to_tensor(slope))) for slope in slopes)
    name = build.__name__
    key = save(model, os.path.join(folder, name))
    record(name, [{"inputs": {key: sample}, "outputs": {"output_0": y}}], gradientNorms=norms)
    traced = tf.function(model).get_concrete_function(tf.TensorSpec(x.shape, x.dtype, "x"))
    frozen = convert_variables_to_constants_v2(traced).graph.as_graph_def()
    write(f"{name}.pb", frozen.SerializeToString())
    record(f"{name}.pb", [{"inputs": {"x": sample}, "outputs": {"Identity": y}}])


def export(model, path):
    model.export(path, verbose=False)
    return "x"


def save(model, path):
    tf.saved_model.save(model, path)
    return "inputs"


keras.utils.set_random_seed(0)
tokens = np.array([[3, 7, 1, 0, 0], [9, 2, 19, 4, 5]], "int32")
keras_cases(cnn, (8, 8, 3), normal(2, 8, 8, 3), save)
keras_cases(recurrent, (None,), tokens, export)
keras_cases(transformer, (5,), tokens, export)

for i, (name, (build, inputs, *traits)) in enumerate(OPS.items()):
    sample = [normal(*x) if isinstance(x, tuple) else np.asarray(x) for x in inputs]
    known = "any size" not in traits
    graph_case(name, build, [sample], known, "no gradient" not in traits, as_text=i % 2 == 0)

for version, switch in [("v2", v1.enable_control_flow_v2), ("v1", v1.disable_control_flow_v2)]:
    switch()
    for name, build in CONTROL_FLOW.items():
        samples = [[normal(4, 3), np.int32(n)] for n in (1, 2, 3)]
        graph_case(f"{name} {version}", build, samples, differentiable=name != "growing")

for name, build in UPDATES.items():
    for kind in ("reference", "resource text"):
        session_case(f"{name} {kind}", lambda x: build(x, kind != "reference"), [(3, 2)])
