/** The parts of TensorFlow's protobuf messages that tracefn reads and writes. */

/** The names that text and JSON give the dtypes, from number 1 on. */
// prettier-ignore
const DATA_TYPES = [
  "FLOAT", "DOUBLE", "INT32", "UINT8", "INT16", "INT8", "STRING", "COMPLEX64", "INT64", "BOOL",
  "QINT8", "QUINT8", "QINT32", "BFLOAT16", "QINT16", "QUINT16", "UINT16", "COMPLEX128", "HALF",
  "RESOURCE", "VARIANT", "UINT32", "UINT64", "FLOAT8_E5M2", "FLOAT8_E4M3FN", "FLOAT8_E4M3FNUZ",
  "FLOAT8_E4M3B11FNUZ", "FLOAT8_E5M2FNUZ", "INT4", "UINT4",
];

/** TensorFlow 1 adds this to the dtype of a tensor that refers to a variable. */
export const REF_OFFSET = 100;

/**
 * Maps are declared as the lists of entries that they are on the wire: the writer then decides
 * their order, and a key from a file never becomes the name of a property.
 */
export const SCHEMA = `
syntax = "proto3";

enum DataType {
  DT_INVALID = 0;
  ${DATA_TYPES.map((name, i) => `DT_${name} = ${i + 1}; DT_${name}_REF = ${i + 1 + REF_OFFSET};`).join("")}
}

message Shape {
  message Dim { int64 size = 1; }
  repeated Dim dim = 2;
  bool unknown_rank = 3;
}
message Tensor {
  DataType dtype = 1;
  Shape tensor_shape = 2;
  bytes tensor_content = 4;
  repeated float float_val = 5;
  repeated double double_val = 6;
  repeated int32 int_val = 7;
  repeated bytes string_val = 8;
  repeated int64 int64_val = 10;
  repeated bool bool_val = 11;
  repeated int32 half_val = 13;
  repeated uint32 uint32_val = 16;
  repeated uint64 uint64_val = 17;
}

message FunctionName { string name = 1; }
message Attr {
  message List {
    repeated bytes s = 2;
    repeated int64 i = 3;
    repeated float f = 4;
    repeated bool b = 5;
    repeated DataType type = 6;
    repeated Shape shape = 7;
    repeated Tensor tensor = 8;
    repeated FunctionName func = 9;
  }
  oneof value {
    List list = 1;
    bytes s = 2;
    int64 i = 3;
    float f = 4;
    bool b = 5;
    DataType type = 6;
    Shape shape = 7;
    Tensor tensor = 8;
    FunctionName func = 10;
  }
}
message AttrEntry { string key = 1; Attr value = 2; }
message NameEntry { string key = 1; string value = 2; }

message Node {
  string name = 1;
  string op = 2;
  repeated string input = 3;
  repeated AttrEntry attr = 5;
}
message Argument {
  message Handle { DataType dtype = 1; Shape shape = 2; }
  string name = 1;
  DataType type = 3;
  string type_attr = 4;
  string number_attr = 5;
  string type_list_attr = 6;
  repeated Handle handle_data = 7;
}
message Signature {
  string name = 1;
  repeated Argument input_arg = 2;
  repeated Argument output_arg = 3;
  bool is_stateful = 17;
  repeated string control_output = 20;
}
message Function {
  message ArgumentAttrs { repeated AttrEntry attr = 1; }
  message ArgumentEntry { optional uint32 key = 1; ArgumentAttrs value = 2; }
  Signature signature = 1;
  repeated Node node_def = 3;
  repeated NameEntry ret = 4;
  repeated AttrEntry attr = 5;
  repeated NameEntry control_ret = 6;
  repeated ArgumentEntry arg_attr = 7;
}
// TensorFlow's library has no field for a GraphDebugInfo, and passes over this one.
message Library { repeated Function function = 1; bytes debug_info = 1000; }

message DebugInfo {
  message Frame { int32 file_index = 1; int32 line = 2; int32 col = 3; }
  message Trace { repeated Frame file_line_cols = 1; repeated fixed64 frame_id = 2; }
  message FrameEntry { fixed64 key = 1; Frame value = 2; }
  message TraceEntry { fixed64 key = 1; Trace value = 2; }
  message NamedTrace { string key = 1; Trace value = 2; }
  message NamedId { string key = 1; fixed64 value = 2; }
  repeated string files = 1;
  repeated NamedTrace traces = 2;
  repeated FrameEntry frames_by_id = 4;
  repeated NamedId name_to_trace_id = 5;
  repeated TraceEntry traces_by_id = 6;
}

message Graph {
  message Versions { int32 producer = 1; int32 min_consumer = 2; }
  repeated Node node = 1;
  Library library = 2;
  Versions versions = 4;
}

// Just enough of it to recognise one.
message SavedModelOutline { int32 schema_version = 1; repeated bytes meta_graphs = 2; }
`;

/** A 64-bit integer, which protobufjs reads as two halves. */
export type Int64 = number | { readonly low: number; readonly high: number };

export interface Entry<Value, Key = string> {
  key: Key;
  value: Value;
}

export interface ShapeProto {
  dim: { size: Int64 }[];
  unknown_rank: boolean;
}

export interface TensorProto {
  dtype: number;
  tensor_shape: ShapeProto | null;
  tensor_content: Uint8Array;
  float_val: number[];
  double_val: number[];
  int_val: number[];
  string_val: Uint8Array[];
  int64_val: Int64[];
  bool_val: boolean[];
  half_val: number[];
  uint32_val: number[];
  uint64_val: Int64[];
}

/** The field of an `AttrValue` for each kind of item. */
export interface AttrItems {
  s: Uint8Array;
  i: Int64;
  f: number;
  b: boolean;
  type: number;
  shape: ShapeProto;
  tensor: TensorProto;
  func: { name: string };
}

export interface AttrProto extends AttrItems {
  /** The one field that is set. */
  value: keyof AttrItems | "list" | undefined;
  list: { [Field in keyof AttrItems]: AttrItems[Field][] };
}

export type AttrEntries = Entry<AttrProto | null>[];

export interface NodeDef {
  name: string;
  op: string;
  input: string[];
  attr: AttrEntries;
  /** No field of the message: it travels in a `GraphDebugInfo`. */
  position?: string;
}

export interface ArgDef {
  name: string;
  type: number;
  type_attr: string;
  number_attr: string;
  type_list_attr: string;
  handle_data: { dtype: number; shape: ShapeProto | null }[];
}

export interface FunctionDef {
  signature: {
    name: string;
    input_arg: ArgDef[];
    output_arg: ArgDef[];
    is_stateful: boolean;
    control_output: string[];
  };
  node_def: NodeDef[];
  ret: Entry<string>[];
  attr: AttrEntries;
  control_ret: Entry<string>[];
  arg_attr: Entry<{ attr: AttrEntries } | null, number | null>[];
}

export interface FrameProto {
  file_index: number;
  line: number;
  col: number;
}

interface TraceProto {
  file_line_cols: FrameProto[];
  frame_id: Int64[];
}

export interface DebugInfoProto {
  files: string[];
  traces: Entry<TraceProto | null>[];
  frames_by_id: Entry<FrameProto | null, Int64>[];
  name_to_trace_id: Entry<Int64>[];
  traces_by_id: Entry<TraceProto | null, Int64>[];
}

export interface GraphDef {
  node: NodeDef[];
  library: { function: FunctionDef[] } | null;
  versions: { producer: number; min_consumer: number } | null;
}

export interface Messages {
  DebugInfo: DebugInfoProto;
  Tensor: TensorProto;
  Function: FunctionDef;
  Library: { function: FunctionDef[]; debug_info: Uint8Array };
  Graph: GraphDef;
  SavedModelOutline: { schema_version: number; meta_graphs: Uint8Array[] };
}

/** A message to be written, which may leave any field out. */
export type Draft<T> = T extends Uint8Array
  ? T
  : T extends (infer Item)[]
    ? Draft<Item>[]
    : { [Field in keyof T]?: Draft<T[Field]> };
