/** Graphs and nodes as what a session can execute. */
import type { Attrs } from "../abstract/attrs.js";
import type { DType } from "../abstract/dtype.js";
import { TraceFnError, warn } from "../abstract/errors.js";
import type { TensorType } from "../abstract/tensor-type.js";
import type { Op } from "../ops/core/op.js";
import { legalFunctionName, Namespace } from "../proto/names.js";
import type { AttrEntries, Draft, NodeDef } from "../proto/schema.js";
import { encode } from "../proto/wire.js";
import { NodeWriter, writeFunction } from "../proto/write-function.js";
import { callNode } from "../tracing/call.js";
import { branchingOf } from "../tracing/control/branch-ops.js";
import { loopOf } from "../tracing/control/while-op.js";
import { Graph, xlaGraphs } from "../tracing/graph.js";
import { Hold } from "./hold.js";
import { messages } from "./messages.js";
import { attrEntry, type Callable, callable, type Session } from "./session.js";
import { withSizeChecks } from "./size-checks.js";
import { hasLoop, isCompiled, hasLooseCondition, suitsCallingThread } from "./traits.js";

/** A function in a session's library, from which it is removed once this is collected. */
export interface NativeFunction extends Callable {
  readonly hold?: Hold;
  readonly callees: readonly NativeFunction[];
  /** The op and the user's line of each node, by its name. */
  readonly origins: ReadonlyMap<string, { op?: string; location?: string }>;
}

function remove(session: Session, name: string): void {
  if (!session.isOpen) return;
  session.c.TFE_ContextRemoveFunction(session.context, name, session.status.pointer);
  session.status.clear();
}

/** TensorFlow keeps what it makes for a wrapped call until it is reset. */
const MAX_WRAPPED = 1024;

function flag(node: Draft<NodeDef>, key: string): void {
  node.attr!.push({ key, value: { b: true } });
}

/** A call that TensorFlow does not inline goes through Grappler, which makes `(1 - x) + 1e-10` 0. */
function withoutGrappler(): Draft<AttrEntries>[0] {
  const config = { graph_options: { rewrite_options: { disable_meta_optimizer: true } } };
  return { key: "config_proto", value: { s: messages.encode("Config", config) } };
}

/** XLA is asked for by a call, so an entry that wants it is called by another function. */
function callerOf(graph: Graph): Graph {
  const { name, parameters } = graph;
  const node = callNode(graph, parameters);
  return new Graph({ name, parameters, nodes: [node], results: node.outputs });
}

let count = 0;

export class FunctionLibrary {
  readonly #functions = new WeakMap<Graph, NativeFunction>();
  readonly #callers = new WeakMap<Graph, NativeFunction>();
  readonly #wrapped = new WeakMap<Graph, NativeFunction>();
  #wrappedCount = 0;

  constructor(
    private readonly session: Session,
    /** Whether XLA may have loops, which nothing can then stop. */
    private readonly compilesLoops: boolean,
  ) {}

  entryFor(graph: Graph): NativeFunction {
    if (!this.#isForXla(graph)) return this.#functionOf(graph);
    if (!this.#callers.has(graph)) this.#callers.set(graph, this.#add(callerOf(graph)));
    return this.#callers.get(graph)!;
  }

  /** `entryFor`, in the form that is the quickest for a caller that waits on this machine's CPU. */
  blockingEntryFor(graph: Graph): NativeFunction {
    return this.#wrapped.get(graph) ?? this.#wrapped.set(graph, this.#wrap(graph)).get(graph)!;
  }

  #wrap(graph: Graph): NativeFunction {
    const entry = this.entryFor(graph);
    if (!suitsCallingThread(graph) || this.#wrappedCount++ >= MAX_WRAPPED) return entry;
    const dtypes = (types: readonly TensorType[]): DType[] => types.map(({ dtype }) => dtype);
    const attrs = [
      attrEntry("Tin", "type", dtypes(graph.parameterTypes)),
      attrEntry("Tout", "type", dtypes(graph.resultTypes)),
      attrEntry("f", "func", entry.name),
      withoutGrappler(),
    ];
    const call = callable(callNode(graph, []).op.name, attrs, entry.resultCount);
    return { ...call, isWrapped: true, callees: [entry], origins: new Map() };
  }

  #isForXla(graph: Graph): boolean {
    return isCompiled(graph) && (this.compilesLoops || !hasLoop(graph));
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
    const name = `${legalFunctionName(graph.name)}_${count++}`;
    if (xlaGraphs.has(graph) && !isCompiled(graph)) {
      warn(
        `${graph.name} runs without XLA, which would skip its checks and prints, and has no lists that grow, as a loop's gradient needs.`,
      );
    }
    const callees: NativeFunction[] = [];
    const forXla = new Set<string | undefined>();
    const def = writeFunction(withSizeChecks(graph), name, (callee) => {
      callees.push(this.#functionOf(callee));
      if (this.#isForXla(callee)) forXla.add(callees.at(-1)!.name);
      return callees.at(-1)!.name;
    });
    const nodes = def.node_def!;
    for (const node of nodes) {
      const calls = node.attr?.find(({ key }) => key === "f")?.value?.func?.name;
      if (node.op!.endsWith("PartitionedCall")) node.attr!.push(withoutGrappler());
      if (forXla.has(calls)) flag(node, "_XlaMustCompile");
      // Only in this form does a loop notice that it is cancelled, and is a kernel that a branch
      // lacks missed before the function has had any effect.
      if (loopOf(node.op!, {}) || (branchingOf(node.op!, {}) && !hasLooseCondition(graph))) {
        flag(node, "_lower_using_switch_merge");
      }
    }
    const bytes = encode("Function", def);
    const { c, context, status } = session;
    status.check(c.TFE_ContextAddFunctionDef(context, bytes, bytes.length, status.pointer));
    const origins = new Map(nodes.map((x) => [x.name!, { op: x.op, location: x.position }]));
    const hold = new Hold(remove.bind(null, session, name));
    return { name, attrs: [], resultCount: graph.results.length, hold, callees, origins };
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

const libraries = new WeakMap<Session, FunctionLibrary[]>();

export function functionsOf(session: Session, { compilesLoops = true } = {}): FunctionLibrary {
  if (!libraries.has(session)) {
    libraries.set(
      session,
      [false, true].map((choice) => new FunctionLibrary(session, choice)),
    );
  }
  return libraries.get(session)![Number(compilesLoops)];
}
