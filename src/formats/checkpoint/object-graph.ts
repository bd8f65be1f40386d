/**
 * The graph of objects that a checkpoint holds beside its tensors. A reader matches it with its own
 * objects, edge by edge, so the tensors' names need not agree.
 */
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import type { Draft } from "../../proto/schema.js";
import { Schema } from "../../proto/wire.js";
import type { BundleReader } from "../bundle/reader.js";
import { indexPath } from "../bundle/schema.js";
import { damaged } from "../file-system/errors.js";

const OBJECT_GRAPH_KEY = "_CHECKPOINTABLE_OBJECT_GRAPH";
export const VALUE_ATTRIBUTE = "VARIABLE_VALUE";
export const VALUE_SUFFIX = `/.ATTRIBUTES/${VALUE_ATTRIBUTE}`;
/** It lies outside the object graph, where Python would count it as a value that nothing took. */
export const RANDOM_STATE_KEY = "_TRACEFN_RANDOM_STATE";
/** Python's `Checkpoint.restore` expects this child of the root. */
export const SAVE_COUNTER = "save_counter";

/** Whether a tensor is the format's own, or Keras's text about a layer. */
export function isBookkeeping(key: string): boolean {
  const own = [OBJECT_GRAPH_KEY, RANDOM_STATE_KEY, SAVE_COUNTER + VALUE_SUFFIX];
  return own.includes(key) || key.endsWith("/.ATTRIBUTES/OBJECT_CONFIG_JSON");
}

export interface StoredObject {
  children: { node_id: number; local_name: string }[];
  attributes: { name: string; full_name: string; checkpoint_key: string }[];
  slot_variables: { variable_id: number; slot_name: string; slot_id: number }[];
}

export const objectGraphSchema = new Schema<{ ObjectGraph: { nodes: StoredObject[] } }>(`
syntax = "proto3";
message StoredObject {
  message Child { int32 node_id = 1; string local_name = 2; }
  message Attribute { string name = 1; string full_name = 2; string checkpoint_key = 3; }
  message Slot { int32 variable_id = 1; string slot_name = 2; int32 slot_id = 3; }
  repeated Child children = 1;
  repeated Attribute attributes = 2;
  repeated Slot slot_variables = 3;
}
message ObjectGraph { repeated StoredObject nodes = 1; }`);

/** The root comes first. A checkpoint of TensorFlow 1 has no objects. */
export async function readObjectGraph(bundle: BundleReader): Promise<StoredObject[]> {
  if (!bundle.has(OBJECT_GRAPH_KEY)) return [];
  const [bytes] = await bundle.readStrings(OBJECT_GRAPH_KEY);
  const graph = bytes && objectGraphSchema.decode("ObjectGraph", bytes);
  if (graph) return graph.nodes;
  throw damaged(indexPath(bundle.prefix), "the checkpoint's object graph is corrupt.");
}

/** An object to be written. */
export interface Trackable {
  readonly children?: ReadonlyMap<string, Trackable>;
  readonly variable?: { readonly name: string; readonly value: EagerTensor };
  /** Set if what it holds should be named after any other object that holds it too. */
  readonly isBorrower?: boolean;
}

export function listOf(items: readonly Trackable[]): Trackable {
  return { children: new Map(items.map((item, i) => [String(i), item])) };
}

/** Numbers the objects breadth first, and names each tensor after the shortest path to it. */
export class ObjectLayout {
  readonly #places = new Map<Trackable, { id: number; path: string }>();

  constructor(root: Trackable) {
    const [owners, borrowers]: Trackable[][] = [[root], []];
    this.#places.set(root, { id: 0, path: "" });
    for (let next = 0; next < owners.length || borrowers.length > 0; next++) {
      if (next === owners.length) owners.push(borrowers.shift()!);
      const parent = owners[next];
      const prefix = parent === root ? "" : `${this.#places.get(parent)!.path}/`;
      for (const [name, child] of parent.children ?? []) {
        if (this.#places.has(child)) continue;
        const path = prefix + name.replaceAll(".", "..").replaceAll("/", ".S");
        this.#places.set(child, { id: this.#places.size, path });
        (child.isBorrower ? borrowers : owners).push(child);
      }
    }
  }

  get objects(): Trackable[] {
    return [...this.#places.keys()];
  }

  idOf(object: Trackable): number {
    return this.#places.get(object)!.id;
  }

  keyOf(object: Trackable): string {
    return this.#places.get(object)!.path + VALUE_SUFFIX;
  }

  childrenOf({ children = new Map() }: Trackable): StoredObject["children"] {
    return Array.from(children, ([local_name, child]) => ({
      local_name,
      node_id: this.idOf(child),
    }));
  }

  /** All that the bundle holds. */
  content(): Map<string, EagerTensor | Uint8Array> {
    const content = new Map<string, EagerTensor | Uint8Array>();
    const nodes = this.objects.map((object): Draft<StoredObject> => {
      const [children, { variable }] = [this.childrenOf(object), object];
      if (variable === undefined) return { children };
      const checkpoint_key = this.keyOf(object);
      content.set(checkpoint_key, variable.value);
      const attribute = { name: VALUE_ATTRIBUTE, full_name: variable.name, checkpoint_key };
      return { children, attributes: [attribute] };
    });
    return content.set(OBJECT_GRAPH_KEY, objectGraphSchema.encode("ObjectGraph", { nodes }));
  }
}
