/** While: an op that calls its `body` on its own results for as long as its `cond` holds. */
import type { Attrs } from "../../abstract/attrs.js";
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
import { type Graph, originsOf } from "../graph.js";
import { isTrue, output_shapes } from "./branch-ops.js";
import { joinTypes } from "./join.js";

const WHILE_OPS = ["While", "StatelessWhile"];

export interface Loop {
  readonly cond: Graph;
  readonly body: Graph;
}

/** The graphs of an op, if it is a While. */
export function loopOf(op: string, { cond, body }: Attrs): Loop | undefined {
  return WHILE_OPS.includes(op) ? ({ cond, body } as Loop) : undefined;
}

export const RESIZING_REMEDY =
  "A carried value keeps its dtype and shape, except where shapeInvariants has null for a size.";

const invariants = new WeakMap<Graph, readonly boolean[]>();

/** For each value, whether the body hands it on as it is, as it does with what it captured. */
export function invariantsOf(body: Graph): readonly boolean[] {
  if (!invariants.has(body)) {
    const origins = originsOf(body);
    invariants.set(
      body,
      body.parameters.map((parameter, i) => origins[i] === parameter),
    );
  }
  return invariants.get(body)!;
}

/** The most precise types that hold on every turn. Each pass only forgets, so the search ends. */
function carriedTypes(body: Graph, initial: readonly TensorType[]): TensorType[] {
  const isInvariant = invariantsOf(body);
  let types = initial.map((type, i) => (isInvariant[i] ? type : withoutValues(type)));
  for (;;) {
    const joined = joinTypes(types, inferResults(body, types), "the body's inputs and results");
    const next = joined.map((type, i) => (isInvariant[i] ? types[i] : type));
    if (next.every((type, i) => typeKey(type) === typeKey(types[i]))) return types;
    types = next;
  }
}

function inferLoop({ cond, body }: Loop, initial: readonly TensorType[]): TensorType[] {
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

function runLoop({ cond, body }: Loop, initial: readonly EagerTensor[]): EagerTensor[] {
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
export function checkSizes({ name, parameterTypes }: Graph, values: readonly EagerTensor[]): void {
  const index = values.findIndex(({ type }, i) => !typesAgree(type, parameterTypes[i]));
  if (index < 0) return;
  throw invalid(
    `${name} gave ${formatType(values[index].type)} where the loop carries ` +
      `${formatType(parameterTypes[index])}. ${RESIZING_REMEDY}`,
  );
}

for (const name of WHILE_OPS) {
  defineOp({
    name,
    inputs: { input: "list(T)" },
    outputs: { output: "list(T)" },
    attrs: { cond: attr.func(), body: attr.func(), output_shapes },
    infer: (inputs, { cond, body }) => inferLoop({ cond, body } as Loop, inputs),
    run: (inputs, { cond, body }) => runLoop({ cond, body } as Loop, inputs),
  });
}
