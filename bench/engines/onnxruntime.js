import * as ort from "onnxruntime-web";
import protobuf from "protobufjs";
import { mapValues } from "../data.js";

/** As much of ONNX's format as a graph of float32 tensors needs. */
const Model = protobuf
  .parse(
    `syntax = "proto2";
    message Model { optional int64 irVersion = 1; optional Graph graph = 7; repeated Set opsets = 8; }
    message Set { optional int64 version = 2; }
    message Graph {
      repeated Node nodes = 1; optional string name = 2; repeated Tensor initializers = 5;
      repeated Value inputs = 11; repeated Value outputs = 12;
    }
    message Node {
      repeated string inputs = 1; repeated string outputs = 2; optional string type = 4;
      repeated Attribute attributes = 5;
    }
    message Attribute { optional string name = 1; optional float f = 2; optional int32 type = 20; }
    message Tensor {
      repeated int64 dims = 1; optional int32 dtype = 2; optional string name = 8;
      optional bytes bytes = 9;
    }
    message Value { optional string name = 1; optional Type type = 2; }
    message Type { optional TensorType tensor = 1; }
    message TensorType { optional int32 dtype = 1; optional Shape shape = 2; }
    message Shape { repeated Dim dims = 1; }
    message Dim { optional int64 size = 1; }`,
  )
  .root.lookupType("Model");

/** The code of float32, both as a dtype and as an attribute's type. */
const FLOAT = 1;

/** Operations on the names of values, which append to `nodes`. */
function operations(nodes) {
  function node(type, inputs, ...attributes) {
    const output = `${type}_${nodes.length}`;
    nodes.push({ type, inputs, outputs: [output], attributes });
    return output;
  }
  return {
    add: (a, b) => node("Add", [a, b]),
    mul: (a, b) => node("Mul", [a, b]),
    tanh: (x) => node("Tanh", [x]),
    matmul: (a, b) => node("MatMul", [a, b]),
    gelu: (x) => node("Gelu", [x]),
    softmax: (x) => node("Softmax", [x]),
    layerNorm: (x, scale, offset, { epsilon }) =>
      node("LayerNormalization", [x, scale, offset], { name: "epsilon", type: FLOAT, f: epsilon }),
    dense(x, weights, bias, { relu }) {
      const y = node("Gemm", [x, weights, bias]);
      return relu ? node("Relu", [y]) : y;
    },
  };
}

function encodeModel({ inputs, weights, program }) {
  const nodes = [];
  const names = mapValues({ ...inputs, ...weights }, (_, name) => name);
  const result = program(operations(nodes), names);
  const value = (name, dims) => ({
    name,
    type: { tensor: { dtype: FLOAT, shape: dims && { dims: dims.map((size) => ({ size })) } } },
  });
  const initializer = ([name, { shape, data }]) => {
    return { name, dtype: FLOAT, dims: shape, bytes: new Uint8Array(data.buffer) };
  };
  const graph = {
    name: "workload",
    nodes,
    initializers: Object.entries(weights).map(initializer),
    inputs: Object.entries(inputs).map(([name, { shape }]) => value(name, shape)),
    outputs: [value(result)],
  };
  return Model.encode({ irVersion: 9, opsets: [{ version: 20 }], graph }).finish();
}

export function start({ threads }) {
  ort.env.wasm.numThreads = threads;
}

export async function compile(workload) {
  const options = { executionProviders: ["wasm"], graphOptimizationLevel: "all" };
  const session = await ort.InferenceSession.create(encodeModel(workload), options);
  // These only wrap the arrays, which each run copies in.
  const feeds = mapValues(workload.inputs, ({ shape, data }) => new ort.Tensor(data, shape));
  return async () => (await session.run(feeds))[session.outputNames[0]].data;
}
