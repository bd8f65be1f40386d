/** Folders: SavedModels, checkpoints and TF.js models. */
import { DENSE } from "../../../src/abstract/dtype.js";
import { fixed32, varint } from "../../../src/formats/bundle/bytes.js";
import { crc32c, masked } from "../../../src/formats/bundle/crc32c.js";
import { bundleSchema } from "../../../src/formats/bundle/schema.js";
import { slicesOf } from "../../../src/formats/bundle/slices.js";
import { decodeStrings, encodeStrings } from "../../../src/formats/bundle/strings.js";
import { readTable, writeTable } from "../../../src/formats/bundle/table.js";
import { objectGraphSchema } from "../../../src/formats/checkpoint/object-graph.js";
import { savedModelSchema } from "../../../src/formats/saved-model/schema.js";
import * as tf from "../../../src/index.js";
import { graphSchema } from "../../../src/proto/wire.js";
import { constant, entries, FLOAT, node, shapeProto } from "../../proto/library.js";
import { faultOf, filesOf, mount } from "../sandbox.js";
import { graphs } from "./graphs.js";
import { exerciseModel, fromTree, OP_NAMES, toTree } from "./messages.js";

const [STRING, SHARD] = [7, ".data-00000-of-00001"];

/** A bundle as its header and its tensors, without what follows from those. */
function openBundle(files, prefix) {
  const [[, header], ...rest] = readTable(files[`${prefix}.index`]);
  const tensors = rest.map(([key, value]) => {
    const { dtype, shape, offset = 0, size } = toTree(bundleSchema, "BundleEntry", value);
    const data = files[prefix + SHARD].slice(offset, offset + size);
    if (dtype !== STRING) return { key, entry: { dtype, shape }, data };
    const objects = toTree(objectGraphSchema, "ObjectGraph", decodeStrings(data, 1).strings[0]);
    return { key, entry: { dtype, shape }, objects };
  });
  return { header: toTree(bundleSchema, "BundleHeader", header), tensors };
}

/** A table of one block, whose last byte says how it is compressed. */
function tableAround(block) {
  const summed = (bytes) => Buffer.concat([bytes, fixed32(masked(crc32c(bytes)))]);
  const place = (offset, { length }) => Buffer.concat([varint(offset), varint(length - 1)]);
  const handle = place(0, block);
  const index = Uint8Array.of(0, 0, handle.length, ...handle, ...fixed32(0), ...fixed32(1), 0);
  const own = place(block.length + 4, index);
  const footer = Buffer.concat([own, own], 40);
  return Buffer.concat([summed(block), summed(index), footer, writeTable([]).subarray(-8)]);
}

function closeBundle({ header, tensors, block, table }, prefix) {
  let offset = 0;
  const parts = tensors.map(({ key, entry, data, objects }) => {
    const { bytes, crc } = objects
      ? encodeStrings([fromTree(objectGraphSchema, "ObjectGraph", objects)])
      : { bytes: data, crc: crc32c(data) };
    const whole = { offset, size: bytes.length, crc32c: masked(crc), ...entry };
    offset += bytes.length;
    return { bytes, row: [key, fromTree(bundleSchema, "BundleEntry", whole)] };
  });
  const rows = [["", fromTree(bundleSchema, "BundleHeader", header)], ...parts.map((x) => x.row)];
  return {
    [`${prefix}.index`]: Buffer.from(table ?? (block ? tableAround(block) : writeTable(rows))),
    [prefix + SHARD]: Buffer.concat(parts.map(({ bytes }) => bytes)),
  };
}

/** A variable of shape [2, 3], stored row by row. */
function partitioned(key) {
  const slices = [0, 1].map((start) => ({
    extent: [{ start, length: 1, has_length: "length" }, { start: 0 }],
  }));
  const entry = { dtype: FLOAT, shape: shapeProto([2, 3]), slices, offset: 0, shard_id: 0 };
  const parts = slicesOf(key, [2, 3], slices).map((slice) => ({
    key: slice.key,
    entry: { dtype: FLOAT, shape: shapeProto(slice.shape) },
    data: new Uint8Array(12),
  }));
  return { header: { num_shards: 1 }, tensors: [{ key, entry, data: new Uint8Array() }, ...parts] };
}

const weights = new tf.Variable(tf.ones([2, 3]), { name: "w" });
const optimizer = new tf.Adam();
optimizer.minimize(() => weights.square().sum(), [weights]);
const root = { model: { weights }, optimizer };

export const checkpoint = {
  async seeds() {
    const note = 'model_checkpoint_path: "c"\n';
    const files = await filesOf((folder) => tf.saveCheckpoint(`${folder}/c`, root));
    const [whole, sliced] = [openBundle(files, "c"), partitioned("w")];
    const table = closeBundle(sliced, "c")["c.index"];
    // The first block ends with the number of its entries, and a 0 for no compression.
    const plain = table.subarray(0, table.indexOf(Buffer.of(4, 0, 0, 0, 0), 40) + 4);
    const snappy = [...varint(plain.length), 0xf0, plain.length - 1, ...plain, 1];
    const blocks = [Buffer.of(...plain, 0), Buffer.from(snappy)].map((block) => ({
      ...sliced,
      block,
    }));
    return [whole, whole, sliced, { ...sliced, table }, ...blocks].map((x) => ({ ...x, note }));
  },
  prepare: (bundle) => ({ ...closeBundle(bundle, "c"), checkpoint: Buffer.from(bundle.note) }),
  async run(files) {
    const folder = await mount(files);
    await tf.loadTensors(folder).catch((error) => faultOf(error) && Promise.reject(error));
    await tf.restoreCheckpoint(folder, root, { allowMissing: true, allowExtra: true });
  },
};

function strings(name, value) {
  const tensor = { dtype: STRING, tensor_shape: shapeProto([1]), string_val: [Buffer.from(value)] };
  return node(name, "Const", [], { value: { tensor } });
}

/** As TensorFlow 1 writes one, with part of a variable, an initialiser and an asset. */
function olderModel() {
  const variable = { dtype: { type: FLOAT }, shape: { shape: shapeProto([1, 3]) } };
  const nodes = [
    ...[node("w", "VariableV2", [], variable), node("v", "Variable", [], variable)],
    ...[strings("names", "w"), strings("slices", "2 3 1,1:-")],
    node("restore", "RestoreV2", ["names", "names", "slices"]),
    node("assign", "Assign", ["w", "restore"]),
    ...[constant("c", [1], FLOAT, [1, 3]), node("set", "Assign", ["v", "c"])],
    ...[node("init", "NoOp", ["^set"]), node("y", "Add", ["w", "v"])],
  ];
  const collections = {
    legacy_init_op: { node_list: { value: ["init"] } },
    trainable_variables: { bytes_list: { value: [Buffer.from("\n\x03w:0")] } },
    saved_model_assets: { any_list: { value: [{ value: Buffer.from("\x12\x01a") }] } },
  };
  const meta = {
    meta_info_def: { tags: ["serve"] },
    graph_def: { node: nodes },
    saver_def: { restore_op_name: "assign" },
    collection_def: entries(collections),
    signature_def: entries({ serving_default: { outputs: entries({ y: { name: "y:0" } }) } }),
    asset_file_def: [{ filename: "words.txt" }],
  };
  return { model: { meta_graphs: [meta] }, bundle: partitioned("w") };
}

const VARIABLES = "variables/variables";

export const savedModel = {
  words: [...OP_NAMES, "RestoreV2", "VarHandleOp", "VariableV2", ":", ",", " ", "-"],
  async seeds() {
    const step = tf.trace((x) => (weights.assignAdd(x), x.mul(weights))).concrete(tf.spec([2, 3]));
    const files = await filesOf((to) => tf.save(to, { signatures: { serving_default: step } }));
    const [bytes, bundle] = [files["saved_model.pb"], openBundle(files, VARIABLES)];
    const model = toTree(savedModelSchema, "SavedModel", bytes);
    return [{ model, bundle }, { model: bytes, bundle }, olderModel()];
  },
  prepare: ({ model, bundle }) => ({
    "saved_model.pb": fromTree(savedModelSchema, "SavedModel", model),
    ...closeBundle(bundle, VARIABLES),
  }),
  run: async (files) => exerciseModel(await mount(files)),
};

/** Protobuf's JSON: maps are objects, and dtypes are names. */
function toJson(bytes) {
  const type = graphSchema.typeOf("Graph");
  const tree = type.toObject(type.decode(bytes), { longs: String, enums: String, bytes: String });
  const asMap = (items) => Object.fromEntries(items.map(({ key, value }) => [key, value]));
  return JSON.parse(JSON.stringify(tree, (key, x) => (/^(attr|ret)$/.test(key) ? asMap(x) : x)));
}

const WEIGHTS = [
  ...["string", "float32", "int32", "bool", "complex64"].map((dtype) => ({ dtype })),
  { dtype: "float32", quantization: { dtype: "float16" } },
  { dtype: "float32", quantization: { dtype: "uint8", scale: 0.5, min: -1 } },
  { dtype: "int32", quantization: { dtype: "uint16", scale: 2, min: 0 } },
].map((spec, i) => ({ name: `w${i}`, shape: [1, 2], ...spec }));

export const modelJson = {
  words: [...DENSE, "string", "DT_HALF", "DT_INT64", "DT_BOOL", "DT_STRING", "DT_UINT8", "a.bin"],
  async seeds() {
    const shards = {
      "a.bin": Buffer.of(1, 0, 0, 0, 65, 0, 0, 0, 0, 9),
      "b.bin": Buffer.alloc(48, 1),
    };
    const value = { tensor: { dtype: "DT_FLOAT" } };
    const node = WEIGHTS.map(({ name }) => ({ name, op: "Const", attr: { value } }));
    const json = {
      format: "graph-model",
      modelTopology: { node: [...node, { name: "y", op: "Mul", input: ["w1", "w6"] }] },
      weightsManifest: [{ paths: Object.keys(shards), weights: WEIGHTS }],
      signature: { outputs: { y: { name: "y:0" } } },
    };
    const others = (await graphs()).filter((_, i) => i % 30 === 0).map(toJson);
    const models = [json, json, JSON.stringify(json), ...others.map((x) => ({ modelTopology: x }))];
    return models.map((model) => ({ model, shards }));
  },
  prepare: ({ model, shards }) => ({
    "model.json": Buffer.from(typeof model === "string" ? model : JSON.stringify(model)),
    ...Object.fromEntries(["a.bin", "b.bin"].map((name) => [name, Buffer.from(shards[name])])),
  }),
  run: async (files) => exerciseModel(await mount(files)),
};
