"""Runs exported libraries in TensorFlow: python tensorflow_runner.py JOBS.json ANSWERS.json

A job has a base64 `library`, base64 TensorProtos for its `inputs` and for the initial values of
its `resources`, and a number of `calls`. Each way to run it answers with the last call's
`outputs` and the final `resources`, or with an `error`. A job may name its `ways`.
A job with a `twin` in place of a library asks for the gradient of that function of control_flow.py.
"""

import base64
import json
import sys

sys.dont_write_bytecode = True

import control_flow
import tensorflow as tf
from tensorflow.core.framework import function_pb2, tensor_pb2
from tensorflow.python.eager import context, execute, wrap_function
from tensorflow.python.saved_model import function_deserialization

# TensorFlow's CPU kernels lack the gradients of dilated and of grouped convolutions. XLA has them.
ONLY_WITH_XLA = (
    "CPU implementations do not yet support dilation rates larger than 1",
    "filter_size does not have enough elements",
    "Gradients for grouped convolutions are not supported on CPU",
)


def read_tensor(text):
    data = base64.b64decode(text)
    return tf.io.parse_tensor(data, tf.as_dtype(tensor_pb2.TensorProto.FromString(data).dtype))


def write_tensor(tensor):
    return base64.b64encode(tf.io.serialize_tensor(tensor).numpy()).decode()


def run_in_runtime(library, arguments, calls):
    """As the C API does: the FunctionDefs go to the runtime as they are."""
    runtime = context.context()
    entry = library.function[0].signature
    for function in library.function:
        runtime.add_function_def(function)
    try:
        for _ in range(calls):
            outputs = execute.execute(entry.name, len(entry.output_arg), arguments, None, runtime)
        return outputs
    finally:
        for function in library.function:
            runtime.remove_function(function.signature.name)


def run_in_python(library, arguments, calls, jit_compile=False):
    """As loading a SavedModel does: shapes are inferred, calls inlined, and Grappler rewrites."""
    entry = library.function[0].signature
    dtypes = [tf.as_dtype(output.type) for output in entry.output_arg]
    name = entry.name  # Loading changes it.
    loaded = function_deserialization.load_function_def_library(library)[name]

    @tf.function(autograph=False, jit_compile=jit_compile)
    def call(*args):
        results = tf.raw_ops.StatefulPartitionedCall(args=args, Tout=dtypes, f=loaded)
        return results if dtypes else []

    for _ in range(calls):
        outputs = call(*arguments)
    return outputs


def run_with_xla(library, arguments, calls):
    return run_in_python(library, arguments, calls, jit_compile=True)


def differentiate(library, arguments, calls):
    loaded = function_deserialization.load_function_def_library(library)
    graph = loaded[library.function[0].signature.name].graph
    function = wrap_function.function_from_graph_def(
        graph.as_graph_def(), graph.inputs[0].name, graph.outputs[0].name
    )
    return pull_back(function, *arguments)


def pull_back(function, x, seed):
    """TensorFlow's own gradient by `x`, where `seed` is that of the one result."""
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return [tape.gradient(y, x, seed)]


def answer(job, run):
    library = function_pb2.FunctionDefLibrary.FromString(base64.b64decode(job["library"]))
    variables = [tf.Variable(read_tensor(text)) for text in job["resources"]]
    arguments = [read_tensor(text) for text in job["inputs"]] + [v.handle for v in variables]
    try:
        outputs = run(library, arguments, job["calls"])
    except Exception as error:
        if run is not run_with_xla and any(limit in str(error) for limit in ONLY_WITH_XLA):
            return answer(job, run_with_xla)
        return {"error": f"{type(error).__name__}: {error}"[:2000]}
    return {
        "outputs": [write_tensor(x) for x in outputs or []],
        "resources": [write_tensor(v.read_value()) for v in variables],
    }


def answer_for_twin(job):
    function = tf.function(getattr(control_flow, job["twin"]), autograph=False)
    return write_tensor(pull_back(function, *map(read_tensor, job["inputs"]))[0])


def main(jobs_path, answers_path):
    with open(jobs_path) as file:
        jobs = json.load(file)
    ways = {"runtime": run_in_runtime, "python": run_in_python, "gradient": differentiate}
    answers = [
        answer_for_twin(job)
        if "twin" in job
        else {name: answer(job, ways[name]) for name in job.get("ways", ["runtime", "python"])}
        for job in jobs
    ]
    with open(answers_path, "w") as file:
        json.dump(answers, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
