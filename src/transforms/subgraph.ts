/** What the gradients of branches and loops share. */
import type { Shape } from "../abstract/shape.js";
import type { TensorType } from "../abstract/tensor-type.js";
import type { Tensor } from "../abstract/tensor.js";
import { zeros, zerosLike } from "../ops/array/creation.js";
import type { Closure } from "../tracing/concrete-function.js";
import { constantOf, type Edge } from "../tracing/graph.js";
import { TracingContext } from "../tracing/tracing-context.js";
import type { Split } from "./call-gradient.js";
import { gradientType, hasFixedZeros } from "./tape.js";

/** Traces `body` on parameters of these types. */
export function subgraph(
  name: string,
  types: readonly TensorType[],
  body: (parameters: Tensor[]) => readonly Tensor[],
): Closure {
  const context = new TracingContext(name);
  const parameters = types.map((type) => context.addParameter(type));
  return context.close(context.run(() => body(parameters)));
}

/** The gradient of `x` where none arrives. */
export function zeroGradient(x: Tensor): Tensor {
  const { dtype, shape } = gradientType(x.type);
  return hasFixedZeros(x.type) ? zeros(shape as Shape, { dtype }) : zerosLike(x);
}

/** A forward value that a backward graph may read. */
export interface Residual {
  readonly place: number;
  /** What it is in the forward graph. */
  readonly edge: Edge;
  /** Set when it is a constant, which need not be handed over. */
  readonly constant: Tensor | undefined;
}

export function residualsOf({ forward, places }: Split): Residual[] {
  const edges = [...forward.parameters, ...forward.graph.results];
  const constants = new Map(forward.graph.nodes.map((node) => [node.outputs[0], constantOf(node)]));
  return [...places.values()].map((place) => {
    const edge = edges[place];
    return { place, edge, constant: constants.get(edge) };
  });
}
