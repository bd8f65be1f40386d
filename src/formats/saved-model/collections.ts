/** What a SavedModel records about its graph, in TensorFlow 1's collections or in an object graph. */
import { parseTensorName } from "../graph/body.js";
import { type Collection, type MetaGraph, savedModelSchema } from "./schema.js";

export const INIT_SIGNATURE = "__saved_model_init_op";

export function collectionOf(meta: MetaGraph, name: string): Collection | undefined {
  return meta.collection_def.find(({ key }) => key === name)?.value ?? undefined;
}

/** The nodes to run once the variables are restored. */
export function initializersOf(meta: MetaGraph): string[] {
  const signature = meta.signature_def.find(({ key }) => key === INIT_SIGNATURE)?.value;
  const collection =
    collectionOf(meta, "saved_model_main_op") ?? collectionOf(meta, "legacy_init_op");
  const names = signature?.outputs.flatMap(({ value }) => value?.name ?? []);
  return (names ?? collection?.node_list?.value ?? []).map((name) => parseTensorName(name)[0]);
}

export interface VariableTraits {
  readonly name: string;
  readonly trainable: boolean;
  /** Its place in the model's own order, where the model has one. */
  readonly position: number | undefined;
}

/** Gives the traits of a variable from its node's name and its key in the checkpoint. */
export function variableTraits(meta: MetaGraph): (node: string, key?: string) => VariableTraits {
  const listed = collectionOf(meta, "trainable_variables")?.bytes_list?.value ?? [];
  const trainable = new Set(
    listed.map((bytes) => savedModelSchema.decode("VariableDef", bytes)?.variable_name),
  );
  const [objects, idOf] = [meta.object_graph_def?.nodes ?? [], objectFinder(meta)];
  return (node, key) => {
    const position = key === undefined ? undefined : idOf(key);
    const saved = objects[position ?? -1]?.variable;
    if (saved) return { name: saved.name || node, trainable: saved.trainable, position };
    return { name: node, trainable: trainable.has(`${node}:0`), position: undefined };
  };
}

/** A checkpoint's key is the path to its object, with "." and "/" escaped, and an attribute. */
function objectFinder(meta: MetaGraph): (key: string) => number | undefined {
  const children = (meta.object_graph_def?.nodes ?? []).map(
    ({ children }) => new Map(children.map((child) => [child.local_name, child.node_id])),
  );
  return (key) =>
    key
      .split("/")
      .slice(0, -2)
      .map((step) => step.replace(/\.([.S])/g, (_, mark) => (mark === "S" ? "/" : ".")))
      .reduce<number | undefined>((id, step) => children[id ?? -1]?.get(step), 0);
}

/**
 * Which of a checkpoint's `keys` holds each variable that a signature captured, by the variable's
 * node. Python loads a model so, and `tf.saved_model.save` of a Keras 3 model works no other way.
 */
export function capturedKeys(meta: MetaGraph, keys: readonly string[]): Map<string, string> {
  const { nodes = [], concrete_functions = [] } = meta.object_graph_def ?? {};
  const idOf = objectFinder(meta);
  const keyOf = new Map(keys.map((key) => [idOf(key), key]));
  const captures = new Map(concrete_functions.map(({ key, value }) => [key, value?.bound_inputs]));
  const found = new Map<string, string>();
  for (const { attr, input } of meta.graph_def!.node) {
    const ids = captures.get(attr.find(({ key }) => key === "f")?.value?.func?.name ?? "") ?? [];
    const names = input.filter((name) => !name.startsWith("^")).slice(-ids.length);
    ids.forEach((id, i) => {
      if (nodes[id]?.variable && keyOf.has(id)) found.set(names[i], keyOf.get(id)!);
    });
  }
  return found;
}
