/** A traced call under `vmap` stays one op: it calls a graph that does the same for a batch. */
import { currentContext } from "../abstract/context.js";
import { Lru } from "../abstract/lru.js";
import { type Dim, mergeShapes } from "../abstract/shape.js";
import { type TensorType, typeKey } from "../abstract/tensor-type.js";
import type { Tensor } from "../abstract/tensor.js";
import { type Size, toSizes } from "../ops/core/call.js";
import { knownSize, Operand } from "../ops/core/operand.js";
import type { Closure } from "../tracing/concrete-function.js";
import type { Graph } from "../tracing/graph.js";
import { replay } from "../tracing/replay.js";
import { TracingContext } from "../tracing/tracing-context.js";
import { BatchContext } from "./batch-context.js";
import { recomputedLike } from "./recomputation.js";

/** What is known of an operand before anything runs. */
export type OperandType = Pick<Operand, "type" | "layout">;

interface BatchedGraph {
  /** It takes the number of examples, and then the graph's own arguments. */
  readonly closure: Closure;
  readonly results: readonly OperandType[];
}

/** The type of an operand's tensor. */
export function storedType({ type, layout }: OperandType, size: Size | null): TensorType {
  if (layout === "shared") return type;
  const { dtype, shape, contents } = type;
  if (layout === "listed") return { dtype, shape, contents: [{ dtype, shape }] };
  if (contents)
    return { dtype, shape, contents: [storedType({ type: contents[0], layout }, size)] };
  return { dtype, shape: shape && [size === null ? null : knownSize(size), ...shape] };
}

export function operandsLike(tensors: readonly Tensor[], types: readonly OperandType[]): Operand[] {
  return types.map(({ type, layout }, i) => new Operand(tensors[i], type, layout));
}

function traceBatched(graph: Graph, inputs: readonly OperandType[], size: Dim): BatchedGraph {
  const context = new TracingContext(`${graph.name}_batched`);
  const count = context.addParameter({ dtype: "int32", shape: [] }, "examples");
  const parameters = inputs.map((input, i) =>
    context.addParameter(storedType(input, size), graph.parameters[i].name),
  );
  const results = context.run(() => {
    // A plan knows the shapes of its inputs, but would have to wait for the value of `count`.
    const model = parameters.find(
      ({ dtype }, i) => inputs[i].layout !== "shared" && dtype !== "variant",
    );
    const batch = new BatchContext(context, size ?? (model ? toSizes(model.dim(0)) : count));
    const args = operandsLike(parameters, inputs).map((x) => batch.tensorFor(x));
    return replay(graph, batch, args).map((result) => batch.operandOf(result));
  });
  return {
    closure: recomputedLike(graph, context.close(results.map(({ tensor }) => tensor))),
    results: results.map(({ type, layout }) => ({ type, layout })),
  };
}

const batchedGraphs = new WeakMap<Graph, Lru<string, BatchedGraph>>();
const MAX_BATCHED_GRAPHS = 32;

export function batchedGraph(
  graph: Graph,
  given: readonly OperandType[],
  size: Size,
): BatchedGraph {
  const inputs = given.map(({ type: { dtype, shape, contents }, layout }, i) => {
    const declared = graph.parameterTypes[i];
    const type = { dtype, shape: mergeShapes(shape, declared.shape) };
    return { type: { ...type, contents: contents ?? declared.contents }, layout };
  });
  if (!batchedGraphs.has(graph)) batchedGraphs.set(graph, new Lru(MAX_BATCHED_GRAPHS));
  const known = batchedGraphs.get(graph)!;
  const key = [knownSize(size), ...inputs.map((x) => `${x.layout} ${typeKey(x.type)}`)].join();
  const trace = (): BatchedGraph => traceBatched(graph, inputs, knownSize(size));
  return known.get(key) ?? known.set(key, currentContext().root.run(trace));
}

/** Calls `graph` for `size` examples, in the current context. */
export function callBatched(graph: Graph, inputs: readonly Operand[], size: Size): Operand[] {
  const { closure, results } = batchedGraph(graph, inputs, size);
  const args = [toSizes(size), ...inputs.map(({ tensor }) => tensor)];
  return operandsLike(closure.invoke(currentContext(), args), results);
}
