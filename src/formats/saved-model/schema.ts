/** The parts of a SavedModel's messages that tracefn reads and writes. */
import {
  type Entry,
  type GraphDef,
  SCHEMA,
  type ShapeProto,
  type TensorProto,
} from "../../proto/schema.js";
import { Schema } from "../../proto/wire.js";

const MESSAGES = `
message TensorInfo {
  string name = 1;
  DataType dtype = 2;
  Shape tensor_shape = 3;
}
message SignatureDef {
  message InfoEntry { string key = 1; TensorInfo value = 2; }
  message DefaultEntry { string key = 1; Tensor value = 2; }
  repeated InfoEntry inputs = 1;
  repeated InfoEntry outputs = 2;
  string method_name = 3;
  repeated DefaultEntry defaults = 4;
}
message Saver {
  enum Version { LEGACY = 0; V1 = 1; V2 = 2; }
  string filename_tensor_name = 1;
  string save_tensor_name = 2;
  string restore_op_name = 3;
  Version version = 7;
}
message Asset { TensorInfo tensor_info = 1; string filename = 2; }
message Collection {
  message Names { repeated string value = 1; }
  message Blobs { repeated bytes value = 1; }
  // Only text has the second field.
  message Any { bytes value = 2; Asset AssetFileDef = 1000; }
  message Anys { repeated Any value = 1; }
  Names node_list = 1;
  Blobs bytes_list = 2;
  Anys any_list = 5;
}
message VariableDef { string variable_name = 1; }

message ObjectReference { int32 node_id = 1; string local_name = 2; }
message SavedVariable {
  DataType dtype = 1;
  Shape shape = 2;
  bool trainable = 3;
  string name = 6;
}
message SavedObject {
  repeated ObjectReference children = 1;
  UserObject user_object = 4;
  SavedVariable variable = 7;
  BareFunction bare_concrete_function = 8;
}
message UserObject { string identifier = 1; Graph.Versions version = 2; }
message BareFunction {
  string concrete_function_name = 1;
  repeated string argument_keywords = 2;
  int32 allowed_positional_arguments = 3;
}
message StructuredValue {
  message Spec { string name = 1; Shape shape = 2; DataType dtype = 3; }
  message Tuple { repeated StructuredValue values = 1; }
  message Field { string key = 1; StructuredValue value = 2; }
  message Dictionary { repeated Field fields = 1; }
  Spec tensor_spec_value = 33;
  Tuple tuple_value = 52;
  Dictionary dict_value = 53;
}
message BoundFunction {
  repeated int32 bound_inputs = 2;
  StructuredValue canonicalized_input_signature = 3;
  StructuredValue output_signature = 4;
}
message ObjectGraph {
  message FunctionEntry { string key = 1; BoundFunction value = 2; }
  repeated SavedObject nodes = 1;
  repeated FunctionEntry concrete_functions = 2;
}

message MetaGraph {
  message Info { repeated string tags = 4; }
  message CollectionEntry { string key = 1; Collection value = 2; }
  message SignatureEntry { string key = 1; SignatureDef value = 2; }
  Info meta_info_def = 1;
  Graph graph_def = 2;
  Saver saver_def = 3;
  repeated CollectionEntry collection_def = 4;
  repeated SignatureEntry signature_def = 5;
  repeated Asset asset_file_def = 6;
  ObjectGraph object_graph_def = 7;
}
message SavedModel {
  int32 saved_model_schema_version = 1;
  repeated MetaGraph meta_graphs = 2;
}
`;

export interface TensorInfo {
  /** Empty for a sparse or ragged tensor. */
  name: string;
  dtype: number;
  tensor_shape: ShapeProto | null;
}

export interface SignatureDef {
  inputs: Entry<TensorInfo | null>[];
  outputs: Entry<TensorInfo | null>[];
  method_name: string;
  defaults: Entry<TensorProto | null>[];
}

export interface Saver {
  filename_tensor_name: string;
  save_tensor_name: string;
  restore_op_name: string;
  version: number;
}

export interface Asset {
  tensor_info: TensorInfo | null;
  filename: string;
}

export interface Collection {
  node_list: { value: string[] } | null;
  bytes_list: { value: Uint8Array[] } | null;
  any_list: { value: { value: Uint8Array; AssetFileDef: Asset | null }[] } | null;
}

export interface SavedObject {
  children: { node_id: number; local_name: string }[];
  variable: { dtype: number; shape: ShapeProto | null; trainable: boolean; name: string } | null;
  user_object: { identifier: string; version: GraphDef["versions"] } | null;
  bare_concrete_function: {
    concrete_function_name: string;
    argument_keywords: string[];
    allowed_positional_arguments: number;
  } | null;
}

export interface StructuredValue {
  tensor_spec_value: { name: string; shape: ShapeProto | null; dtype: number } | null;
  tuple_value: { values: StructuredValue[] } | null;
  dict_value: { fields: Entry<StructuredValue | null>[] } | null;
}

export interface BoundFunction {
  bound_inputs: number[];
  canonicalized_input_signature: StructuredValue | null;
  output_signature: StructuredValue | null;
}

export interface MetaGraph {
  meta_info_def: { tags: string[] } | null;
  graph_def: GraphDef | null;
  saver_def: Saver | null;
  collection_def: Entry<Collection | null>[];
  signature_def: Entry<SignatureDef | null>[];
  asset_file_def: Asset[];
  object_graph_def: {
    nodes: SavedObject[];
    concrete_functions: Entry<BoundFunction | null>[];
  } | null;
}

export interface SavedModel {
  saved_model_schema_version: number;
  meta_graphs: MetaGraph[];
}

export const savedModelSchema = new Schema<{
  Asset: Asset;
  SavedModel: SavedModel;
  SignatureDef: SignatureDef;
  VariableDef: { variable_name: string };
}>(SCHEMA + MESSAGES);
