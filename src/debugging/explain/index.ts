/** `explain()`: what a call of a graph would do, told without making it. */
import { currentScope } from "../../abstract/device-scope.js";
import { EagerTensor } from "../../abstract/eager-tensor.js";
import { mergeShapes } from "../../abstract/shape.js";
import { type Engine, engineFor, engineNamed } from "../../runtime/engine.js";
import type { Graph } from "../../tracing/graph.js";
import type { Explainer, Subject, TraceReport } from "../../tracing/report.js";
import { shownAs } from "../shown.js";
import { Survey } from "./survey.js";
import { formatReport } from "./text.js";

/** That of the `withDevice` around the caller, or else of the latest call, or else of the weights. */
function engineOf(graph: Graph, { captures = [] }: Subject): Engine {
  const latest = currentScope() ? undefined : graph.latestDevice;
  if (latest) return engineNamed(latest);
  return engineFor(captures.filter((x) => x instanceof EagerTensor).filter(isAlive));
}

function isAlive({ isDisposed }: EagerTensor): boolean {
  return !isDisposed;
}

export const explain: Explainer = (subject, withCode) => {
  const { name, traceCount, traces, graph, argumentTypes = [] } = subject;
  const survey = new Survey(withCode);
  const engine = graph && engineOf(graph, subject);
  if (engine) {
    const types = graph.parameterTypes.map((type, i) => ({
      ...type,
      shape: mergeShapes(type.shape, argumentTypes.at(i)?.shape ?? null),
    }));
    survey.add(graph, types, engine);
  }
  const { placement, kernels, plans, peakBytes } = survey;
  const report: TraceReport = {
    name,
    traceCount,
    traces: traces.map((cause) => ({ ...cause })),
    device: engine?.name,
    placement,
    kernels,
    plans,
    peakBytes,
  };
  return shownAs(report, formatReport);
};
