/** The protobuf messages that only TensorFlow's runtime reads and writes. */
import { type ArgDef, type AttrProto, SCHEMA } from "../proto/schema.js";
import { Schema } from "../proto/wire.js";

const TEXT = `${SCHEMA}
message OpDefinition {
  message Attribute { string name = 1; string type = 2; Attr default_value = 3; }
  string name = 1;
  repeated Argument input_arg = 2;
  repeated Argument output_arg = 3;
  repeated Attribute attr = 4;
  bool is_stateful = 17;
}
message OpList { repeated OpDefinition op = 1; }

message Config {
  message Gpu { bool allow_growth = 4; }
  message Optimizer { int32 opt_level = 3; }
  message Grappler { bool disable_meta_optimizer = 19; }
  message GraphOptions { Optimizer optimizer_options = 3; Grappler rewrite_options = 10; }
  message Experimental { string collective_group_leader = 1; }
  map<string, int32> device_count = 1;
  int32 intra_op_parallelism_threads = 2;
  int32 inter_op_parallelism_threads = 5;
  Gpu gpu_options = 6;
  bool allow_soft_placement = 7;
  GraphOptions graph_options = 10;
  bool isolate_session_state = 15;
  Experimental experimental = 16;
}
message Server {
  message Job { string name = 1; map<int32, string> tasks = 2; }
  message Cluster { repeated Job job = 1; }
  Cluster cluster = 1;
  string job_name = 2;
  int32 task_index = 3;
  Config default_session_config = 4;
  string protocol = 5;
}
`;

export interface OpDef {
  name: string;
  input_arg: ArgDef[];
  output_arg: ArgDef[];
  attr: { name: string; type: string; default_value: AttrProto | null }[];
  is_stateful: boolean;
}

export interface ConfigProto {
  device_count: Record<string, number>;
  intra_op_parallelism_threads: number;
  inter_op_parallelism_threads: number;
  gpu_options: { allow_growth: boolean };
  allow_soft_placement: boolean;
  graph_options: {
    optimizer_options: { opt_level: number };
    rewrite_options: { disable_meta_optimizer: boolean };
  };
  isolate_session_state: boolean;
  experimental: { collective_group_leader: string };
}

interface ServerDef {
  cluster: { job: { name: string; tasks: Record<number, string> }[] };
  job_name: string;
  task_index: number;
  default_session_config: ConfigProto;
  protocol: string;
}

export const messages = new Schema<{
  Attr: AttrProto;
  OpList: { op: OpDef[] };
  Config: ConfigProto;
  Server: ServerDef;
}>(TEXT);
