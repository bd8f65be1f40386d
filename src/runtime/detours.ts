/** Which nodes leave the device that their graph runs on. */
import { CPU } from "../abstract/device-scope.js";
import { isDense, isFloat } from "../abstract/dtype.js";
import type { TensorType } from "../abstract/tensor-type.js";
import type { Device } from "../kernel-ir/plan.js";
import { runsOnHost } from "../lowering/partition.js";
import type { Detour } from "../lowering/place.js";
import { findOp } from "../ops/core/op.js";
import { constantOf, type Edge, type GraphParts, type Node } from "../tracing/graph.js";
import { MOVE } from "./placement.js";

const detours = new Map<string, Detour>();

export function detour(device: string, reason: string, isForced: boolean): Detour {
  const key = `${device} ${reason}`;
  return detours.get(key) ?? detours.set(key, { device, reason, isForced }).get(key)!;
}

/** The detour of an op on these dtypes, if `device` lacks one of them. */
export function detourForDTypes(
  { home, lacks }: Device,
  dtypes: readonly unknown[],
): Detour | undefined {
  const lacking = lacks.find((dtype) => dtypes.includes(dtype));
  return lacking && detour(CPU, `"${home!.name}" has no ${lacking}`, true);
}

/** Gives floats that are constant results an op on `device`, so that they lie with the others. */
export function withResultsOn({ home, lacks }: Device, graph: GraphParts): GraphParts {
  if (home === null) return graph;
  const constants = new Set(graph.nodes.filter(constantOf).map(({ outputs }) => outputs[0]));
  const nodes = [...graph.nodes];
  const results = graph.results.map((edge) => {
    const { dtype, shape } = edge.type;
    if (!constants.has(edge) || !isFloat(dtype) || lacks.includes(dtype)) return edge;
    const moved = { type: { dtype, shape } };
    nodes.push({ op: findOp(MOVE), inputs: [edge], attrs: {}, outputs: [moved] });
    return moved;
  });
  return { ...graph, nodes, results };
}

function isCounter({ dtype, shape }: TensorType): boolean {
  return isDense(dtype) && !isFloat(dtype) && shape?.length === 0;
}

/**
 * Decides for each node of `graph` in turn. In the turn of a loop, what follows from its counters
 * alone stays with the host, which then never waits for the device to learn whether to go on.
 */
export function detoursOf(
  graph: GraphParts,
  device: Device,
  isTurn: boolean,
): (node: Node) => Detour | undefined {
  const own = device.home?.name ?? CPU;
  const given = [...graph.parameters, ...graph.nodes.filter(constantOf).map((x) => x.outputs[0])];
  const counters = new Set<Edge>(
    isTurn && own !== CPU ? given.filter(({ type }) => isCounter(type)) : [],
  );
  return ({ op, inputs, outputs, device: wanted = own }) => {
    if (wanted !== own) return detour(wanted, "withDevice() or to() asks for it", false);
    if (runsOnHost(op, inputs)) return undefined;
    const counts =
      inputs.length > 0 &&
      inputs.every((input) => counters.has(input)) &&
      outputs.every(({ type }) => isCounter(type));
    if (!counts)
      return detourForDTypes(
        device,
        [...inputs, ...outputs].map(({ type }) => type.dtype),
      );
    for (const output of outputs) counters.add(output);
    return detour(CPU, "it counts the turns of a loop", false);
  };
}
