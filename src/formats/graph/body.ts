/** The nodes of a GraphDef or of a FunctionDef, with the references between them resolved. */
import { invalid } from "../../abstract/errors.js";
import { findOp } from "../../ops/core/op.js";
import { quote, quoteAll } from "../../proto/names.js";
import { dependencyOrder } from "../../proto/order.js";
import { byName, inNode } from "../../proto/read-function.js";
import { isKnownOp } from "../../proto/read-node.js";
import type { FunctionDef, NodeDef } from "../../proto/schema.js";
import { findTranslation } from "./translations/index.js";

export type Library = ReadonlyMap<string, FunctionDef>;

/** One output of a node. */
export interface Port {
  readonly node: NodeDef;
  readonly index: number;
}

/** The index of a port that only says that its node has run. */
export const CONTROL = -1;

/** The op of the nodes that stand for what a caller passes. */
export const SOURCE = "_Source";

export function sourceNode(name: string): NodeDef {
  return { name, op: SOURCE, input: [], attr: [] };
}

/** TensorFlow 1 has a second op of each of these for references to variables. */
export function flowOpOf({ op }: NodeDef): string {
  return op.replace(/^Ref(?=Enter|Exit|Identity|Merge|NextIteration|Switch)/, "");
}

/** Whether an edge from this port leads back to the start of a loop. */
export function isBackEdge({ node }: Port): boolean {
  return flowOpOf(node) === "NextIteration";
}

export abstract class Body {
  readonly #inputs = new Map<NodeDef, readonly Port[]>();

  abstract portOf(reference: string): Port;

  /** The data inputs and the control inputs. */
  inputsOf(node: NodeDef): readonly Port[] {
    if (!this.#inputs.has(node)) {
      this.#inputs.set(
        node,
        inNode(node, () => node.input.map((input) => this.portOf(input))),
      );
    }
    return this.#inputs.get(node)!;
  }

  dataOf(node: NodeDef): Port[] {
    return this.inputsOf(node).filter(({ index }) => index !== CONTROL);
  }

  /** All that `targets` need, each node after its inputs but for a loop's back edges. */
  ancestorsOf(targets: readonly Port[]): NodeDef[] {
    const roots = targets.map(({ node }) => node);
    const earlier = (node: NodeDef): NodeDef[] =>
      this.inputsOf(node).flatMap((port) => {
        if (!isBackEdge(port) || flowOpOf(node) !== "Merge") return port.node;
        roots.push(port.node);
        return [];
      });
    return dependencyOrder(roots, earlier, cycleError);
  }
}

export function cycleError(cycle: readonly NodeDef[]): Error {
  return invalid(`the nodes ${quoteAll(cycle.map(({ name }) => name))} form a cycle.`);
}

/** `node` and `node:0` are one tensor. Gives the node's name and the number of its output. */
export function parseTensorName(name: string): [node: string, index: number] {
  const [, node, index = 0] = /^(.*?)(?::(\d+))?$/s.exec(name)!;
  return [node, Number(index)];
}

/** A GraphDef. A tensor that is fed is cut off from what computes it. */
export class GraphBody extends Body {
  readonly #fed = new Map<string, NodeDef>();

  constructor(private readonly nodes: ReadonlyMap<string, NodeDef>) {
    super();
  }

  /** The node that stands for the tensor from now on. Feed before anything is resolved. */
  feed(tensor: string): NodeDef {
    const { node, index } = this.originalPortOf(tensor);
    const key = `${node.name}:${index}`;
    if (!this.#fed.has(key)) this.#fed.set(key, sourceNode(tensor));
    return this.#fed.get(key)!;
  }

  originalPortOf(tensor: string): Port {
    const [name, index] = parseTensorName(tensor);
    const node = this.nodes.get(name);
    if (node) return { node, index };
    const stem = name.split("/").at(-1)!.toLowerCase();
    const alike = [...this.nodes.keys()].filter((other) => other.toLowerCase().includes(stem));
    const hint = alike.length > 0 ? ` Did you mean ${quoteAll(alike)}?` : "";
    throw invalid(`the graph has no node ${quote(name)}.${hint}`);
  }

  portOf(reference: string): Port {
    const isControl = reference.startsWith("^");
    const { node, index } = this.originalPortOf(isControl ? reference.slice(1) : reference);
    const source = this.#fed.get(`${node.name}:${index}`);
    return { node: source ?? node, index: isControl ? CONTROL : source ? 0 : index };
  }
}

/** A FunctionDef, whose references read `argument` or `node:output:index`. */
export class FunctionBody extends Body {
  readonly name: string;
  readonly parameters: readonly NodeDef[];
  /** The results, and after them the nodes that run for their effects. */
  readonly targets: readonly Port[];
  readonly #parameters: ReadonlyMap<string, NodeDef>;
  readonly #nodes: ReadonlyMap<string, NodeDef>;

  constructor(
    { signature, node_def, ret, control_ret }: FunctionDef,
    private readonly library: Library,
  ) {
    super();
    this.name = signature.name;
    this.parameters = signature.input_arg.map(({ name }) => sourceNode(name));
    this.#parameters = byName(this.parameters, ({ name }) => name, "arguments");
    this.#nodes = byName(node_def, ({ name }) => name, "nodes");
    const returned = new Map(ret.map(({ key, value }) => [key, value]));
    const results = signature.output_arg.map(({ name }) => {
      if (returned.has(name)) return this.portOf(returned.get(name)!);
      throw invalid(`nothing is returned for the output ${quote(name)}.`);
    });
    // Functions from before control outputs run whatever has an effect.
    const effects = [
      ...node_def.filter(writes).map(({ name }) => name),
      ...control_ret.map(({ value }) => value),
    ];
    this.targets = [...results, ...effects.map((name) => this.portOf(`^${name}`))];
  }

  portOf(reference: string): Port {
    const isControl = reference.startsWith("^");
    const [name, output, index = "0"] = reference.slice(Number(isControl)).split(":");
    const [parameter, own] = [this.#parameters.get(name), this.#nodes.get(name)];
    const isParameter = !isControl && (output === undefined || output === "0");
    const node = isParameter ? (parameter ?? own) : (own ?? parameter);
    if (node === undefined || !/^\d+$/.test(index)) {
      throw invalid(`${quote(reference)} names no node and no argument.`);
    }
    if (isControl) return { node, index: CONTROL };
    const names = this.#outputNamesOf(node);
    const first = names.length > 1 ? names.indexOf(output) : 0;
    if (first >= 0) return { node, index: first + Number(index) };
    throw invalid(`${quote(reference)} names none of the outputs ${quoteAll(names)}.`);
  }

  /** No op that tracefn has gives a list beside other outputs. */
  #outputNamesOf({ op }: NodeDef): readonly string[] {
    const args = isKnownOp(op) ? findOp(op).outputs : this.library.get(op)?.signature.output_arg;
    return args?.map(({ name }) => name) ?? findTranslation(op)?.outputs ?? [];
  }
}

export function writes({ op }: NodeDef): boolean {
  return (isKnownOp(op) ? findOp(op) : findTranslation(op))?.effect === "writes";
}
