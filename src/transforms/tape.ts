/** The tape: a list of steps and a walk back over it. It knows neither ops nor contexts. */
import { isDense, isFloat } from "../abstract/dtype.js";
import { isKnown } from "../abstract/shape.js";
import type { TensorType } from "../abstract/tensor-type.js";
import type { Tensor } from "../abstract/tensor.js";
import type { RowGradient } from "../ops/core/op.js";
import { GradientSum } from "./gradient-sum.js";

export type Gradients = readonly (Tensor | null)[];

export interface Step {
  readonly inputs: readonly Tensor[];
  readonly outputs: readonly Tensor[];
  /** Set when `backward` can only throw. */
  readonly lacksGradient?: boolean;
  /** Set when the one input's gradient is the one output's, which can then go on unfinished. */
  readonly isIdentity?: boolean;
  /** What `backward` may read when only some of `upstream` is there, if only to make zeros like it. */
  readonly mayRead?: readonly Tensor[];
  /** The gradients of the `needed` inputs. At least one of `upstream` is there. */
  backward(
    upstream: Gradients,
    needed: readonly boolean[],
  ): readonly (Tensor | RowGradient | null)[];
}

/** A handle's gradient is that of the variable's value; a list's is the list of its items'. */
export function isDifferentiable({ dtype, contents }: TensorType): boolean {
  if (dtype !== "resource" && dtype !== "variant") return isFloat(dtype);
  return contents?.some(isDifferentiable) ?? true;
}

export function gradientType(type: TensorType): TensorType {
  return (type.dtype === "resource" && type.contents?.[0]) || type;
}

/** Whether the zero gradient of a tensor of this type can be made without the tensor. */
export function hasFixedZeros(type: TensorType): boolean {
  const { dtype, shape } = gradientType(type);
  return isDense(dtype) && isKnown(shape);
}

/** Those of `tensors` whose zero gradient cannot be made without them. */
export function modelsForZeros(tensors: readonly Tensor[]): Tensor[] {
  return tensors.filter(({ type }) => isDifferentiable(type) && !hasFixedZeros(type));
}

export class Tape {
  readonly #steps: Step[] = [];
  readonly #tracked = new WeakSet<Tensor>();

  /** Whether `tensor` is watched, or was computed from something that is. */
  tracks(tensor: Tensor): boolean {
    return this.#tracked.has(tensor);
  }

  watch(tensor: Tensor): void {
    if (isDifferentiable(tensor.type)) this.#tracked.add(tensor);
  }

  add(step: Step): void {
    for (const output of step.outputs) this.watch(output);
    if (step.outputs.some((output) => this.tracks(output))) this.#steps.push(step);
  }

  /** See `Step.mayRead`. */
  get mayRead(): Tensor[] {
    return this.#steps.flatMap((step) => step.mayRead ?? []);
  }

  /**
   * Sends `seeds` back from `targets`, in the current context. Null where nothing arrives.
   * With `isSurvey`, a step that lacks a gradient ends its path instead of throwing.
   */
  gradients(
    targets: readonly Tensor[],
    seeds: Gradients,
    sources: readonly Tensor[],
    isSurvey = false,
  ): Gradients {
    const wanted = new Set(sources);
    const dependent = new Set(sources.filter((source) => this.tracks(source)));
    const steps = this.#steps.filter(({ inputs, outputs }) => {
      const depends = inputs.some((input) => dependent.has(input));
      if (depends) for (const output of outputs) if (this.tracks(output)) dependent.add(output);
      return depends;
    });

    const sums = new Map<Tensor, GradientSum>();
    const accumulate = (
      tensor: Tensor,
      gradient?: Tensor | RowGradient | GradientSum | null,
    ): void => {
      if (!gradient || !dependent.has(tensor)) return;
      sums.set(tensor, (sums.get(tensor) ?? new GradientSum()).add(gradient));
    };
    targets.forEach((target, i) => accumulate(target, seeds[i]));
    for (const { inputs, outputs, lacksGradient, isIdentity, backward } of steps.reverse()) {
      if (isSurvey && lacksGradient) continue;
      const upstream = outputs.map((output) => sums.get(output));
      if (upstream.every((sum) => sum === undefined)) continue;
      for (const output of outputs) if (!wanted.has(output)) sums.delete(output);
      const gradients = isIdentity
        ? upstream
        : backward(
            upstream.map((sum) => sum?.total() ?? null),
            inputs.map((input) => dependent.has(input)),
          );
      inputs.forEach((input, i) => accumulate(input, gradients[i]));
    }
    return sources.map((source) => sums.get(source)?.total() ?? null);
  }
}
