/**
 * A SavedModel says everything twice. Servers run a graph of placeholders, calls and a saver;
 * Python rebuilds a graph of objects, and binds the same functions to its own variables.
 */
import type { TensorType } from "../../abstract/tensor-type.js";
import { Variable } from "../../ops/state/variable.js";
import { writeDebugInfo } from "../../proto/debug-info.js";
import { GRAPH_VERSIONS } from "../../proto/export-graph.js";
import { capturedVariables, freezeTensors } from "../../proto/freeze.js";
import { legalNodeName, Namespace } from "../../proto/names.js";
import { withPlainConvolutions } from "../../proto/plain-convolutions.js";
import type { Draft } from "../../proto/schema.js";
import type { KeyedClosure } from "../../proto/signature.js";
import { checkMessageSize } from "../../proto/tensor-proto.js";
import { writeDType, writeShape } from "../../proto/type-proto.js";
import { fromText } from "../../proto/wire.js";
import { LibraryWriter } from "../../proto/write-library.js";
import { type Edge, Graph, identityNode, type Node, type Parameter } from "../../tracing/graph.js";
import type { BundleContent } from "../bundle/writer.js";
import { listOf, ObjectLayout, type Trackable } from "../checkpoint/object-graph.js";
import type { Snapshot } from "../snapshot.js";
import { type SavedObject, savedModelSchema, type StructuredValue } from "./schema.js";
import { type Served, ServingGraph } from "./serving-graph.js";

/** Python passes a dictionary's values in the order of its keys' code points. */
function sortedByKey<T>(keys: readonly string[], values: readonly T[]): [string, T][] {
  const pairs = keys.map((key, i): [string, T] => [key, values[i]]);
  return pairs.sort(([a], [b]) => Buffer.compare(fromText(a), fromText(b)));
}

/** The function takes its inputs, and then each of its variables once. */
function servedOf([name, keyed]: [string, KeyedClosure], index: number): Served {
  const { closure, inputKeys, outputKeys } = keyed;
  const captured = capturedVariables(closure);
  const graph = freezeTensors(closure);
  const handles = new Map<Variable, Parameter>();
  const aliases: Node[] = [];
  captured.forEach(({ handle }, i) => {
    const [variable, parameter] = [
      Variable.ofHandle(handle),
      graph.parameters[inputKeys.length + i],
    ];
    if (handles.has(variable)) aliases.push(identityNode(handles.get(variable)!, parameter));
    else handles.set(variable, parameter);
  });
  const inputs = sortedByKey(inputKeys, graph.parameters);
  const outputs = sortedByKey(outputKeys, graph.results);
  // Python's tape tells results apart by their tensors.
  const lasts = outputs.map(([, result]) => identityNode(result));
  const typed = (pairs: [string, Edge][]): [string, TensorType][] =>
    pairs.map(([key, { type }]) => [key, type]);
  return {
    name,
    inputs: typed(inputs),
    outputs: typed(outputs),
    variables: [...handles.keys()],
    graph: new Graph({
      // Equal functions of different variables must not become one.
      name: `signature_${index}_${name}`,
      parameters: [...inputs.map(([, parameter]) => parameter), ...handles.values()],
      nodes: [...aliases, ...graph.nodes, ...lasts],
      results: lasts.map(({ outputs }) => outputs[0]),
    }),
  };
}

function dictionaryOf(specs: Served["inputs"]): Draft<StructuredValue> {
  const fields = specs.map(([name, { dtype, shape }]) => ({
    key: name,
    value: { tensor_spec_value: { name, dtype: writeDType(dtype), shape: writeShape(shape) } },
  }));
  return { dict_value: { fields } };
}

function userObject(identifier: string): Draft<SavedObject> {
  return { user_object: { identifier, version: { producer: 1, min_consumer: 1 } } };
}

export function encodeSavedModel(
  signatures: ReadonlyMap<string, KeyedClosure>,
  values: Snapshot,
): { graph: Uint8Array; debugInfo: Uint8Array; content: BundleContent } {
  const served = Array.from(signatures, servedOf);
  const library = new LibraryWriter(true, withPlainConvolutions);
  const kinds = new Map<Trackable, Draft<SavedObject>>();
  const object = (trackable: Trackable, kind: Draft<SavedObject>): Trackable => {
    kinds.set(trackable, kind);
    return trackable;
  };

  const names = new Namespace(legalNodeName);
  const variables = new Map<Variable, Trackable>();
  for (const [variable, value] of values) {
    const name = names.claim(variable.name);
    const type = { dtype: writeDType(value.dtype), shape: writeShape(value.shape) };
    const kind = { variable: { ...type, name, trainable: variable.trainable } };
    variables.set(variable, object({ variable: { name, value } }, kind));
  }
  const list = (items: Variable[]): Trackable =>
    object(listOf(items.map((x) => variables.get(x)!)), userObject("trackable_list_wrapper"));
  const functions = served.map(({ name, graph, inputs }) => {
    const bare_concrete_function = {
      concrete_function_name: library.nameOf(graph),
      argument_keywords: inputs.map(([key]) => key),
      allowed_positional_arguments: inputs.length === 1 ? 1 : 0,
    };
    return [name, object({}, { bare_concrete_function })] as const;
  });
  const all = [...values.keys()];
  const children = new Map([
    ["variables", list(all)],
    ["trainable_variables", list(all.filter(({ trainable }) => trainable))],
    ["signatures", object({ children: new Map(functions) }, userObject("signature_map"))],
  ]);
  const layout = new ObjectLayout(object({ children }, userObject("_generic_user_object")));

  const object_graph_def = {
    nodes: layout.objects.map((x) => ({ children: layout.childrenOf(x), ...kinds.get(x) })),
    concrete_functions: served.map(({ graph, inputs, outputs, variables: bound }) => ({
      key: library.nameOf(graph),
      value: {
        bound_inputs: bound.map((variable) => layout.idOf(variables.get(variable)!)),
        canonicalized_input_signature: {
          tuple_value: { values: [{ tuple_value: {} }, dictionaryOf(inputs)] },
        },
        output_signature: dictionaryOf(outputs),
      },
    })),
  };

  const serving = new ServingGraph();
  for (const [variable, trackable] of variables) {
    serving.addVariable(variable, trackable.variable!.name, layout.keyOf(trackable));
  }
  const metaGraph = {
    meta_info_def: { tags: ["serve"] },
    signature_def: served.map((each) => ({
      key: each.name,
      value: serving.addSignature(each, library.nameOf(each.graph)),
    })),
    saver_def: serving.addSaver(),
    graph_def: {
      node: serving.nodes,
      library: { function: library.functions },
      versions: GRAPH_VERSIONS,
    },
    object_graph_def,
  };
  const model = { saved_model_schema_version: 1, meta_graphs: [metaGraph] };
  const graph = checkMessageSize(savedModelSchema.encode("SavedModel", model));
  return { graph, debugInfo: writeDebugInfo(library.functions), content: layout.content() };
}
