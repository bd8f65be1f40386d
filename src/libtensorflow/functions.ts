/** Graphs and nodes as what a session can execute. */
import type { Attrs } from "../abstract/attrs.js";
import { TraceFnError } from "../abstract/errors.js";
import type { TensorType } from "../abstract/tensor-type.js";
import type { Op } from "../ops/core/op.js";
import { legalFunctionName, Namespace } from "../proto/names.js";
import type { Draft, NodeDef } from "../proto/schema.js";
import { encode } from "../proto/wire.js";
import { NodeWriter, writeFunction } from "../proto/write-function.js";
import { callNode } from "../tracing/call.js";
import { loopOf } from "../tracing/control/while-op.js";
import { Graph, xlaGraphs } from "../tracing/graph.js";
import { type Callable, callable, type Session } from "./session.js";

/** A function in a session's library, from which it is removed once this is collected. */
export interface NativeFunction extends Callable {
  readonly callees: readonly NativeFunction[];
  /** The op and the user's line of each node, by its name. */
  readonly origins: ReadonlyMap<string, { op?: string; location?: string }>;
}

const dropped = new FinalizationRegistry<{ session: Session; name: string }>(
  ({ session, name }) => {
    if (!session.isOpen) return;
    session.c.TFE_ContextRemoveFunction(session.context, name, session.status.pointer);
    session.status.take();
  },
);

function flag(node: Draft<NodeDef>, key: string): void {
  node.attr!.push({ key, value: { b: true } });
}

/** XLA is asked for by a call, so an entry that wants it is called by another function. */
function callerOf(graph: Graph): Graph {
  const { name, parameters } = graph;
  const node = callNode(graph, parameters);
  return new Graph({ name, parameters, nodes: [node], results: node.outputs });
}

export class FunctionLibrary {
  readonly #functions = new WeakMap<Graph, NativeFunction>();
  readonly #callers = new WeakMap<Graph, NativeFunction>();
  #count = 0;

  constructor(private readonly session: Session) {}

  entryFor(graph: Graph): NativeFunction {
    if (!xlaGraphs.has(graph)) return this.#functionOf(graph);
    if (!this.#callers.has(graph)) this.#callers.set(graph, this.#add(callerOf(graph)));
    return this.#callers.get(graph)!;
  }

  /** One op with its attributes, the implied ones too. */
  opFor(
    op: Op,
    attrs: Attrs,
    inputs: readonly TensorType[],
    results: readonly TensorType[],
  ): Callable {
    const [from, to] = [inputs, results].map((types) => types.map((type) => ({ type })));
    const writer = new NodeWriter(new Namespace(), (f) => this.#functionOf(f).name, "function");
    for (const edge of from) writer.references.set(edge, "");
    const { attr = [] } = writer.write({ op, attrs, inputs: from, outputs: to });
    return callable(op.name, attr, results.length);
  }

  #functionOf(graph: Graph): NativeFunction {
    return this.#functions.get(graph) ?? this.#functions.set(graph, this.#add(graph)).get(graph)!;
  }

  #add(graph: Graph): NativeFunction {
    const { session } = this;
    const name = `${legalFunctionName(graph.name)}_${this.#count++}`;
    const callees: NativeFunction[] = [];
    const forXla = new Set<string | undefined>();
    const def = writeFunction(graph, name, (callee) => {
      callees.push(this.#functionOf(callee));
      if (xlaGraphs.has(callee)) forXla.add(callees.at(-1)!.name);
      return callees.at(-1)!.name;
    });
    const nodes = def.node_def!;
    for (const node of nodes) {
      const calls = node.attr?.find(({ key }) => key === "f")?.value?.func?.name;
      if (forXla.has(calls)) flag(node, "_XlaMustCompile");
      // Only in this form does a loop notice that it is cancelled.
      if (loopOf(node.op!, {})) flag(node, "_lower_using_switch_merge");
    }
    const bytes = encode("Function", def);
    const { c, context, status } = session;
    status.check(c.TFE_ContextAddFunctionDef(context, bytes, bytes.length, status.pointer));
    const origins = new Map(nodes.map((x) => [x.name!, { op: x.op, location: x.position }]));
    const added = { name, attrs: [], resultCount: graph.results.length, callees, origins };
    dropped.register(added, { session, name });
    return added;
  }
}

const NODE_MENTION = /\s*\[*\{\{(function_)?node ([^}]*)\}\}\]*\s*/g;

function originOf(fn: NativeFunction, node: string): ReturnType<NativeFunction["origins"]["get"]> {
  // A node of a function that was inlined has the names of the calls before its own.
  const inCallee = (): ReturnType<typeof originOf> =>
    fn.callees.map((callee) => originOf(callee, node.split("/").at(-1)!)).find(Boolean);
  return fn.origins.get(node) ?? inCallee();
}

/** Replaces TensorFlow's mention of the node that failed by its op and the user's line. */
export function located(error: unknown, fn: NativeFunction): unknown {
  if (!(error instanceof TraceFnError)) return error;
  const node = [...error.reason.matchAll(NODE_MENTION)].find(([, isFunction]) => !isFunction)?.[2];
  const reason = error.reason.replace(NODE_MENTION, " ").trim();
  return new TraceFnError(error.code, reason, node === undefined ? {} : originOf(fn, node));
}

const libraries = new WeakMap<Session, FunctionLibrary>();

export function functionsOf(session: Session): FunctionLibrary {
  if (!libraries.has(session)) libraries.set(session, new FunctionLibrary(session));
  return libraries.get(session)!;
}
