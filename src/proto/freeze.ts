/** Makes constants of what a closure captured, but for the variables that it changes. */
import { Cell, EagerTensor } from "../abstract/eager-tensor.js";
import { invalid } from "../abstract/errors.js";
import { formatType, spec } from "../abstract/tensor-type.js";
import { findOp } from "../ops/core/op.js";
import { TensorList } from "../ops/list/index.js";
import { List } from "../ops/list/list.js";
import { randomState } from "../ops/random/state.js";
import type { Closure } from "../tracing/concrete-function.js";
import { constantNode, type Edge, Graph, type Node } from "../tracing/graph.js";
import { record } from "../tracing/record.js";
import { HandleReplacer, handleUseOf } from "./handles.js";

/** The tensor that each parameter stands for, and undefined for those that a caller passes. */
function capturesOf({ graph, captures }: Closure): (EagerTensor | undefined)[] {
  const first = graph.parameters.length - captures.length;
  return graph.parameters.map(({ constant }, i) => {
    if (i < first) return undefined;
    const capture = constant ?? captures[i - first];
    if (capture instanceof EagerTensor) return capture;
    throw invalid(
      `${graph.name} captured a symbolic tensor (${formatType(capture.type)}) of the trace ` +
        "around it, which has no value to export. Pass that tensor as an argument.",
    );
  });
}

export interface CapturedVariable {
  /** The number of its parameter. */
  readonly index: number;
  readonly handle: EagerTensor;
}

export function capturedVariables(closure: Closure): CapturedVariable[] {
  return capturesOf(closure).flatMap((handle, index) =>
    handle?.dtype === "resource" ? { index, handle } : [],
  );
}

/**
 * The captured variables that must stay variables. The random state comes last, so that an array of
 * resources can leave it out.
 */
export function mutableCaptures(closure: Closure): CapturedVariable[] {
  const { pinned, returned } = handleUseOf(closure.graph);
  const captures = capturesOf(closure);
  // Two parameters may stand for one variable.
  const mutable = new Set(captures.filter((_, i) => pinned.has(i) || returned.includes(i)));
  return capturedVariables(closure)
    .filter(({ handle }) => mutable.has(handle))
    .sort((a, b) => Number(isRandomState(a.handle)) - Number(isRandomState(b.handle)));
}

function isRandomState(handle: EagerTensor): boolean {
  return handle === randomState().handle;
}

/** A node that gives `value` as `output`. A list has no TensorProto, so it is built anew. */
function nodeFor(value: EagerTensor, output: Edge): Node {
  const { payload } = value;
  if (payload instanceof Cell) return constantNode(payload.settledValue, output);
  if (!(payload instanceof List)) return constantNode(value, output);
  const build = (): TensorList => {
    const { shape, dtype } = payload.itemType;
    const empty = TensorList.reserve(spec(shape, dtype), payload.length);
    return payload.items().reduce((list, item, i) => (item ? list.set(i, item) : list), empty);
  };
  const f = freeze(record("list", build, []).closure);
  return { op: findOp("PartitionedCall"), inputs: [], attrs: { f }, outputs: [output] };
}

/** A graph whose parameters are the closure's own, followed by its `mutableCaptures`. */
export function freeze(closure: Closure): Graph {
  return bindCaptures(closure, mutableCaptures(closure));
}

/**
 * The same, but followed by all its `capturedVariables`. Those that it only reads are read at the
 * start: TensorFlow cannot differentiate every use of a handle in a branch in a loop.
 */
export function freezeTensors(closure: Closure): Graph {
  return bindCaptures(closure, capturedVariables(closure));
}

function bindCaptures(closure: Closure, variables: readonly CapturedVariable[]): Graph {
  const frozen = capturesOf(closure);
  for (const { index } of mutableCaptures(closure)) frozen[index] = undefined;
  const { name, parameters, nodes, results } = new HandleReplacer().rewrite(
    closure.graph,
    frozen.map((x) => (x?.dtype === "resource" ? x.type.contents![0] : undefined)),
  );
  const handles = new Map(variables.map(({ index }) => [index, closure.graph.parameters[index]]));
  const values = frozen.flatMap((x, i): Node[] => {
    if (x === undefined) return [];
    if (!handles.has(i)) return [nodeFor(x, parameters[i])];
    const [inputs, outputs] = [[handles.get(i)!], [parameters[i]]];
    return [
      { op: findOp("ReadVariableOp"), inputs, attrs: { dtype: outputs[0].type.dtype }, outputs },
    ];
  });
  const kept = [...closure.parameters, ...handles.values()];
  return new Graph({ name, parameters: kept, nodes: [...values, ...nodes], results });
}
