/** What running part of a graph would take, found out without running it. */
import { invalid, unimplemented } from "../../abstract/errors.js";
import { harmless, listOf, quote, quoteAll, within } from "../../proto/names.js";
import { dependencyOrder } from "../../proto/order.js";
import { inNode } from "../../proto/read-function.js";
import { functionsNamedBy, isKnownOp } from "../../proto/read-node.js";
import type { NodeDef } from "../../proto/schema.js";
import { type Body, flowOpOf, type FunctionBody, type Port, SOURCE } from "./body.js";
import { MAX_NESTING, MAX_NODES } from "./limits.js";
import { type ModelGraph, VARIABLE_OPS } from "./model-graph.js";
import { findTranslation } from "./translations/index.js";

/** The interpreter gives these their meaning itself. */
const STRUCTURAL_OPS: ReadonlySet<string> = new Set([
  ...["Placeholder", "Switch", "_SwitchN", "Merge", "Enter", "Exit", "NextIteration", "Identity"],
  ...VARIABLE_OPS,
]);

export interface Survey {
  /** The nodes that run, those in functions too, each once. */
  readonly nodes: readonly NodeDef[];
  /** Their number if each call is replaced by the function that it calls. */
  readonly size: number;
  /** Sorted. */
  readonly unsupportedOps: readonly string[];
}

/** Refuses dangling references, cycles, recursion and sizes over the limits. */
export function survey(graph: ModelGraph, body: Body, targets: readonly Port[]): Survey {
  const isSupported = (node: NodeDef): boolean =>
    isKnownOp(node.op) ||
    findTranslation(node.op) !== undefined ||
    STRUCTURAL_OPS.has(flowOpOf(node)) ||
    graph.library.has(node.op);

  const parts = new Map<Body, { nodes: NodeDef[]; callees: Body[] }>();
  const visit = (part: Body, wanted: readonly Port[]): Body[] => {
    const nodes = part.ancestorsOf(wanted).filter(({ op }) => op !== SOURCE);
    const callees = nodes.flatMap((node) => inNode(node, () => calleesOf(node, graph)));
    parts.set(part, { nodes, callees });
    return callees;
  };
  const order = dependencyOrder<Body>(
    [body],
    (part) => {
      if (part === body) return visit(body, targets);
      const callee = part as FunctionBody;
      return within(
        () => `the function ${quote(callee.name)}`,
        () => visit(callee, callee.targets),
      );
    },
    (cycle) => {
      const names = cycle.map((part) => (part as FunctionBody).name);
      return invalid(`recursion through ${quoteAll(names)} is not supported.`);
    },
  );

  const extents = new Map<Body, { depth: number; size: number }>();
  for (const part of order) {
    const { nodes, callees } = parts.get(part)!;
    const inner = callees.map((callee) => extents.get(callee)!);
    const depth = inner.reduce((most, { depth }) => Math.max(most, depth + 1), 0);
    const size = inner.reduce((sum, { size }) => sum + size, nodes.length);
    if (depth > MAX_NESTING) throw invalid(`functions nest more than ${MAX_NESTING} deep.`);
    if (size > MAX_NODES) throw invalid(`the calls expand to more than ${MAX_NODES} nodes.`);
    extents.set(part, { depth, size });
  }

  const nodes = [...parts.values()].flatMap((part) => part.nodes);
  const unsupported = new Set(nodes.filter((node) => !isSupported(node)).map(({ op }) => op));
  return { nodes, size: extents.get(body)!.size, unsupportedOps: [...unsupported].sort() };
}

const MAX_OPS_NAMED = 200;

export function checkSupported({ unsupportedOps }: Survey): void {
  if (unsupportedOps.length === 0) return;
  throw unimplemented(
    `tracefn has no op ${listOf(unsupportedOps, harmless, MAX_OPS_NAMED)}. ` +
      'Choose inputs and outputs that leave those nodes out, or load it under withDevice("tensorflow").',
  );
}

function calleesOf(node: NodeDef, graph: ModelGraph): FunctionBody[] {
  if (node.op === "") throw invalid("it has no op.");
  const named = node.attr.map(({ value }) => value?.func?.name ?? "");
  const names = isKnownOp(node.op)
    ? functionsNamedBy(node)
    : [node.op, ...named].filter((name) => graph.library.has(name));
  return names.map((name) => graph.functionNamed(name));
}
