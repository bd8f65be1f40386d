"""TensorFlow's side of files.test.ts: python files_tensorflow.py write|read FOLDER

`write` makes files for tracefn to read. `read` opens those that tracefn made. Each leaves what it
saw in FOLDER/write.json or FOLDER/read.json, by the name of the function below.
"""

import json
import os
import sys
import traceback

import keras
import numpy as np
import tensorflow as tf

tf1 = tf.compat.v1
OPTIMIZERS = {
    "Adam": lambda: keras.optimizers.Adam(0.1),
    "SGD": lambda: keras.optimizers.SGD(0.1, momentum=0.9),
    "RMSProp": lambda: keras.optimizers.RMSprop(0.1, momentum=0.5, centered=True),
}
ROWS = np.linspace(-1, 1, 12, dtype="float32").reshape(4, 3)


def small_model():
    model = tf.Module()
    model.w = tf.Variable([1.0, -2.0])
    model.layers = [{"a/b.c": tf.Variable(3.0)}]
    return model, [model.w, model.layers[0]["a/b.c"]]


def step(optimizer, variables):
    """Down the sum of the squares."""
    optimizer.apply_gradients([(2 * variable, variable) for variable in variables])


def write_checkpoints():
    """After two steps. Gives the variables after a third."""
    after = {}
    for name, make in OPTIMIZERS.items():
        (model, variables), optimizer = small_model(), make()
        step(optimizer, variables)
        step(optimizer, variables)
        tf.train.Checkpoint(model=model, optimizer=optimizer).save(f"theirs/{name}/é")
        step(optimizer, variables)
        after[name] = variables
    return after


def write_sliced():
    """TensorFlow 1's kind: tensors by name, in slices, in two shards."""
    os.makedirs("theirs/sliced")
    with tf1.Graph().as_default():
        variables = []
        for axis in range(2):
            with tf.device(f"/cpu:{axis}"):
                values = np.arange(200 * 3).reshape(200, 3)
                partitioner = tf1.fixed_size_partitioner(3, axis)
                start = tf1.constant_initializer(0)
                whole = tf1.get_variable(f"axis{axis}", values.shape, partitioner=partitioner, initializer=start)
                variables += zip(whole, np.array_split(values, 3, axis))
        with tf1.Session(config=tf1.ConfigProto(device_count={"CPU": 2})) as session:
            session.run([part.assign(value) for part, value in variables])
            tf1.train.Saver(sharded=True).save(session, os.path.abspath("theirs/sliced/model"))
    return sorted(os.listdir("theirs/sliced"))


def write_keras():
    keras.utils.set_random_seed(0)
    layers = [keras.layers.Dense(5, activation="tanh"), keras.layers.Dense(1)]
    model = keras.Sequential([keras.Input([3], name="rows"), *layers])
    model.export("theirs/keras", verbose=False)
    return model(ROWS)


def write_arrays():
    values = np.arange(24).reshape(2, 3, 4)
    kinds = ["<f2", ">f4", ">f8", "i1", ">i2", "<i4", ">i8", "u1", "<u2", ">u4", "<u8", "?"]
    arrays = {f"{np.dtype(kind).name} {order}": values.astype(kind, order) for kind in kinds for order in "CF"}
    np.savez("theirs/plain.npz", **arrays)
    np.savez_compressed("theirs/compressed.npz", **arrays)
    return list(arrays)


def read_checkpoints():
    """Takes the third step."""
    after = {}
    for name, make in OPTIMIZERS.items():
        (model, variables), optimizer = small_model(), make()
        optimizer.build(variables)
        prefix = tf.train.latest_checkpoint(f"ours/{name}")
        tf.train.Checkpoint(model=model, optimizer=optimizer).restore(prefix).assert_consumed()
        stored = tf.train.load_checkpoint(prefix).get_tensor("model/w/.ATTRIBUTES/VARIABLE_VALUE")
        np.testing.assert_equal(stored, model.w.numpy())
        step(optimizer, variables)
        after[name] = variables
    return after


def read_model():
    model = tf.saved_model.load("ours/model")
    predict, count = model.signatures["serving_default"], model.signatures["count"]
    first = predict(tf.constant(ROWS))
    optimizer = keras.optimizers.SGD(0.1)
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(predict(rows=tf.constant(ROWS))["y"] ** 2)
    variables = model.trainable_variables
    optimizer.apply(tape.gradient(loss, variables), variables)
    counts = [count(by=tf.constant(2), **{"a-b": tf.constant(3)}) for _ in range(2)]
    tf.saved_model.save(model, "theirs/again", signatures=dict(model.signatures))
    names = [variable.name for variable in model.variables]
    return {"first": first, "trained": predict(rows=tf.constant(ROWS)), "counts": counts, "names": names}


def read_model_as_a_server():
    with tf1.Session(graph=tf1.Graph()) as session:
        signature = tf1.saved_model.load(session, ["serve"], "ours/model").signature_def["serving_default"]
        fetches = {key: info.name for key, info in signature.outputs.items()}
        return session.run(fetches, {signature.inputs["rows"].name: ROWS})


def read_frozen():
    with open("ours/frozen.pb", "rb") as file:
        graph = tf1.GraphDef.FromString(file.read())
    with tf1.Session(graph=tf1.Graph()) as session:
        tf1.import_graph_def(graph, name="")
        return session.run("y:0", {"rows:0": ROWS})


def read_control_flow():
    """The gradient of each signature by its input and by its variable."""
    model = tf.saved_model.load("ours/control")

    def differentiate(function):
        x = tf.constant([0.5, -0.25, 1.0])
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x=x)["output_0"]
        return tape.gradient(y, [x, *function.variables])

    return {name: attempt(differentiate, function) for name, function in model.signatures.items()}


def read_keras():
    model = tf.saved_model.load("ours/keras")
    return model.signatures["serving_default"](rows=tf.constant(ROWS))


def read_arrays():
    arrays = {"alone": np.load("ours/alone.npy"), **np.load("ours/arrays.npz")}
    return {name: [array.dtype.name, array] for name, array in arrays.items()}


def attempt(function, *args):
    try:
        return function(*args)
    except Exception:
        return {"error": traceback.format_exc()}


def main(verb, folder):
    os.chdir(folder)
    jobs = {name: job for name, job in globals().items() if name.startswith(f"{verb}_")}
    seen = {name: attempt(job) for name, job in jobs.items()}
    with open(f"{verb}.json", "w") as file:
        json.dump(seen, file, default=lambda value: np.asarray(tf.convert_to_tensor(value)).tolist())


if __name__ == "__main__":
    main(*sys.argv[1:])
