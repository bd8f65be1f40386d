import { currentContext } from "../abstract/context.js";
import { onDevice } from "../abstract/device-scope.js";
import { TraceFnError } from "../abstract/errors.js";
import { apiMethod, checkArguments } from "../abstract/public.js";
import { here, type SourcePosition } from "../abstract/source-position.js";
import type { Tensor } from "../abstract/tensor.js";
import { onesLike, range, zerosLike } from "../ops/array/creation.js";
import { concat } from "../ops/array/join.js";
import { size } from "../ops/array/shapes.js";
import type { TensorLike } from "../ops/core/call.js";
import { shapeOf } from "../ops/core/gradients.js";
import { prepend } from "../ops/core/operand.js";
import { twinOf } from "./keeping.js";
import { Recorder } from "./recorder.js";
import {
  derivativesFor,
  floatsOf,
  keyOf,
  type Like,
  type TensorStructure,
  wantsZeros,
  withLeaves,
} from "./structures.js";
import { deviceFor, isTrainable, TapeContext } from "./tape-context.js";
import { type Gradients, Tape } from "./tape.js";
import { vmap } from "./vmap.js";

export interface TapeOptions {
  /** Lets `gradient` be called more than once. */
  persistent?: boolean;
  /** Whether each trainable variable that is read is watched. The default is true. */
  watchAccessedVariables?: boolean;
}

export interface GradientOptions {
  /** The gradient of the target, in its structure. The default is ones, as for the target's sum. */
  seed?: TensorLike | TensorStructure;
  /** What a source that the target does not depend on gets. The default is null. */
  unconnected?: "null" | "zeros";
}

/** Records ops, eagerly or under a trace, and then differentiates them in reverse mode. */
export class GradientTape {
  #tape: Tape | null = new Tape();
  readonly #options: Required<TapeOptions>;
  readonly #recorder = new Recorder("a tape");
  #recordedAt: SourcePosition | undefined;

  constructor(options: TapeOptions = {}) {
    checkArguments("GradientTape", "{ persistent, watchAccessedVariables }", [options]);
    const { persistent = false, watchAccessedVariables = true } = options;
    this.#options = { persistent, watchAccessedVariables };
  }

  /** Marks tensors as sources, before they are used. */
  @apiMethod("sources")
  watch(sources: TensorStructure): this {
    this.#recorder.checkOutsideGraphs("watch", "Watch before the call.");
    for (const source of floatsOf(sources, "the source")) this.#unspent().watch(keyOf(source));
    return this;
  }

  /** Runs `action`, records what it computes from watched tensors, and returns its result. */
  @apiMethod("action")
  record<T>(action: () => T): T {
    const tape = this.#unspent();
    this.#recordedAt = here();
    const context = new TapeContext(currentContext(), tape, this.#options.watchAccessedVariables);
    return this.#recorder.record(context, action);
  }

  /** Runs `action` without recording it on this tape. */
  @apiMethod("action")
  pause<T>(action: () => T): T {
    return this.#recorder.pause(action);
  }

  /** The gradient of the sum of `target` by each of `sources`, in their structure. */
  gradient<T extends TensorStructure>(
    target: TensorStructure,
    sources: T,
    options: GradientOptions & { unconnected: "zeros" },
  ): Like<T, Tensor>;
  gradient<T extends TensorStructure>(
    target: TensorStructure,
    sources: T,
    options?: GradientOptions,
  ): Like<T, Tensor | null>;
  @apiMethod("target, sources, { seed, unconnected }")
  gradient(
    target: unknown,
    sources: unknown,
    { seed, unconnected }: GradientOptions = {},
  ): unknown {
    return this.#recorder.suspend(() => {
      const [targets, flatSources] = this.#flatten(target, sources);
      const fillsIn = wantsZeros(unconnected);
      const seeds =
        seed === undefined ? targets.map(onesBeside) : derivativesFor(target, seed, "the seed");
      const isLast = !this.#options.persistent;
      return withLeaves(sources, walk(this.#spend(), targets, seeds, flatSources, fillsIn, isLast));
    });
  }

  /**
   * The derivative of each element of `target` by each element of `sources`. For each tensor of
   * `target` it has the structure of `sources`, with the target's axes before the source's.
   */
  jacobian<Y extends TensorStructure, X extends TensorStructure>(
    target: Y,
    sources: X,
    options: { unconnected: "zeros" },
  ): Like<Y, Like<X, Tensor>>;
  jacobian<Y extends TensorStructure, X extends TensorStructure>(
    target: Y,
    sources: X,
    options?: Pick<GradientOptions, "unconnected">,
  ): Like<Y, Like<X, Tensor | null>>;
  @apiMethod("target, sources, { unconnected }")
  jacobian(
    target: unknown,
    sources: unknown,
    { unconnected }: Pick<GradientOptions, "unconnected"> = {},
  ): unknown {
    return this.#recorder.suspend(() => {
      const [targets, flatSources] = this.#flatten(target, sources);
      const fillsIn = wantsZeros(unconnected);
      const tape = this.#spend();
      const blocks = targets.map((y, i) => {
        const isLast = !this.#options.persistent && i === targets.length - 1;
        const rows = vmap((seed: Tensor) => walk(tape, [y], [seed], flatSources, fillsIn, isLast));
        return rows(basisFor(y)).map((row, j) => row && outerShaped(row, y, flatSources[j]));
      });
      return withLeaves(
        target,
        blocks.map((block) => withLeaves(sources, block)),
      );
    });
  }

  #flatten(target: unknown, sources: unknown): Tensor[][] {
    const tape = this.#unspent();
    const targets = floatsOf(target, "the target");
    for (const key of targets.map(keyOf)) {
      if (this.#options.watchAccessedVariables && isTrainable(key)) tape.watch(key);
    }
    for (const x of targets) if (!tape.tracks(keyOf(x))) this.#recorder.checkUnconnected(x);
    return [targets, floatsOf(sources, "the source")];
  }

  #spend(): Tape {
    const tape = this.#unspent();
    if (!this.#options.persistent) this.#tape = null;
    return tape;
  }

  #unspent(): Tape {
    if (this.#tape) return this.#tape;
    const which = this.#recordedAt ? `the tape that recorded at ${this.#recordedAt}` : "this tape";
    const reason = `${which} has given its gradient already. Make it with { persistent: true }.`;
    throw new TraceFnError("FAILED_PRECONDITION", reason);
  }
}

function onesBeside(target: Tensor): Tensor {
  return onDevice(deviceFor(currentContext(), [target]), () => onesLike(target));
}

function walk(
  tape: Tape,
  targets: readonly Tensor[],
  seeds: readonly Tensor[],
  sources: readonly Tensor[],
  fillsIn: boolean,
  isLast: boolean,
): Gradients {
  const gradients = tape.gradients(targets.map(keyOf), seeds, sources.map(keyOf), { isLast });
  // Sources may share a gradient, and that may be a seed, but each is disposed of on its own.
  return gradients.map((dx, i) => (dx ? twinOf(dx) : fillsIn ? zerosLike(sources[i]) : null));
}

/** For each element of `y`, a tensor like `y` that is 1 there and 0 elsewhere. */
function basisFor(y: Tensor): Tensor {
  const count = y.size ?? size(y);
  const positions = range(count, undefined, { dtype: "int32" });
  const identity = positions.expandDims(1).equal(positions).cast(y.dtype);
  return identity.reshape(prepend(count, shapeOf(y)));
}

function outerShaped(rows: Tensor, y: Tensor, x: Tensor): Tensor {
  return rows.reshape(concat([shapeOf(y), shapeOf(x)], 0));
}
