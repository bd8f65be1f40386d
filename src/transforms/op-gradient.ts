/** The step of an ordinary op, which keeps only the forward values that its rule may read. */
import type { Attrs } from "../abstract/attrs.js";
import { isFloat } from "../abstract/dtype.js";
import { EagerTensor } from "../abstract/eager-tensor.js";
import { TraceFnError } from "../abstract/errors.js";
import { Lru } from "../abstract/lru.js";
import { here } from "../abstract/source-position.js";
import { typeKey } from "../abstract/tensor-type.js";
import type { Tensor } from "../abstract/tensor.js";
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
  const site = { op: op.name, position: here() };
  if (op.gradient === undefined) return { inputs, outputs, backward: refusing(site) };
  const attrs = completeAttrs(op.attrs, given);
  const keeper = new Keeper();
  const isRead = valuesRead(op, { inputs, outputs, attrs }, tracked, site);
  const kept = [...inputs, ...outputs].map((x, i) =>
    (isRead?.[i] ?? true) ? keeper.keep(x) : new Outline(x.type),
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

function refusing(site: Site): Step["backward"] {
  return (_, needed) => needed.map(() => refuse(Refusal.noGradient(site)));
}

const MAX_SURVEYS = 2048;
const surveys = new Lru<string, readonly boolean[]>(MAX_SURVEYS);

/**
 * For each input and then the output, whether the rule may read it; undefined if that is of no
 * interest. A trace drops unread values by itself, and with several outputs what a rule reads
 * depends on which gradients arrive.
 */
function valuesRead(
  op: Op,
  run: Run,
  tracked: readonly boolean[],
  site: Site,
): readonly boolean[] | undefined {
  const { inputs, outputs, attrs } = run;
  if (outputs.length !== 1 || !(outputs[0] instanceof EagerTensor)) return undefined;
  let key = `${op.name} ${attrsKey(attrs)} ${typeKey(outputs[0].type)}`;
  inputs.forEach(({ type }, i) => (key += (tracked[i] ? "+" : "-") + typeKey(type)));
  return surveys.get(key) ?? surveys.set(key, survey(op, run, tracked, site));
}

/** Traces the rule. Knowing no axis and no size of `dy`, it reads the most that it ever does. */
function survey(op: Op, run: Run, tracked: readonly boolean[], site: Site): boolean[] {
  const context = new TracingContext(op.name);
  const values = [...run.inputs, ...run.outputs].map(({ type }) => context.addParameter(type));
  const [inputs, output] = [values.slice(0, -1), values[values.length - 1]];
  const dy = context.addParameter({ ...output.type, shape: output.shape.map(() => null) });
  try {
    const backward = backwardOf(op, { inputs, outputs: [output], attrs: run.attrs }, site);
    context.run(() => backward([dy], tracked));
  } catch (error) {
    // If the rule fails on real values too, the backward pass says so.
    if (error instanceof TraceFnError) return values.map(() => true);
    throw error;
  }
  const read = new Set(context.nodes.flatMap((node) => node.inputs));
  return values.map(({ dtype, edge }) => !isFloat(dtype) || read.has(edge));
}
