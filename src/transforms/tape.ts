/** The tape: a list of steps and a walk back over it. It knows neither ops nor contexts. */
import { onDevice } from "../abstract/device-scope.js";
import { isDense, isFloat } from "../abstract/dtype.js";
import { EagerTensor } from "../abstract/eager-tensor.js";
import { isKnown } from "../abstract/shape.js";
import { atPosition, here, type SourcePosition } from "../abstract/source-position.js";
import { StandIn } from "../abstract/stand-in.js";
import type { TensorType } from "../abstract/tensor-type.js";
import type { Tensor, Token } from "../abstract/tensor.js";
import type { RowGradient } from "../ops/core/op.js";
import { GradientSum } from "./gradient-sum.js";
import { type Keeper, tokenOf } from "./keeping.js";
import { type Refusal, refuse } from "./refusal.js";

export type Gradients = readonly (Tensor | null)[];

/** Gradients, with those of lookups not scattered yet. */
export type Terms = readonly (Tensor | RowGradient | null)[];

export interface Step {
  readonly inputs: readonly Tensor[];
  readonly outputs: readonly Tensor[];
  /** Holds the eager values that `backward` reads. The tape keeps neither inputs nor outputs. */
  readonly keeper?: Keeper;
  /** Set when the one input's gradient is the one output's, which can then go on unfinished. */
  readonly isIdentity?: boolean;
  /** What `backward` may read when only some of `upstream` is there, if only to make zeros like it. */
  readonly mayRead?: readonly Tensor[];
  /** The gradients of the `needed` inputs. At least one of `upstream` is there. */
  backward(upstream: Gradients, needed: readonly boolean[]): Terms;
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

interface Entry extends Omit<Step, "inputs" | "outputs"> {
  readonly inputs: readonly Token[];
  readonly outputs: readonly Token[];
  readonly device?: string;
}

export class Tape {
  #entries: Entry[] = [];
  readonly #tracked = new WeakSet<Token>();
  /** What stands for a variable's handle while it holds something that is tracked. */
  readonly #assigned = new WeakMap<Token, Token>();
  /** The tables of unknown shape that a walk has met. Any of them may tell a scatter its shape. */
  readonly #tables = new Set<Tensor>();

  /** Whether `tensor` is watched, or was computed from something that is. */
  tracks(tensor: Tensor): boolean {
    return tensor.token !== undefined && this.#tracked.has(this.#tokenNow(tensor));
  }

  watch(tensor: Tensor): void {
    if (!isDifferentiable(tensor.type)) return;
    this.#tracked.add(tokenOf(tensor));
    if (tensor instanceof EagerTensor) tensor.isLiteral = false;
  }

  /**
   * The way back runs on `device`, if there is one. `flows` tells which outputs depend on a tracked
   * input, where not all do.
   */
  add(step: Step, device: string | undefined, flows?: readonly boolean[]): void {
    const { inputs, outputs, keeper, isIdentity, mayRead, backward } = step;
    outputs.forEach((output, i) => (flows?.[i] ?? true) && this.watch(output));
    this.#entries.push({
      inputs: inputs.map((input) => this.#tokenNow(input)),
      outputs: outputs.map(tokenOf),
      keeper,
      isIdentity,
      mayRead,
      backward,
      device,
    });
  }

  /** From now on, a gradient that reaches `handle` is refused if `values` should get it too. */
  noteAssignment(handle: Tensor, values: readonly Tensor[], refusal: Refusal): void {
    const after = { type: handle.type };
    this.#entries.push({
      inputs: [handle, ...values].map((input) => this.#tokenNow(input)),
      outputs: [after],
      backward: ([dy], [, ...needed]) => [dy, needed.includes(true) ? refuse(refusal) : null],
    });
    this.#tracked.add(after);
    this.#assigned.set(tokenOf(handle), after);
  }

  forgetAssignments(handle: Tensor): void {
    this.#assigned.delete(tokenOf(handle));
  }

  /** See `Step.mayRead`. */
  get mayRead(): Tensor[] {
    return [...this.#entries.flatMap((entry) => entry.mayRead ?? []), ...this.#tables];
  }

  /** The totals of `sums`. Null where nothing arrives. */
  gradients(...args: Parameters<Tape["sums"]>): Gradients {
    return this.sums(...args).map((sum) => sum?.total() ?? null);
  }

  /**
   * Sends `seeds` back from `targets`, in the current context, and gives what reaches each source.
   * With `isLast`, the tape lets go of each step as soon as it is past it.
   */
  sums(
    targets: readonly Tensor[],
    seeds: Gradients,
    sources: readonly Tensor[],
    { isLast = false } = {},
  ): (GradientSum | undefined)[] {
    const wanted = new Set(sources.map(tokenOf));
    const dependent = new Set([...wanted].filter((source) => this.#tracked.has(source)));
    const pending = this.#entries.filter(({ inputs, outputs, keeper }) => {
      const depends = inputs.some((input) => dependent.has(input));
      if (depends) for (const x of outputs) if (this.#tracked.has(x)) dependent.add(x);
      if (!depends && isLast) keeper?.release();
      return depends;
    });
    if (isLast) this.#entries = [];

    const sums = new Map<Token, GradientSum>();
    let line: SourcePosition | undefined;
    const accumulate = (to: Token, gradient?: Tensor | RowGradient | GradientSum | null): void => {
      if (!gradient || !dependent.has(to)) return;
      if ("rows" in gradient && !hasFixedZeros(gradient.table.type))
        this.#tables.add(gradient.table);
      const sum = sums.get(to);
      if (sum === undefined) return void sums.set(to, new GradientSum().add(gradient));
      // A trace would look for the user's line anew for each sum, which takes longer than the rest.
      if (gradient instanceof StandIn) line ??= here();
      atPosition(line, () => sum.add(gradient));
    };
    const stepBack = ({ inputs, outputs, isIdentity, backward }: Entry): void => {
      const upstream = outputs.map((output) => sums.get(output));
      if (upstream.every((sum) => sum === undefined)) return;
      for (const output of outputs) if (!wanted.has(output)) sums.delete(output);
      const gradients = isIdentity
        ? upstream
        : backward(
            upstream.map((sum) => sum?.total() ?? null),
            inputs.map((input) => dependent.has(input)),
          );
      inputs.forEach((input, i) => accumulate(input, gradients[i]));
    };
    targets.forEach((target, i) => accumulate(this.#tokenNow(target), seeds[i]));
    while (pending.length > 0) {
      const entry = pending.pop()!;
      onDevice(entry.device, () => stepBack(entry));
      if (isLast) entry.keeper?.release();
    }
    return sources.map((source) => sums.get(tokenOf(source)));
  }

  #tokenNow(tensor: Tensor): Token {
    const token = tokenOf(tensor);
    return (tensor.dtype === "resource" && this.#assigned.get(token)) || token;
  }
}
