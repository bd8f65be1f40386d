/** Functions and ops whose gradient the user writes. */
import type { Attrs } from "../abstract/attrs.js";
import { type AbstractContext, currentContext } from "../abstract/context.js";
import { type Cell, EagerTensor } from "../abstract/eager-tensor.js";
import { describeValue, invalid, TraceFnError } from "../abstract/errors.js";
import { leavesOf, mapLeaves, zipLeaves } from "../abstract/nest.js";
import { api } from "../abstract/public.js";
import { here } from "../abstract/source-position.js";
import { formatType } from "../abstract/tensor-type.js";
import { Tensor, type Token } from "../abstract/tensor.js";
import { identity } from "../ops/array/identity.js";
import { findOp, hasOp } from "../ops/core/op.js";
import { callGraph } from "../tracing/call.js";
import { record } from "../tracing/record.js";
import { type Pullback, withRule } from "./custom-rule.js";
import { endsFlow, flowOf, pick } from "./flow.js";
import { tokenOf, twinOf } from "./keeping.js";
import { ObservingContext } from "./observing-context.js";
import { Refusal, runRule, type Site } from "./refusal.js";
import {
  checkedBy,
  checkFunction,
  derivativeFor,
  isFloatTensor,
  withValues,
} from "./structures.js";
import { type Gradients, isDifferentiable } from "./tape.js";

/** Finds the tensors and variables that a function's results depend on, beside its arguments. */
class OriginContext extends ObservingContext {
  readonly #origins = new WeakMap<Token, readonly Tensor[]>();

  constructor(parent: AbstractContext, args: readonly Tensor[]) {
    super(parent);
    for (const arg of args) this.#origins.set(tokenOf(arg), []);
  }

  originsOf(tensors: readonly Tensor[]): Tensor[] {
    return [...new Set(tensors.flatMap((x) => this.#originsOfOne(x)))];
  }

  #originsOfOne(x: Tensor): readonly Tensor[] {
    const token = tokenOf(x);
    if (!this.#origins.has(token)) {
      const isLiteral = x instanceof EagerTensor && x.isLiteral;
      this.#origins.set(token, isDifferentiable(x.type) && !isLiteral ? [twinOf(x)] : []);
    }
    return this.#origins.get(token)!;
  }

  protected observe(name: string, inputs: readonly Tensor[], attrs: Attrs): Tensor[] {
    const outputs = this.parent.dispatch(name, inputs, attrs);
    const op = findOp(name);
    const flow = flowOf(op, attrs, inputs.length);
    outputs.forEach((output, i) => {
      const isConstant = endsFlow(op) || !isDifferentiable(output.type);
      const from = isConstant ? [] : flow ? pick(inputs, flow.results[i]) : inputs;
      this.#origins.set(tokenOf(output), this.originsOf(from));
    });
    return outputs;
  }
}

function leftOut(site: Site, x: Tensor): Refusal {
  const cell = x.dtype === "resource" && x instanceof EagerTensor && (x.payload as Cell);
  const what = cell ? `the variable "${cell.name}"` : `a tensor (${formatType(x.type)})`;
  return new Refusal(
    site,
    `it reads ${what} that is being differentiated by, but its rule gives gradients for its ` +
      "arguments only. Pass that as an argument, or read it through stopGradient().",
  );
}

/** Takes the gradient of the result and the result, and gives what the user's rule does. */
type UserRule = (upstream: unknown, result: unknown) => unknown;

/** `structure` with `floats` in place of its float tensors, and `other` of each other leaf. */
function withFloats(
  structure: unknown,
  floats: readonly Tensor[],
  other = (leaf: unknown): unknown => leaf,
): unknown {
  let next = 0;
  return mapLeaves(structure, (leaf) => (isFloatTensor(leaf) ? floats[next++] : other(leaf)));
}

/** Checks what a rule returned, and gives the gradient of each float tensor in `args`. */
function gradientsFor(args: readonly unknown[], returned: unknown): Gradients {
  const isLone = !Array.isArray(returned) || (args.length === 1 && Array.isArray(args[0]));
  const given = isLone ? [returned] : (returned as unknown[]);
  if (given.length > args.length) {
    throw invalid(`the rule gave ${given.length} gradients for ${args.length} arguments.`);
  }
  return args.flatMap((arg, i) => {
    const floats = leavesOf(arg).filter(isFloatTensor);
    if (floats.length === 0 || given[i] === null) return floats.map(() => null);
    const gradients: (Tensor | null)[] = [];
    zipLeaves(arg, given[i], `the gradient of argument ${i}`, (leaf, gradient, place) => {
      if (isFloatTensor(leaf)) gradients.push(checkedGradient(leaf, gradient, place));
    });
    return gradients;
  });
}

function checkedGradient(x: Tensor, gradient: unknown, place: string): Tensor | null {
  if (gradient === null) return null;
  if (!(gradient instanceof Tensor)) {
    throw invalid(`${place} is ${describeValue(gradient)}. Give a tensor, or null for none.`);
  }
  return derivativeFor(x, gradient, place);
}

/** Whether the tensors that ops give in `context` are still good once it is left. */
function givesLastingTensors(context: AbstractContext): boolean {
  const { parent } = context;
  return parent === null || (context instanceof ObservingContext && givesLastingTensors(parent));
}

/** The rule as a graph, and the tensors that it closed over, which the backward pass must get. */
function tracePullback(
  site: Site,
  pullback: Pullback,
  values: readonly Tensor[],
): [Pullback, Tensor[]] {
  const body = (upstream: unknown, outputs: unknown): Gradients =>
    pullback(upstream as Tensor[], outputs as Tensor[], []);
  const recording = runRule(site, () => record(`${site.op}_gradient`, body, [values, values]));
  const { graph } = recording.closure;
  const traced: Pullback = (...inputs) =>
    recording.pack(callGraph(currentContext(), graph, inputs.flat())) as Gradients;
  const parameters = [...values, ...values];
  return [traced, recording.closure.inputsFor(parameters).slice(parameters.length)];
}

/** Runs `forward`. If that gives no rule, the arguments are refused a gradient. */
function applyCustom(
  name: string,
  given: readonly unknown[],
  forward: (args: unknown[]) => readonly [unknown, UserRule | undefined],
): unknown {
  const context = currentContext();
  // A new handle for each argument tells it apart from the same tensor closed over.
  const args = mapLeaves(given, (x) => (isFloatTensor(x) ? identity(x) : x)) as unknown[];
  if (context.parent === null) return withValues(forward(args)[0]);

  const site = { op: name, position: here() };
  const floats = leavesOf(args).filter(isFloatTensor).map(twinOf);
  const spy = new OriginContext(context, floats);
  const [result, rule] = spy.run(() => {
    const [returned, rule] = forward(args);
    return [withValues(returned), rule] as const;
  });
  const values = leavesOf(result).filter(isFloatTensor);
  if (values.length === 0) return result;

  const others = spy.originsOf(values);
  const refusals = others.map((x) => leftOut(site, x));
  if (rule === undefined) refusals.unshift(...floats.map(() => Refusal.noGradient(site)));
  const direct: Pullback = (upstream, outputs) =>
    gradientsFor(
      args,
      rule!(
        withFloats(result, upstream, () => null),
        withFloats(result, outputs),
      ),
    );
  const isDirect = rule === undefined || givesLastingTensors(context);
  const [pullback, residuals] = isDirect ? [direct, []] : tracePullback(site, direct, values);
  const custom = { site, argumentCount: rule ? floats.length : 0, refusals, pullback };
  return withFloats(result, withRule(custom, values, [...floats, ...others, ...residuals]));
}

/** The gradient of each argument, in an array unless only the first has one. Null is none. */
export type ArgumentGradients = Tensor | object | null;

/**
 * A function with a gradient of your own. `f` returns its value, and a function from the gradient
 * of that value to the gradients of the arguments.
 */
export const customGradient = api(
  "customGradient",
  "f, { name }",
  <Args extends unknown[], Result = Tensor>(
    f: (...args: Args) => readonly [Result, (upstream: NoInfer<Result>) => ArgumentGradients],
    { name }: { name?: string } = {},
  ): ((...args: Args) => Result) => {
    checkFunction(f);
    const op = name ?? (f.name || "customGradient");
    const forward = (args: unknown[]): [unknown, UserRule] => {
      const pair: unknown = f(...(args as Args));
      if (Array.isArray(pair) && pair.length === 2 && typeof pair[1] === "function") {
        return [pair[0], (upstream) => pair[1](upstream)];
      }
      const reason = `the function must return [value, (dy) => gradients], not ${describeValue(pair)}.`;
      throw new TraceFnError("INVALID_ARGUMENT", reason, { op });
    };
    return (...args) => applyCustom(op, args, forward) as Result;
  },
);

export interface CustomOp<Inputs extends unknown[], Output> {
  /** What errors and `context.call()` know it by. */
  name: string;
  /** The op in terms of others. Their own gradients are not used, and need not exist. */
  compute(...inputs: Inputs): Output;
  /** Without it, a gradient that reaches the op is an error. */
  gradient?(
    upstream: NoInfer<Output>,
    forward: { inputs: NoInfer<Inputs>; output: NoInfer<Output> },
  ): ArgumentGradients;
}

/** Adds an op to the library of the eager context, and gives the function that runs it. */
export const registerOp = api(
  "registerOp",
  "{ name, compute, gradient }",
  <Inputs extends unknown[], Output = Tensor>(
    definition: CustomOp<Inputs, Output>,
  ): ((...inputs: Inputs) => Output) => {
    const { name, compute, gradient } = definition ?? {};
    const forward = (args: unknown[]): [unknown, UserRule | undefined] => {
      const inputs = args as Inputs;
      const rule: UserRule = (dy, output) =>
        gradient!(dy as Output, { inputs, output: output as Output });
      return [checkedBy(name, () => compute(...inputs)), gradient && rule];
    };
    const run = (...inputs: unknown[]): unknown => applyCustom(name, inputs, forward);
    const hasRule = gradient === undefined || typeof gradient === "function";
    if (typeof name !== "string" || name === "" || typeof compute !== "function" || !hasRule) {
      throw invalid("expected { name, compute, gradient? }: a name and one or two functions.");
    }
    if (hasOp(name)) {
      throw new TraceFnError("ALREADY_EXISTS", `tracefn has an op "${name}". Choose another name.`);
    }
    const invoke = (context: AbstractContext, inputs: readonly Tensor[]): Tensor[] =>
      leavesOf(context.run(() => run(...inputs))).filter((leaf) => leaf instanceof Tensor);
    currentContext().root.registerFunction({ name, invoke });
    return run as (...inputs: Inputs) => Output;
  },
);
