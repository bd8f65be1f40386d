/** Model files written by hand, in the memory file system. */
import { expect } from "@jest/globals";
import { writeBundle } from "../../src/formats/bundle/writer.js";
import { savedModelSchema } from "../../src/formats/saved-model/schema.js";
import * as tf from "../../src/index.js";
import { encode, fromText } from "../../src/proto/wire.js";
import { entries, FLOAT, node, shapeProto } from "../proto/library.js";

const STRING = 7;
let count = 0;

/** Gives the new folder that holds them. */
export async function writeFiles(files: Record<string, string | Uint8Array>) {
  const [memory, folder] = [await tf.getFileSystem("memory"), `memory://models/${count++}`];
  for (const name of ["", "/variables"]) await memory.makeDirectory(folder + name);
  for (const [name, data] of Object.entries(files)) {
    await memory.write(`${folder}/${name}`, typeof data === "string" ? fromText(data) : data);
  }
  return folder;
}

export const writeFile = async (data, name = "model.pb") =>
  `${await writeFiles({ [name]: data })}/${name}`;

export const graphDef = (nodes: object[], ...functions: object[]) =>
  encode("Graph", { node: nodes, library: { function: functions }, versions: { producer: 1000 } });

export const loadGraph = async (bytes, options?) =>
  (await tf.load(await writeFile(bytes), options)).signatures.serving_default;

export const T = { T: { type: FLOAT } };

export function placeholder(name: string, shape?: number[], dtype = FLOAT) {
  const attrs = { dtype: { type: dtype }, ...(shape && { shape: { shape: shapeProto(shape) } }) };
  return node(name, "Placeholder", [], attrs);
}

function strings(name: string, values: string[]) {
  const tensor_shape = shapeProto([values.length]);
  const tensor = { dtype: STRING, tensor_shape, string_val: values.map(fromText) };
  return node(name, "Const", [], { value: { tensor } });
}

/** A graph of TensorFlow 1 with the trainable variable `w`, and the signatures given. */
export function metaGraph(nodes: object[], signatures: object, tags = ["serve"]) {
  const infos = (names) =>
    entries(names).map(({ key, value }) => ({ key, value: { name: value } }));
  const trainable = savedModelSchema.encode("VariableDef", { variable_name: "w:0" });
  const saver = [
    node("w", "VariableV2", [], { dtype: { type: FLOAT }, shape: { shape: shapeProto([2]) } }),
    strings("names", ["w"]),
    strings("empty", [""]),
    node("restore", "RestoreV2", ["empty", "names", "empty"]),
    node("assign", "Assign", ["w", "restore"]),
  ];
  return {
    meta_info_def: { tags },
    graph_def: { node: [...saver, ...nodes] },
    saver_def: { restore_op_name: "assign" },
    collection_def: entries({ trainable_variables: { bytes_list: { value: [trainable] } } }),
    signature_def: Object.entries(signatures).map(([key, [inputs, outputs]]) => ({
      key,
      value: { inputs: infos(inputs), outputs: infos(outputs) },
    })),
  };
}

export async function writeSavedModel(meta_graphs: object[], values: object = { w: [2, 3] }) {
  const bytes = savedModelSchema.encode("SavedModel", { meta_graphs });
  const folder = await writeFiles({ "saved_model.pb": bytes });
  const tensors = Object.entries(values).map(([key, value]) => [key, tf.tensor(value)]);
  await writeBundle(`${folder}/variables/variables`, new Map(tensors as never));
  return folder;
}

export async function expectRefusal(path: string, code: string, ...parts: (string | RegExp)[]) {
  const error = await tf.load(path).then(
    () => undefined,
    (thrown) => thrown,
  );
  expect([error?.name, error?.code, error?.message]).toEqual([
    "TraceFnError",
    code,
    expect.any(String),
  ]);
  for (const part of ["memory://models/", ...parts]) expect(error.message).toMatch(part);
}
