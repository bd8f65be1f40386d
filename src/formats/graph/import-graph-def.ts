/** The nodes of a GraphDef as ops of the function that is being traced. */
import { type AbstractContext, currentContext } from "../../abstract/context.js";
import { describeValue, invalid } from "../../abstract/errors.js";
import { isPlainObject } from "../../abstract/nest.js";
import { api } from "../../abstract/public.js";
import { atPosition } from "../../abstract/source-position.js";
import { formatType, typesAgree } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import { type TensorLike, toTensor } from "../../ops/core/call.js";
import { identity } from "../../ops/functions.js";
import { Namespace, quote } from "../../proto/names.js";
import type { GraphDef, NodeDef } from "../../proto/schema.js";
import { type Bytes, decode, graphSchema, toBytes } from "../../proto/wire.js";
import { TracingContext } from "../../tracing/tracing-context.js";
import { GraphBody } from "./body.js";
import { isGraphDef, parseText, textOf } from "./encodings.js";
import { defaultOutputs, typeOfFeed } from "./endpoints.js";
import { type Attribution, Interpreter } from "./interpreter.js";
import { ModelGraph } from "./model-graph.js";
import { checkSupported, survey } from "./survey.js";

export interface ImportGraphOptions {
  /** What the nodes' names start with. One that the trace has used gets a number. */
  prefix?: string;
  /** What stands in for tensors of the graph, by their names. What lies upstream is left out. */
  inputMap?: Readonly<Record<string, TensorLike>>;
  /** The tensors to compute, as `"node"` or `"node:1"`. The default is what no node reads. */
  outputs?: readonly string[];
}

/** The prefixes that each trace has used. */
const prefixes = new WeakMap<AbstractContext, Namespace>();

/**
 * Runs a frozen GraphDef, binary or text, in the current context: under a trace, its nodes join
 * that trace's graph. Gives the `outputs` by name.
 */
export const importGraphDef = api(
  "importGraphDef",
  "graphDef, { prefix, inputMap, outputs }",
  (graphDef: Bytes | string, options: ImportGraphOptions = {}): Record<string, Tensor> => {
    checkOptions(options);
    const graph = new ModelGraph(readGraphDef(graphDef), false);
    const { prefix = "import", inputMap = {}, outputs = defaultOutputs(graph) } = options;
    const body = new GraphBody(graph.nodes);
    const sources = Object.entries(inputMap).map(([name, value]): [NodeDef, Tensor] => [
      body.feed(name),
      conform(graph, body, name, value),
    ]);
    const targets = outputs.map((name) => body.portOf(name));
    const needs = survey(graph, body, targets);
    checkSupported(needs);
    const results = new Interpreter(graph, needs, naming(prefix)).run(body, targets, sources);
    return Object.fromEntries(outputs.map((name, i) => [name, identity(results[i])]));
  },
);

function checkOptions({ prefix = "", inputMap = {}, outputs = [] }: ImportGraphOptions): void {
  if (typeof prefix !== "string")
    throw invalid(`prefix must be a string, not ${describeValue(prefix)}.`);
  if (!isPlainObject(inputMap)) {
    throw invalid(`inputMap must be an object of tensors, not ${describeValue(inputMap)}.`);
  }
  if (!Array.isArray(outputs) || outputs.some((name) => typeof name !== "string")) {
    throw invalid(`outputs must be an array of names, not ${describeValue(outputs)}.`);
  }
}

function readGraphDef(given: Bytes | string): GraphDef {
  const text = typeof given === "string" ? given.replace(/^\ufeff/, "") : textOf(toBytes(given));
  const def =
    text === undefined
      ? decode("Graph", toBytes(given as Bytes))
      : parseText(graphSchema, "Graph", text);
  if (isGraphDef(def)) return def;
  throw invalid("this is no GraphDef, or one that is cut short. For a path, use load().");
}

function conform(graph: ModelGraph, body: GraphBody, name: string, value: TensorLike): Tensor {
  const endpoint = { key: name, tensor: name, declared: toTensor(value).type };
  const type = typeOfFeed(graph, body.originalPortOf(name), endpoint);
  const tensor = toTensor(value, type.dtype);
  if (typesAgree(type, tensor.type)) return tensor;
  throw invalid(
    `${quote(name)} is ${formatType(type)} in the graph, but is mapped to ` +
      `${formatType(tensor.type)}. Cast or reshape it.`,
  );
}

function nearestTrace(context: AbstractContext | null): TracingContext | undefined {
  if (context === null) return undefined;
  return context instanceof TracingContext ? context : nearestTrace(context.parent);
}

/** Names what each node records after that node, for errors and for an export. */
function naming(wanted: string): Attribution {
  const owner = nearestTrace(currentContext());
  if (owner && !prefixes.has(owner)) prefixes.set(owner, new Namespace());
  const prefix = wanted && `${owner ? prefixes.get(owner)!.claim(wanted) : wanted}/`;
  return (node, action) => {
    const [name, trace] = [prefix + node.name, nearestTrace(currentContext())];
    const first = trace?.nodes.length ?? 0;
    const result = atPosition(`the node ${quote(name)}`, action);
    trace?.nameNodes(first, name);
    return result;
  };
}
