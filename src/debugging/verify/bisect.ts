/**
 * Finds the op at which a compiled graph goes wrong. Asking for every value would undo the fusion
 * that may be at fault, so it compiles beginnings of the graph, which give only what the rest reads.
 */
import { isDense } from "../../abstract/dtype.js";
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import type { Task } from "../../abstract/task.js";
import { inline } from "../../lowering/inline.js";
import { controlFlow } from "../../runtime/async-executor.js";
import { type Engine, engineNamed } from "../../runtime/engine.js";
import { callNode } from "../../tracing/call.js";
import { type Edge, Graph, graphsOf, type Node, xlaGraphs } from "../../tracing/graph.js";
import type { Tensors, Work } from "../stepper.js";
import { type Bench, PRINT } from "./bench.js";
import type { VerifyDifference } from "./report.js";
import { type Finding, nameOfOutput, tryWith } from "./trial.js";

function callOf(f: Graph, inputs: Tensors, engine: Engine): Work {
  return { engine, op: callNode(f, []).op, attrs: { f }, inputs };
}

/** Undefined if `graph` gives on `engine` what its ops give one by one. */
export function findCompiledFault(
  bench: Bench,
  graph: Graph,
  inputs: Tensors,
  engine: Engine,
): VerifyDifference | undefined {
  const whole = bench.compare(callOf(graph, inputs, engine));
  if (whole === undefined) return undefined;
  const flat = inline(graph);
  const nodes = flat.nodes.filter(({ op }) => op.name !== PRINT);

  const beginning = (count: number, results: readonly Edge[]): Work => {
    const part = new Graph({ ...flat, nodes: nodes.slice(0, count), results });
    if (xlaGraphs.has(graph)) xlaGraphs.add(part);
    return callOf(part, inputs, engine);
  };
  const handedOn = (count: number): readonly Edge[] => {
    if (count === nodes.length) return flat.results;
    const wanted = new Set([...nodes.slice(count).flatMap((x) => x.inputs), ...flat.results]);
    const made = nodes.slice(0, count).flatMap(({ outputs }) => outputs);
    return made.filter((edge) => wanted.has(edge) && isDense(edge.type.dtype));
  };

  let [right, wrong, found] = [0, nodes.length, whole];
  while (wrong - right > 1) {
    const middle = (right + wrong) >> 1;
    const finding = bench.compare(beginning(middle, handedOn(middle)));
    if (finding) [wrong, found] = [middle, finding];
    else right = middle;
  }
  const edge = handedOn(wrong)[found[1] ?? -1];
  const node = nodes.find(({ outputs }) => outputs.includes(edge)) ?? nodes.at(wrong - 1);
  if (node === undefined || graphsOf(node).length === 0) return blame(node, edge, found);
  const own = node.device === undefined ? engine : engineNamed(node.device);
  const inside = tryWith(inputs, () => {
    const values = bench.eagerly(beginning(nodes.indexOf(node), node.inputs));
    return findFaultWithin(bench, { ...node, engine: own, inputs: values });
  });
  return inside.result ?? blame(node, edge, found);
}

/** Follows a branch or a loop as eager code would, and tries each graph that it runs on the way. */
function findFaultWithin(bench: Bench, work: Work): VerifyDifference | undefined {
  let found: VerifyDifference | undefined;
  function* call(graph: Graph, args: Tensors): Task<EagerTensor[]> {
    found = findCompiledFault(bench, graph, args, work.engine);
    yield;
    return bench.eagerly(callOf(graph, args, work.engine));
  }
  const task = controlFlow(work.op, work.inputs, work.attrs, call);
  while (task && !found && !task.next().done);
  return found;
}

function blame(node: Node | undefined, edge: Edge, [found]: Finding): VerifyDifference {
  const output = node?.outputs.indexOf(edge) ?? -1;
  const subject = output < 0 ? found.subject : nameOfOutput(output, node!.outputs.length);
  const part = node?.gradientOf && `It is part of the gradient of ${node.gradientOf}.`;
  const note = [found.note, part].filter(Boolean).join(" ") || undefined;
  const [op, location] = [node?.op.name, node?.position];
  return { cause: "compilation", op, location, ...found, subject, note };
}
