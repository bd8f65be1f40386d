import type { AbstractContext } from "../abstract/context.js";
import { onDevice } from "../abstract/device-scope.js";
import type { Tensor } from "../abstract/tensor.js";
import { onBehalfOf } from "../abstract/user-calls.js";
import { type Graph, interpret } from "./graph.js";

/** Executes the nodes of `graph` one by one in `context`, each on behalf of its own line. */
export function replay(
  graph: Graph,
  context: AbstractContext,
  inputs: readonly Tensor[],
): Tensor[] {
  return interpret(graph, inputs, (node, values) =>
    onBehalfOf(node, () =>
      onDevice(node.device, () => context.execute(node.op.name, values, node.attrs)),
    ),
  );
}
