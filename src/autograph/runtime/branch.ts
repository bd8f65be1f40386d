/** Choosing between two pieces of code by a boolean that may be symbolic. */
import { currentContext } from "../../abstract/context.js";
import { isDense, isFloat } from "../../abstract/dtype.js";
import { isKnown, sameShape } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { where } from "../../ops/functions.js";
import type { Closure } from "../../tracing/concrete-function.js";
import { emitBranches } from "../../tracing/control/emit.js";
import type { Node } from "../../tracing/graph.js";
import { tick } from "../../tracing/guards.js";
import { replay } from "../../tracing/replay.js";
import { rethrow } from "./failures.js";
import { type Leaf, Merge, sequence } from "./layout.js";
import { DEAD } from "./places.js";
import { assume, Region } from "./region.js";
import { narrowed, optionsOf, refuseUnion, Symbolic, Union } from "./symbolic.js";

export type Truth = boolean | Symbolic;

/** Runs one side, or records both and merges their results and what they wrote. */
export function branch(test: Truth, ifTrue: () => unknown, ifFalse: () => unknown): unknown {
  if (typeof test === "boolean") return test ? ifTrue() : ifFalse();
  const merge = new Merge(tick());
  const sides = [ifTrue, ifFalse].map((action, i) => {
    const region = new Region(i === 0 ? "ifTrue" : "ifFalse");
    merge.contexts.add(region.context);
    region.run(() => (assume(test.fact, i === 0), action()));
    return region;
  });
  const places = [...new Set(sides.flatMap(({ ends }) => [...ends.keys()]))];
  const rows = sides.map(({ result, ends, thrown }, i) => {
    const values = places.map((place) => (ends.has(place) ? ends.get(place) : place.peek()));
    return [result, ...values].map((value) => (thrown ? DEAD : given(test, i === 0, value)));
  });
  const layout = sequence(rows[0].map((value, i) => merge.layoutOf([value, rows[1][i]])));
  const closures = sides.map(({ context }, i) =>
    context.close(context.run(() => layout.flatten(rows[i]))),
  );
  const tensors = choose(test.wrapped, closures, layout.leaves);

  const [first, second] = sides.map(({ thrown }) => thrown);
  if (first && second) rethrow({ ...first, mentioned: [] });
  if (first || second) assume(test.fact, !first);
  const [result, ...values] = layout.unflatten(tensors) as unknown[];
  places.forEach((place, i) => place.write(values[i]));
  return result;
}

/** `value` on the side where `test` has this outcome. */
function given({ fact }: Symbolic, outcome: boolean, value: unknown): unknown {
  const known = narrowed(value);
  if (!(known instanceof Union) || known.tag !== fact?.tag) return known;
  return known.only(outcome ? fact.ifTrue : fact.ifFalse);
}

// prettier-ignore
const HARMLESS_OPS = new Set([
  "AddV2", "Sub", "Mul", "RealDiv", "Neg", "Abs", "Sqrt", "Floor", "Ceil", "Maximum", "Minimum",
  "Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual", "IsNan", "IsFinite",
  "LogicalAnd", "LogicalOr", "LogicalNot", "BitwiseAnd", "BitwiseOr", "BitwiseXor",
  "SelectV2", "Cast", "Identity", "StopGradient",
]);

function isHarmless({ op, outputs }: Node): boolean {
  const [type] = outputs.map((output) => output.type);
  if (op.name === "Const") return true;
  const cannotFail =
    HARMLESS_OPS.has(op.name) || (op.name === "TruncateMod" && isFloat(type.dtype));
  return cannotFail && type.shape?.length === 0;
}

/**
 * An If ends a fused segment, so arithmetic on scalars runs for both sides and is selected. No
 * gradient may pass through what is computed so: that of the unchosen side could be NaN.
 */
function canSelect({ graph }: Closure, leaves: readonly Leaf[]): boolean {
  const computed = graph.nodes.flatMap(({ op, outputs }) => (op.name === "Const" ? [] : outputs));
  const isSelectable = ({ type, isTensor }: Leaf, i: number): boolean =>
    isDense(type.dtype) &&
    isKnown(type.shape) &&
    sameShape(type.shape, graph.resultTypes[i].shape) &&
    !(isTensor && computed.includes(graph.results[i]));
  return graph.nodes.every(isHarmless) && leaves.every(isSelectable);
}

function choose(test: Tensor, sides: readonly Closure[], leaves: readonly Leaf[]): Tensor[] {
  if (!sides.every((side) => canSelect(side, leaves))) return emitBranches("If", test, sides);
  const [a, b] = sides.map((side) => replay(side.graph, currentContext(), side.inputsFor([])));
  return a.map((value, i) => where(test, value, b[i]));
}

/** Whether `value` passes `test`, which must have no effects. The answer narrows a union. */
export function satisfies(given: unknown, test: (option: unknown) => Truth): Truth {
  const value = narrowed(given);
  if (!(value instanceof Union)) return test(value);
  const answers = [...value.options].map(([key, option]) => ({ key, answer: test(option) }));
  const passing = answers.filter(({ answer }) => answer !== false);
  const ifFalse = answers.filter(({ answer }) => answer !== true).map(({ key }) => key);
  if (passing.length === 0 || ifFalse.length === 0) return passing.length > 0;
  const cases = passing.map(({ key, answer }) => {
    const isOption = value.tag.equal(key);
    return answer instanceof Symbolic ? isOption.logicalAnd(answer.wrapped) : isOption;
  });
  const fact = { tag: value.tag, ifTrue: passing.map(({ key }) => key), ifFalse };
  return new Symbolic(
    cases.reduce((a, b) => a.logicalOr(b)),
    fact,
  );
}

/** `action` of `value`, or of each option of a union in a branch of its own. */
export function overOptions(given: unknown, action: (option: unknown) => unknown): unknown {
  const value = narrowed(given);
  if (!(value instanceof Union)) return action(value);
  const [first] = value.options.values();
  const again = (): unknown => overOptions(value, action);
  const isFirst = satisfies(value, (option) => Object.is(option, first));
  return branch(isFirst, again, again);
}

/** `overOptions`, for a use that `null` and `undefined` would fail. */
export function overDefined(given: unknown, action: (option: unknown) => unknown): unknown {
  const value = narrowed(given);
  if (value instanceof Union && optionsOf(value).some((option) => option == null))
    refuseUnion(value);
  return overOptions(value, action);
}
