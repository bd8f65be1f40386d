import type { AbstractContext } from "../abstract/context.js";
import { onDevice } from "../abstract/device-scope.js";
import { atPosition } from "../abstract/source-position.js";
import type { Tensor } from "../abstract/tensor.js";
import { type Graph, interpret } from "./graph.js";

/** Executes the nodes of `graph` one by one in `context`, each on behalf of its own line. */
export function replay(
  graph: Graph,
  context: AbstractContext,
  inputs: readonly Tensor[],
): Tensor[] {
  return interpret(graph, inputs, ({ op, attrs, position, device }, values) =>
    atPosition(position, () => onDevice(device, () => context.execute(op.name, values, attrs))),
  );
}
