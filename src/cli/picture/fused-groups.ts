/** Finds the ops that share a kernel, by lowering a graph as a call would, without running it. */
import { isDense } from "../../abstract/dtype.js";
import { Cell, type ConcreteType, EagerTensor } from "../../abstract/eager-tensor.js";
import { TraceFnError } from "../../abstract/errors.js";
import { isKnown } from "../../abstract/shape.js";
import { Storage } from "../../abstract/storage.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import { operandsOf, type Value } from "../../kernel-ir/value.js";
import type { Evaluate } from "../../lowering/fold-constants.js";
import { chooseStored, ownerOf, topologicalOrder } from "../../lowering/fuse.js";
import { optimize } from "../../lowering/optimize.js";
import { isSegment, partition, type Segment } from "../../lowering/partition.js";
import { specialize } from "../../lowering/specialize.js";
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

/** A tensor without bytes, if its type is all known. */
function standIn({ dtype, shape, contents }: TensorType): EagerTensor | undefined {
  const held = dtype === "resource" && contents ? standIn(contents[0]) : undefined;
  if (held) return new EagerTensor({ dtype, shape: [], contents }, new Cell(held, "", false));
  if (!isDense(dtype) || !isKnown(shape)) return undefined;
  return new EagerTensor({ dtype, shape } as ConcreteType, new Storage(0, new Uint8Array()));
}

function lower(
  segment: Segment,
  types: ReadonlyMap<Edge, TensorType>,
): ReturnType<typeof specialize> | undefined {
  const inputs = segment.inputs.map((edge) =>
    segment.staticEdges.has(edge) ? undefined : standIn(types.get(edge)!),
  );
  try {
    return inputs.every((x) => !!x) ? specialize(segment, inputs, evaluate) : undefined;
  } catch (error) {
    if (error instanceof TraceFnError) return undefined;
    throw error;
  }
}

/** For each value, the stored one in whose loop it is computed first. */
function homesOf(roots: readonly Value[]): Map<Value, Value> {
  const order = topologicalOrder(roots);
  const stored = chooseStored(order, roots);
  const homes = new Map<Value, Value>();
  for (const value of order.toReversed()) {
    if (stored.has(value) || !homes.has(value)) homes.set(value, value);
    for (const operand of operandsOf(value)) homes.set(operand, homes.get(value)!);
  }
  // A reshape of a stored value is that value's buffer.
  for (const value of order) if (stored.has(ownerOf(value))) homes.set(value, ownerOf(value));
  return homes;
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
    const homes = homesOf([...lowered.checks, ...lowered.results]);
    for (const node of segment.nodes.filter(({ outputs }) => outputs.length > 0)) {
      const { value, constant } = lowered.known.get(node.outputs[0])!;
      const home = homes.get(value);
      if (constant) folded.add(node);
      else if (home && home.kind !== "input") kernels.set(node, home);
    }
  }
  return { graph, types, kernels, folded };
}
