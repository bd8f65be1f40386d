/** Calling a graph, as an op. */
import type { Attrs } from "../abstract/attrs.js";
import type { AbstractContext } from "../abstract/context.js";
import { isDense } from "../abstract/dtype.js";
import { invalid, TraceFnError } from "../abstract/errors.js";
import { Lru } from "../abstract/lru.js";
import { isKnown, joinShapes, sameShape } from "../abstract/shape.js";
import {
  formatType,
  type TensorType,
  typeKey,
  typesAgree,
  withoutValues,
} from "../abstract/tensor-type.js";
import type { Tensor } from "../abstract/tensor.js";
import { attr } from "../ops/core/attr.js";
import { inferOutputs } from "../ops/core/inference.js";
import { defineOp, findOp } from "../ops/core/op.js";
import { type Edge, type Graph, interpret, type Node } from "./graph.js";

const PURE_CALL = "PartitionedCall";
const STATEFUL_CALL = "StatefulPartitionedCall";
const CHECK_ARGUMENT = "_CheckArgument";

/** The graph that an op calls, if it is a call. Contexts and lowering give calls their meaning. */
export function calleeOf(op: string, attrs: Attrs): Graph | undefined {
  return op === PURE_CALL || op === STATEFUL_CALL ? (attrs.f as Graph) : undefined;
}

function callOpFor({ effect }: Graph): string {
  return effect === "none" ? PURE_CALL : STATEFUL_CALL;
}

export function callGraph(context: AbstractContext, f: Graph, inputs: readonly Tensor[]): Tensor[] {
  return context.execute(callOpFor(f), inputs, { f });
}

export function callNode(f: Graph, inputs: readonly Edge[]): Node {
  const outputs = f.resultTypes.map((type) => ({ type }));
  return { op: findOp(callOpFor(f)), inputs, attrs: { f }, outputs };
}

function checkArgument({ name, parameters }: Graph, index: number, input: TensorType): void {
  const parameter = parameters[index];
  if (typesAgree(parameter.type, input)) return;
  throw invalid(
    `the argument ${parameter.name} of ${name} must be ${formatType(parameter.type)}, ` +
      `but is ${formatType(input)}. Cast or reshape it.`,
  );
}

export function checkArguments(f: Graph, inputs: readonly TensorType[]): void {
  const { name, parameters } = f;
  if (inputs.length !== parameters.length) {
    throw invalid(`${name} takes ${parameters.length} tensors, but was given ${inputs.length}.`);
  }
  inputs.forEach((input, index) => checkArgument(f, index, input));
}

/** What must remain of a call that is inlined: the checks of the sizes that tracing did not know. */
export function argumentChecks(f: Graph, { inputs, position }: Node): Node[] {
  return inputs.flatMap((input, index) => {
    const { dtype, shape } = f.parameterTypes[index];
    if (!isDense(dtype) || sameShape(joinShapes(shape, input.type.shape), shape)) return [];
    const attrs = { f, index };
    return { op: findOp(CHECK_ARGUMENT), inputs: [input], attrs, outputs: [], position };
  });
}

/**
 * The types of a node's outputs for other types of input. A node that they do not fit keeps the
 * types that it has: it may never run, and if it does it fails then, in program order.
 */
export function reinfer(node: Node, inputs: readonly TensorType[]): readonly TensorType[] {
  try {
    return inferOutputs(node.op, inputs, node.attrs);
  } catch (error) {
    if (error instanceof TraceFnError) return node.outputs.map(({ type }) => type);
    throw error;
  }
}

/** Control flow asks again on each run and, for nested loops, on each pass of the outer one. */
const inferred = new WeakMap<Graph, Lru<string, TensorType[]>>();
const MAX_INFERRED = 16;

/** The types of a graph's results, made as precise as the types of its arguments allow. */
export function inferResults(graph: Graph, inputs: readonly TensorType[]): TensorType[] {
  const isSettled = graph.resultTypes.every(
    ({ dtype, shape }) => dtype !== "variant" && isKnown(shape),
  );
  if (isSettled) return graph.resultTypes.map(withoutValues);
  let known = inferred.get(graph);
  if (known === undefined) inferred.set(graph, (known = new Lru(MAX_INFERRED)));
  const key = inputs.map((type) => `${typeKey(type)}${type.values?.map(String) ?? ""};`).join("");
  return known.get(key) ?? known.set(key, interpret(graph, inputs, reinfer).map(withoutValues));
}

for (const name of [PURE_CALL, STATEFUL_CALL]) {
  defineOp({
    name,
    inputs: { args: "list(Tin)" },
    outputs: { output: "list(Tout)" },
    attrs: { f: attr.func() },
    infer(inputs, { f }) {
      checkArguments(f as Graph, inputs);
      return inferResults(f as Graph, inputs);
    },
  });
}

// The callee may have used a size as a number, so this stays even if nothing reads the argument.
defineOp({
  name: CHECK_ARGUMENT,
  inputs: { input: "T" },
  outputs: {},
  attrs: { f: attr.func(), index: attr.int() },
  effect: "writes",
  infer([input], { f, index }) {
    checkArgument(f as Graph, index, input);
    return [];
  },
  lower: () => [],
});
