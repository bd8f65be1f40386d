/** A concrete function as a frozen `GraphDef`. */
import { invalid } from "../abstract/errors.js";
import { api } from "../abstract/public.js";
import type { TensorType } from "../abstract/tensor-type.js";
import { RANDOM_STATE_NAME } from "../ops/random/state.js";
import { Variable } from "../ops/state/variable.js";
import { calleeOf } from "../tracing/call.js";
import { type Edge, Graph, identityNode, interpret, type Node } from "../tracing/graph.js";
import { writeAttr } from "./attr-proto.js";
import { withCountedLoops } from "./counted-loops.js";
import { freeze, mutableCaptures } from "./freeze.js";
import { legalNodeName, Namespace, quoteAll } from "./names.js";
import { withPlainConvolutions } from "./plain-convolutions.js";
import type { Draft, NodeDef } from "./schema.js";
import { type AnyConcreteFunction, withKeys } from "./signature.js";
import { checkMessageSize } from "./tensor-proto.js";
import { encode } from "./wire.js";
import { NodeWriter } from "./write-function.js";
import { LibraryWriter } from "./write-library.js";

/** TensorFlow 2.15's. Readers take a graph without one for so old that shapes mean other things. */
export const GRAPH_VERSIONS = { producer: 1645, min_consumer: 12 };

export function placeholder(name: string, { dtype, shape }: TensorType): Draft<NodeDef> {
  const attr = [
    { key: "dtype", value: writeAttr({ kind: "type", isList: false }, dtype) },
    { key: "shape", value: writeAttr({ kind: "shape", isList: false }, shape) },
  ];
  return { name, op: "Placeholder", attr };
}

/** Most tools that read a frozen graph know no functions, so calls give way to their bodies. */
function withoutCalls(graph: Graph): Graph {
  const nodes: Node[] = [];
  const expand = (body: Graph, args: readonly Edge[]): Edge[] =>
    interpret(body, args, (node, inputs) => {
      const callee = calleeOf(node.op.name, node.attrs);
      if (callee) return expand(callee, inputs);
      const outputs = node.outputs.map(({ type }) => ({ type }));
      nodes.push({ ...node, inputs, outputs });
      return outputs;
    });
  const results = expand(graph, graph.parameters);
  return new Graph({ ...graph, nodes, results });
}

function refuseState(variables: readonly Variable[]): void {
  const names = variables.map(({ name }) => name).filter((name) => name !== RANDOM_STATE_NAME);
  const deed = names.length > 0 ? `assigns ${quoteAll(names)}` : "draws random numbers";
  if (variables.length === 0) return;
  throw invalid(`the function ${deed}, but a frozen graph has no state. Write it with save().`);
}

/**
 * The bytes of a `GraphDef` in which variables are constants. Its placeholders and its last nodes
 * are named as `save` names a signature's inputs and outputs.
 */
export const exportGraphDef = api("exportGraphDef", "fn", (fn: AnyConcreteFunction): Uint8Array => {
  const { closure, inputKeys, outputKeys } = withKeys(fn);
  refuseState(mutableCaptures(closure).map(({ handle }) => Variable.ofHandle(handle)));
  const flat = withoutCalls(freeze(closure));
  const { parameters, nodes, results } = withCountedLoops(withPlainConvolutions(flat));
  const names = new Namespace(legalNodeName);
  const [inputs, outputs] = [inputKeys, outputKeys].map((keys) => keys.map((k) => names.claim(k)));
  const library = new LibraryWriter(false, withPlainConvolutions);
  const writer = new NodeWriter(names, library.nameOf, "graph");
  parameters.forEach((parameter, i) => writer.references.set(parameter, inputs[i]));

  const node = [
    ...parameters.map(({ type }, i) => placeholder(inputs[i], type)),
    ...nodes.map((each) => writer.write(each)),
  ];
  // A graph runs only what its outputs need, and that must include its assertions.
  const controls = writer.effects.map((name) => `^${name}`);
  results.forEach((result, i) => {
    const last = writer.write(identityNode(result), outputs[i]);
    node.push({ ...last, input: [...last.input!, ...controls] });
  });
  const graph = { node, library: { function: library.functions }, versions: GRAPH_VERSIONS };
  return checkMessageSize(encode("Graph", graph));
});
