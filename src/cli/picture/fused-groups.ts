/** Finds the ops that share a kernel, by lowering a graph as a call would, without running it. */
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { TraceFnError } from "../../abstract/errors.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import { type DryRun, dryRun } from "../../lowering/dry-run.js";
import type { Evaluate } from "../../lowering/fold-constants.js";
import { optimize } from "../../lowering/optimize.js";
import { isSegment, partition, type Segment } from "../../lowering/partition.js";
import { callMany } from "../../ops/core/call.js";
import { reinfer } from "../../tracing/call.js";
import {
  constantOf,
  type Edge,
  type GraphParts,
  interpret,
  type Node,
} from "../../tracing/graph.js";

export interface Fusion {
  /** After inlining, folding and pruning. */
  readonly graph: GraphParts;
  /** For the sizes that were assumed. */
  readonly types: ReadonlyMap<Edge, TensorType>;
  /** Equal for the nodes of one kernel. A node is absent if no kernel is known to compute it. */
  readonly kernels: ReadonlyMap<Node, object>;
  /** The nodes that only work out sizes, which is done before a call. */
  readonly folded: ReadonlySet<Node>;
}

const evaluate: Evaluate = ({ op, attrs }, inputs) =>
  callMany(op.name, inputs, attrs) as EagerTensor[];

function lower(segment: Segment, types: ReadonlyMap<Edge, TensorType>): DryRun | undefined {
  try {
    return dryRun(
      segment,
      segment.inputs.map((edge) => types.get(edge)!),
      evaluate,
    );
  } catch (error) {
    if (error instanceof TraceFnError) return undefined;
    throw error;
  }
}

export function fusionOf(given: GraphParts, parameterTypes: readonly TensorType[]): Fusion {
  const graph = optimize(given, evaluate);
  const types = new Map<Edge, TensorType>(graph.parameters.map((x, i) => [x, parameterTypes[i]]));
  interpret(graph, parameterTypes, (node, inputs) => {
    const outputs = constantOf(node) ? node.outputs.map(({ type }) => type) : reinfer(node, inputs);
    node.outputs.forEach((edge, i) => types.set(edge, outputs[i]));
    return outputs;
  });

  const [kernels, folded] = [new Map<Node, object>(), new Set<Node>()];
  for (const segment of partition(graph).stages.filter(isSegment)) {
    const lowered = lower(segment, types);
    if (lowered === undefined) continue;
    const homes = new Map(lowered.plan.steps.flatMap(({ nodes }) => nodes!.map((x) => [x, nodes])));
    const givers = new Map<Edge, object | undefined>();
    segment.nodes.forEach((node, place) => {
      // A reshape of a stored value is that value's buffer, and in no step.
      const home = homes.get(place) ?? givers.get(node.inputs[0]);
      for (const output of node.outputs) givers.set(output, home);
      if (lowered.known.get(node.outputs[0])?.constant) folded.add(node);
      else if (home && node.outputs.length > 0) kernels.set(node, home);
    });
  }
  return { graph, types, kernels, folded };
}
