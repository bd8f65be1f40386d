import { currentContext, MutableTensor } from "../abstract/context.js";
import { isFloat } from "../abstract/dtype.js";
import { blame, describeValue, invalid, TraceFnError } from "../abstract/errors.js";
import { formatPath, leavesOf, mapLeaves, zipLeaves } from "../abstract/nest.js";
import { formatType, typesAgree } from "../abstract/tensor-type.js";
import { Tensor } from "../abstract/tensor.js";
import { onesLike, zerosLike } from "../ops/array/creation.js";
import { type TensorLike, toTensor } from "../ops/core/call.js";
import { TapeContext } from "./tape-context.js";
import { Tape } from "./tape.js";

/** Tensors or variables, alone or nested in arrays and plain objects. */
export type TensorStructure = Tensor | object;

/** The structure of `T`, with `Leaf` for each tensor. */
export type Like<T, Leaf> = T extends Tensor
  ? Leaf
  : { -readonly [Key in keyof T]: Like<T[Key], Leaf> };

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

/** The tensors of a structure that is to be differentiated, or differentiated by. */
export function floatsOf(structure: unknown, name: string): Tensor[] {
  const tensors: Tensor[] = [];
  mapLeaves(structure, (leaf, path) => {
    if (leaf instanceof Tensor && isFloat(leaf.dtype)) return tensors.push(leaf);
    const place = name + formatPath(path);
    throw invalid(
      leaf instanceof Tensor
        ? `${place} is ${formatType(leaf.type)}, and only floats have gradients. Use cast().`
        : `${place} is ${describeValue(leaf)}, not a tensor or a variable. Use tf.tensor().`,
    );
  });
  return tensors;
}

/** What the tape knows a source by. */
function keyOf(source: Tensor): Tensor {
  return source instanceof MutableTensor ? source.handle : source;
}

/** Records ops, eagerly or under a trace, and then differentiates them in reverse mode. */
export class GradientTape {
  #tape: Tape | null = new Tape();
  readonly #options: Required<TapeOptions>;
  readonly #recording = new Set<TapeContext>();

  constructor({ persistent = false, watchAccessedVariables = true }: TapeOptions = {}) {
    this.#options = { persistent, watchAccessedVariables };
  }

  /** Marks tensors as sources, before they are used. */
  watch(sources: TensorStructure): this {
    for (const source of floatsOf(sources, "the source")) this.#unspent().watch(keyOf(source));
    return this;
  }

  /** Runs `action`, records what it computes from watched tensors, and returns its result. */
  record<T>(action: () => T): T {
    const context = new TapeContext(
      currentContext(),
      this.#unspent(),
      this.#options.watchAccessedVariables,
    );
    // Within another `record`, the outer context would note each op a second time.
    return this.pause(() => {
      this.#recording.add(context);
      try {
        const result = context.run(action);
        if (typeof (result as PromiseLike<unknown> | undefined)?.then !== "function") return result;
        throw invalid("a tape cannot record past an await. Await outside, and record the rest.");
      } finally {
        this.#recording.delete(context);
      }
    });
  }

  /** Runs `action` without recording it on this tape. */
  pause<T>(action: () => T): T {
    const active = [...this.#recording].filter((context) => !context.isPaused);
    for (const context of active) context.isPaused = true;
    try {
      return action();
    } finally {
      for (const context of active) context.isPaused = false;
    }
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
  gradient(
    target: unknown,
    sources: unknown,
    { seed, unconnected }: GradientOptions = {},
  ): unknown {
    try {
      const tape = this.#unspent();
      const [targets, flatSources] = [
        floatsOf(target, "the target"),
        floatsOf(sources, "the source"),
      ];
      const gradients = this.pause(() => {
        const seeds = seed === undefined ? targets.map(onesLike) : seedsFor(target, seed);
        return tape.gradients(targets.map(keyOf), seeds, flatSources.map(keyOf));
      });
      if (!this.#options.persistent) this.#tape = null;
      let next = 0;
      const otherwise = (source: unknown): Tensor | null =>
        unconnected === "zeros" ? zerosLike(source as Tensor) : null;
      return mapLeaves(sources, (source) => gradients[next++] ?? otherwise(source));
    } catch (error) {
      throw blame(error, "gradient");
    }
  }

  #unspent(): Tape {
    if (this.#tape) return this.#tape;
    const reason = "this tape has given its gradient already. Make it with { persistent: true }.";
    throw new TraceFnError("FAILED_PRECONDITION", reason);
  }
}

function seedsFor(target: unknown, seed: unknown): Tensor[] {
  const seeds = zipLeaves(target, seed, "the seed", (leaf, given, place) => {
    const { type } = leaf as Tensor;
    const tensor = toTensor(given as TensorLike, type.dtype);
    if (typesAgree(type, tensor.type)) return tensor;
    throw invalid(`${place} is ${formatType(tensor.type)}, but its target is ${formatType(type)}.`);
  });
  return leavesOf(seeds) as Tensor[];
}
