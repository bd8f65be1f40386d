/** The values of a bundle's index, and the names of its files. */
import { type Int64, SCHEMA, type ShapeProto } from "../../proto/schema.js";
import { Schema } from "../../proto/wire.js";
import { withSuffix } from "../file-system/path.js";

export interface SliceProto {
  /** Without a length, an extent is the whole axis. */
  extent: { start: Int64; length: Int64; has_length: "length" | undefined }[];
}

export interface EntryProto {
  dtype: number;
  shape: ShapeProto | null;
  shard_id: number;
  offset: Int64;
  size: Int64;
  crc32c: number;
  slices: SliceProto[];
}

interface HeaderProto {
  num_shards: number;
  big_endian: boolean;
  version: { producer: number; min_consumer: number; bad_consumers: number[] } | null;
}

export const bundleSchema = new Schema<{ BundleHeader: HeaderProto; BundleEntry: EntryProto }>(`
${SCHEMA}
message BundleHeader {
  message Version { int32 producer = 1; int32 min_consumer = 2; repeated int32 bad_consumers = 3; }
  int32 num_shards = 1;
  bool big_endian = 2;
  Version version = 3;
}
message BundleEntry {
  message Extent { int64 start = 1; oneof has_length { int64 length = 2; } }
  message Slice { repeated Extent extent = 1; }
  int32 dtype = 1;
  Shape shape = 2;
  int32 shard_id = 3;
  int64 offset = 4;
  int64 size = 5;
  fixed32 crc32c = 6;
  repeated Slice slices = 7;
}`);

export const BUNDLE_VERSION = 1;
export const HEADER_KEY = "";
export const SHARD_SUFFIX = /\.data-\d{5}-of-\d{5}$/;

export function indexPath(prefix: string): string {
  return withSuffix(prefix, ".index");
}

export function shardPath(prefix: string, shard: number, count: number): string {
  const padded = (value: number): string => String(value).padStart(5, "0");
  return withSuffix(prefix, `.data-${padded(shard)}-of-${padded(count)}`);
}
