/** While: an op that calls its `body` on its own results for as long as its `cond` holds. */
import { currentContext } from "../../abstract/context.js";
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { invalid } from "../../abstract/errors.js";
import { mergeShapes } from "../../abstract/shape.js";
import {
  formatType,
  type TensorType,
  typeKey,
  typesAgree,
  withoutValues,
} from "../../abstract/tensor-type.js";
import { attr } from "../../ops/core/attr.js";
import { defineOp } from "../../ops/core/op.js";
import { callGraph, checkArguments, inferResults } from "../call.js";
import type { Graph } from "../graph.js";
import { isTrue, output_shapes } from "./branch-ops.js";
import { joinTypes } from "./join.js";

export const RESIZING_REMEDY =
  "A carried value keeps its dtype and shape, except where shapeInvariants has null for a size.";

/** Whether the body hands value number `index` on as it is, as it does with what it captured. */
export function isInvariant({ parameters, results }: Graph, index: number): boolean {
  return results[index] === parameters[index];
}

/** The most precise types that hold on every turn. Each pass only forgets, so the search ends. */
function carriedTypes(body: Graph, initial: readonly TensorType[]): TensorType[] {
  let types = initial.map((type, i) => (isInvariant(body, i) ? type : withoutValues(type)));
  for (;;) {
    const joined = joinTypes(types, inferResults(body, types), "the body's inputs and results");
    const next = joined.map((type, i) => (isInvariant(body, i) ? types[i] : type));
    if (next.every((type, i) => typeKey(type) === typeKey(types[i]))) return types;
    types = next;
  }
}

function inferLoop(cond: Graph, body: Graph, initial: readonly TensorType[]): TensorType[] {
  checkArguments(cond, initial);
  checkArguments(body, initial);
  if (cond.results.length !== 1) {
    throw invalid(
      `${cond.name} must give one condition, but gives ${cond.results.length} tensors.`,
    );
  }
  // The last values are passed to `cond` too, so they fit its parameters or the loop fails.
  return carriedTypes(body, initial).map(({ dtype, shape, contents }, i) => ({
    dtype,
    shape: mergeShapes(shape, cond.parameterTypes[i].shape),
    contents,
  }));
}

function runLoop(cond: Graph, body: Graph, initial: readonly EagerTensor[]): EagerTensor[] {
  const context = currentContext();
  const holds = (values: readonly EagerTensor[]): boolean => {
    const [condition] = callGraph(context, cond, values) as EagerTensor[];
    const result = isTrue(condition);
    condition.dispose();
    return result;
  };
  let values = initial.map((value) => value.alias());
  while (holds(values)) {
    const next = callGraph(context, body, values) as EagerTensor[];
    for (const value of values) value.dispose();
    values = next;
    checkSizes(body, values);
  }
  return values;
}

/** Tracing cannot check a size that depends on data. */
function checkSizes({ name, parameterTypes }: Graph, values: readonly EagerTensor[]): void {
  const index = values.findIndex(({ type }, i) => !typesAgree(type, parameterTypes[i]));
  if (index < 0) return;
  throw invalid(
    `${name} gave ${formatType(values[index].type)} where the loop carries ` +
      `${formatType(parameterTypes[index])}. ${RESIZING_REMEDY}`,
  );
}

for (const name of ["While", "StatelessWhile"]) {
  defineOp({
    name,
    inputs: { input: "list(T)" },
    outputs: { output: "list(T)" },
    attrs: { cond: attr.func(), body: attr.func(), output_shapes },
    infer: (inputs, { cond, body }) => inferLoop(cond as Graph, body as Graph, inputs),
    run: (inputs, { cond, body }) => runLoop(cond as Graph, body as Graph, inputs),
  });
}
