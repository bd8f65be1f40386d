/** Writes a workload as an ONNX model. */
import protobuf from "protobufjs";
import { mapValues } from "../data.js";

/** As much of ONNX's format as a graph of float32 tensors needs. */
const Model = protobuf
  .parse(
    `syntax = "proto2";
    message Model { optional int64 irVersion = 1; optional Graph graph = 7; repeated Set opsets = 8; }
    message Set { optional string domain = 1; optional int64 version = 2; }
    message Graph {
      repeated Node nodes = 1; optional string name = 2; repeated Tensor initializers = 5;
      repeated Value inputs = 11; repeated Value outputs = 12;
    }
    message Node {
      repeated string inputs = 1; repeated string outputs = 2; optional string type = 4;
      repeated Attribute attributes = 5; optional string domain = 7;
    }
    message Attribute {
      optional string name = 1; optional float f = 2; optional int64 i = 3; optional bytes s = 4;
      repeated int64 ints = 8; optional int32 type = 20;
    }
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

const [FLOAT32, INT64] = [1, 7];

/** onnxruntime's own operators. */
const MICROSOFT = "com.microsoft";

const float = (f) => ({ type: 1, f });
const int = (i) => ({ type: 2, i });
const string = (text) => ({ type: 3, s: Buffer.from(text) });
const ints = (...values) => ({ type: 7, ints: values });

/** Operations on the names of values, which append to `nodes` and add constants to `held`. */
function operations(nodes, held) {
  function node(type, inputs, settings = {}, { domain, skipped = [] } = {}) {
    const output = `${type}_${nodes.length}`;
    const attributes = Object.entries(settings).map(([name, value]) => ({ name, ...value }));
    nodes.push({ type, domain, inputs, outputs: [...skipped, output], attributes });
    return output;
  }
  function constant(shape, data) {
    const name = `constant_${Object.keys(held).length}`;
    held[name] = { shape, data };
    return name;
  }
  const scalar = (value) => constant([], Float32Array.of(value));
  const firstAxis = () => constant([1], BigInt64Array.of(0n));
  const addAxis = (x) => node("Unsqueeze", [x, firstAxis()]);
  const dropAxis = (x) => node("Squeeze", [x, firstAxis()]);
  const activations = {
    relu: (x) => node("Relu", [x]),
    relu6: (x) => node("Clip", [x, scalar(0), scalar(6)]),
  };
  const activate = (x, activation) => (activation ? activations[activation](x) : x);
  function convolve(x, filter, bias, { stride, activation }, groups = 1) {
    const settings = {
      auto_pad: string("SAME_UPPER"),
      strides: ints(stride, stride),
      group: int(groups),
    };
    return activate(node("Conv", [x, filter, bias], settings), activation);
  }
  return {
    add: (a, b) => node("Add", [a, b]),
    mul: (a, b) => node("Mul", [a, b]),
    tanh: (x) => node("Tanh", [x]),
    matmul: (a, b) => node("MatMul", [a, b]),
    gelu: (x) => node("Gelu", [x]),
    softmax: (x) => node("Softmax", [x]),
    layerNorm: (x, scale, offset, { epsilon }) =>
      node("LayerNormalization", [x, scale, offset], { epsilon: float(epsilon) }),
    dense: (x, kernel, bias, { activation }) =>
      activate(node("Gemm", [x, kernel, bias]), activation),
    conv: convolve,
    depthwise: (x, filter, bias, options) =>
      convolve(x, filter, bias, options, held[filter].shape[0]),
    maxPool: (x) => node("MaxPool", [x], { kernel_shape: ints(2, 2), strides: ints(2, 2) }),
    flatten: (x) => node("Flatten", [node("Transpose", [x], { perm: ints(0, 2, 3, 1) })]),
    globalMean: (x) => node("Flatten", [node("GlobalAveragePool", [x])]),
    attention(query, key, value, { heads }) {
      const [operands, settings] = [[query, key, value].map(addAxis), { num_heads: int(heads) }];
      return dropAxis(node("MultiHeadAttention", operands, settings, { domain: MICROSOFT }));
    },
    lstm(x, kernel, recurrent, bias) {
      const width = held[recurrent].shape[0];
      // It adds a second bias. All of this is folded into constants when the model loads.
      const second = constant([4 * width], new Float32Array(4 * width));
      const biases = node("Concat", [bias, second], { axis: int(0) });
      const matrices = [kernel, recurrent].map((matrix) => node("Transpose", [matrix]));
      const operands = [x, ...[...matrices, biases].map(addAxis)];
      return dropAxis(node("LSTM", operands, { hidden_size: int(width) }, { skipped: [""] }));
    },
  };
}

export function encodeModel({ inputs, weights, program }) {
  const [nodes, held] = [[], { ...weights }];
  const names = mapValues({ ...inputs, ...weights }, (_, name) => name);
  const result = program(operations(nodes, held), names);
  const value = (name, dims) => ({
    name,
    type: { tensor: { dtype: FLOAT32, shape: dims && { dims: dims.map((size) => ({ size })) } } },
  });
  const initializer = ([name, { shape, data }]) => {
    const dtype = data instanceof Float32Array ? FLOAT32 : INT64;
    return { name, dtype, dims: shape, bytes: new Uint8Array(data.buffer) };
  };
  const graph = {
    name: "workload",
    nodes,
    initializers: Object.entries(held).map(initializer),
    inputs: Object.entries(inputs).map(([name, { shape }]) => value(name, shape)),
    outputs: [value(result)],
  };
  const opsets = [{ version: 20 }, { domain: MICROSOFT, version: 1 }];
  return Model.encode({ irVersion: 9, opsets, graph }).finish();
}
