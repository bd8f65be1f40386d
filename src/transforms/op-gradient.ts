/** The step of an ordinary op, which keeps only the forward values that its rule may read. */
import type { Attrs } from "../abstract/attrs.js";
import { isDense, isFloat } from "../abstract/dtype.js";
import { EagerTensor } from "../abstract/eager-tensor.js";
import { TraceFnError } from "../abstract/errors.js";
import { Lru } from "../abstract/lru.js";
import { here } from "../abstract/source-position.js";
import { typeKey } from "../abstract/tensor-type.js";
import type { Tensor } from "../abstract/tensor.js";
import { isEveryLineWanted } from "../abstract/user-calls.js";
import { zerosLike } from "../ops/array/creation.js";
import { attrsKey, completeAttrs } from "../ops/core/attr.js";
import type { Backward, Op } from "../ops/core/op.js";
import { TracingContext } from "../tracing/tracing-context.js";
import { Keeper, Outline } from "./keeping.js";
import { Refusal, refuse, runRule, type Site } from "./refusal.js";
import { modelsForZeros, type Step } from "./tape.js";

/** One run of an op. `attrs` is complete. */
export type Run = Omit<Backward<Attrs>, "upstream">;

/** The backward pass of an op that has a rule. */
export function backwardOf(op: Op, run: Run, site: Site): Step["backward"] {
  return (upstream, needed) =>
    runRule(site, () => {
      const partials = op.gradient!(upstream[0] ?? zerosLike(run.outputs[0]), { ...run, upstream });
      return needed.map((isNeeded, i) => (isNeeded ? (partials[i]?.() ?? null) : null));
    });
}

export function recordOp(
  op: Op,
  inputs: readonly Tensor[],
  outputs: readonly Tensor[],
  given: Attrs,
  tracked: readonly boolean[],
): Step {
  if (op.gradient === undefined) return { inputs, outputs, backward: refusing(op) };
  const attrs = completeAttrs(op.attrs, given);
  const keeper = new Keeper();
  const survey = surveyOf(op, { inputs, outputs, attrs }, tracked);
  // Finding the line costs several eager ops, so it is done only for a rule that may need it.
  const needsLine = (survey?.mayFail ?? true) || isEveryLineWanted();
  const site = { op: op.name, position: needsLine ? here() : undefined };
  const kept = [...inputs, ...outputs].map((x, i) =>
    (survey?.isRead[i] ?? true) ? keeper.keep(x) : new Outline(x.type),
  );
  const run = { inputs: kept.slice(0, inputs.length), outputs: kept.slice(inputs.length), attrs };
  return {
    inputs,
    outputs,
    keeper,
    isIdentity: op.name === "ReadVariableOp" || op.name === "Identity",
    mayRead: outputs.length > 1 ? modelsForZeros(outputs) : undefined,
    backward: backwardOf(op, run, site),
  };
}

function refusing(op: Op): Step["backward"] {
  const refusal = Refusal.noGradient({ op: op.name, position: here() });
  return () => [refuse(refusal)];
}

/** Text that is equal for runs on the same types, with derivatives by the same inputs. */
export function keyOfRun(op: Op, { inputs, outputs, attrs }: Run, by: readonly unknown[]): string {
  let key = `${op.name} ${attrsKey(attrs)}`;
  inputs.forEach(({ type }, i) => (key += (by[i] ? "+" : "-") + typeKey(type)));
  for (const { type } of outputs) key += ` ${typeKey(type)}`;
  return key;
}

interface Survey {
  /** For each input and then the output, whether the rule may read it. */
  readonly isRead: readonly boolean[];
  /** Whether the rule can refuse values that the op took: it checks them, or reads a list. */
  readonly mayFail: boolean;
}

const MAX_SURVEYS = 2048;
const surveys = new Lru<string, Survey>(MAX_SURVEYS);

/**
 * A trace needs none, since it drops unread values by itself. With several outputs, what a rule
 * reads depends on which gradients arrive.
 */
function surveyOf(op: Op, run: Run, tracked: readonly boolean[]): Survey | undefined {
  if (run.outputs.length !== 1 || !(run.outputs[0] instanceof EagerTensor)) return undefined;
  const key = keyOfRun(op, run, tracked);
  return surveys.get(key) ?? surveys.set(key, traceRule(op, run, tracked));
}

/** Knowing no axis and no size of `dy`, a rule reads the most that it ever does. */
function traceRule(op: Op, run: Run, tracked: readonly boolean[]): Survey {
  const context = new TracingContext(op.name);
  const values = [...run.inputs, ...run.outputs].map(({ type }) => context.addParameter(type));
  const [inputs, output] = [values.slice(0, -1), values[values.length - 1]];
  const dy = context.addParameter({ ...output.type, shape: output.shape.map(() => null) });
  try {
    const site = { op: op.name, position: here() };
    const backward = backwardOf(op, { inputs, outputs: [output], attrs: run.attrs }, site);
    context.run(() => backward([dy], tracked));
  } catch (error) {
    // If the rule fails on real values too, the backward pass says so.
    if (error instanceof TraceFnError) return { isRead: values.map(() => true), mayFail: true };
    throw error;
  }
  const read = new Set(context.nodes.flatMap((node) => node.inputs));
  return {
    isRead: values.map(({ dtype, edge }) => !isFloat(dtype) || read.has(edge)),
    mayFail: context.nodes.some(
      (node) => node.op.effect || node.inputs.some(({ type }) => !isDense(type.dtype)),
    ),
  };
}
