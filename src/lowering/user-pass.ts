/** Runs a user's pass: copies a graph, and traces what the pass puts in the place of each node. */
import { currentContext } from "../abstract/context.js";
import { describeValue, invalid, TraceFnError } from "../abstract/errors.js";
import { atPosition } from "../abstract/source-position.js";
import { formatType, typesAgree } from "../abstract/tensor-type.js";
import { Tensor } from "../abstract/tensor.js";
import { counted } from "../abstract/text.js";
import { reinfer } from "../tracing/call.js";
import { type GraphNode, type GraphValue, viewOf } from "../tracing/graph-view.js";
import {
  constantNode,
  type Edge,
  Graph,
  type GraphParts,
  mapGraphs,
  type Node,
  type Parameter,
} from "../tracing/graph.js";
import { SymbolicTensor } from "../tracing/symbolic-tensor.js";
import { TracingContext } from "../tracing/tracing-context.js";
import type { GraphPass } from "./pass-registry.js";
import { keep } from "./rewrite.js";

/** A pass never sees its own work again, which a branch or a call would bring back without end. */
interface MarkedNode extends Node {
  readonly madeBy?: readonly GraphPass[];
}

export function applyUserPass(pass: GraphPass, graph: GraphParts): GraphParts {
  const context = currentContext().root.run(() => new TracingContext(`the pass ${pass.name}`));
  try {
    return new Rewriter(pass, context).rewrite(graph);
  } finally {
    context.abandon();
  }
}

class Rewriter {
  readonly #nodes: Node[] = [];
  /** What each value of the old graph has become. */
  readonly #edges = new Map<GraphValue, Edge>();
  readonly #captured = new Set<Edge>();

  constructor(
    private readonly pass: GraphPass,
    private readonly context: TracingContext,
  ) {}

  rewrite(graph: GraphParts): GraphParts {
    const view = viewOf(graph);
    const edgeOf = (value: GraphValue): Edge => this.#edges.get(value)!;
    view.parameters.forEach((value, i) => this.#edges.set(value, graph.parameters[i]));
    graph.nodes.forEach((node, index) => {
      const shown = view.nodes[index];
      const outputs = this.#offer(node, shown) ?? this.#keep(node, shown.inputs.map(edgeOf));
      shown.outputs.forEach((value, i) => this.#edges.set(value, outputs[i]));
    });
    const { name, parameters } = graph;
    return { name, parameters, nodes: this.#nodes, results: view.results.map(edgeOf) };
  }

  /** What was known of the outputs, their elements above all, may not hold for other inputs. */
  #keep(node: Node, inputs: readonly Edge[]): readonly Edge[] {
    if (inputs.every((input, i) => input === node.inputs[i])) return keep(node, this.#nodes);
    const types = reinfer(
      node,
      inputs.map(({ type }) => type),
    );
    return keep({ ...node, inputs, outputs: types.map((type) => ({ type })) }, this.#nodes);
  }

  /** The edges that the pass puts in the place of the node's outputs, if it does. */
  #offer(node: MarkedNode, shown: GraphNode): readonly Edge[] | undefined {
    const { pass, context } = this;
    if (node.op.name.startsWith("_") || node.madeBy?.includes(pass)) return undefined;
    const first = context.nodes.length;
    try {
      const outputs = atPosition(node.position, () => context.run(() => this.#trace(shown)));
      // The last node only names the outputs.
      const made = context.nodes.slice(first, outputs?.length ? -1 : undefined);
      for (const edge of [...made.flatMap(({ inputs }) => inputs), ...(outputs ?? [])]) {
        this.#embedIfCaptured(edge);
      }
      const madeBy = [...(node.madeBy ?? []), pass];
      for (const each of made) {
        this.#nodes.push(marked({ ...each, device: each.device ?? node.device }, madeBy));
      }
      return outputs;
    } catch (cause) {
      const why = cause instanceof TraceFnError ? reasonOf(cause) : String(cause);
      const reason = `the pass ${describeValue(pass.name)} failed on ${node.op.name}: ${why}`;
      const origin = { op: "registerPass", location: node.position, cause };
      throw new TraceFnError("INVALID_ARGUMENT", reason, origin);
    }
  }

  #trace(node: GraphNode): readonly Edge[] | undefined {
    const { pass, context } = this;
    const tensorOf = (value: GraphValue): Tensor => {
      const edge = this.#edges.get(value);
      if (edge) return new SymbolicTensor(context, edge, value.producer?.location);
      throw invalid("tensorOf takes a parameter of the node's graph, or an earlier node's output.");
    };
    const returned = pass.rewrite(node, node.inputs.map(tensorOf), tensorOf);
    if (context.variableCreation) throw invalid("a pass cannot make a Variable.");
    if (returned === undefined) return undefined;
    const tensors = checkReplacement(node, returned);
    if (tensors.length === 0) return [];
    context.execute("IdentityN", tensors);
    return context.nodes.at(-1)!.inputs;
  }

  /** The graph's parameters are fixed, so a tensor from outside must become a constant. */
  #embedIfCaptured(edge: Edge): void {
    if (!this.context.outerValues.has(edge) || this.#captured.has(edge)) return;
    const { constant } = edge as Parameter;
    if (constant === undefined) {
      throw invalid(
        "it uses a variable, the random state or a tensor of another trace, which the graph has " +
          "no parameter for. Use the node's inputs and constants.",
      );
    }
    this.#captured.add(edge);
    this.#nodes.push(constantNode(constant, edge));
  }
}

function reasonOf({ op, reason }: TraceFnError): string {
  return op ? `${op}: ${reason}` : reason;
}

function checkReplacement({ outputs }: GraphNode, returned: unknown): Tensor[] {
  const tensors = [returned].flat();
  if (!tensors.every((x) => x instanceof Tensor)) {
    const other = describeValue(tensors.find((x) => !(x instanceof Tensor)));
    throw invalid(`it returned ${other}. Return tensors, or undefined to keep the node.`);
  }
  if (tensors.length !== outputs.length) {
    const [given, wanted] = [counted(tensors.length, "tensor"), counted(outputs.length, "output")];
    throw invalid(`it returned ${given}, but the node has ${wanted}.`);
  }
  const types = outputs.map(({ dtype, shape }) => ({ dtype, shape }));
  const index = tensors.findIndex(({ type }, i) => !typesAgree(type, types[i]));
  if (index < 0) return tensors;
  const [given, wanted] = [tensors[index].type, types[index]].map(formatType);
  throw invalid(`it returned ${given} in the place of ${wanted}. Cast or reshape it.`);
}

/** The node, and those of the graphs that it holds. */
function marked(node: Node, madeBy: readonly GraphPass[]): MarkedNode {
  const attrs = mapGraphs(
    node.attrs,
    (graph) => new Graph({ ...graph, nodes: graph.nodes.map((inner) => marked(inner, madeBy)) }),
  );
  return { ...node, attrs, madeBy };
}
