/** Emits scalar expressions as vector code. */
import type { Scalar } from "../../kernel-ir/scalar.js";
import type { FunctionWriter } from "./function-writer.js";
import { type Features, instructionsFor } from "./instructions.js";
import { eachVector, splatConstant, type Vectors } from "./lanes.js";

/** Reads a `uniform`, `load`, `position` or `lookup` at some place in the loops. */
export type ReadLeaf = (leaf: Scalar, scope: Scope) => Vectors;

const READ_LEAVES = new Set<Scalar["op"]>(["uniform", "load", "position", "lookup"]);

/** The expressions that have been computed at one place in a function, or around it. */
export class Scope {
  readonly #values = new Map<Scalar, Vectors>();
  readonly #constants = new Map<string, Vectors>();

  constructor(
    readonly writer: FunctionWriter,
    private readonly features: Features,
    private readonly readLeaf: ReadLeaf,
    private readonly outer?: Scope,
  ) {}

  /** A scope for code that runs within this one, and may run many times or not at all. */
  nested(readLeaf = this.readLeaf): Scope {
    return new Scope(this.writer, this.features, readLeaf, this);
  }

  /** Says that `node` has this value here. */
  bind(node: Scalar, vectors: Vectors): Scalar {
    this.#values.set(node, vectors);
    return node;
  }

  /** Emits what is missing of `node`, and gives the locals that hold it. */
  compute(node: Scalar): Vectors {
    const known = this.#find((scope) => scope.#values.get(node));
    if (known) return known;
    const vectors = this.#emit(node);
    this.#values.set(node, vectors);
    return vectors;
  }

  /** A leaf as this scope reads it. */
  read(leaf: Scalar): Vectors {
    return this.readLeaf(leaf, this);
  }

  /** Puts expressions into locals, so that they can be repeated. */
  keep(vectors: Vectors): Vectors {
    return vectors.map((vector) => this.writer.local("v128", vector));
  }

  #find(pick: (scope: Scope) => Vectors | undefined): Vectors | undefined {
    return pick(this) ?? (this.outer && this.outer.#find(pick));
  }

  #emit(node: Scalar): Vectors {
    if (node.op === "literal") return this.#constant(node);
    if (node.op === "selectRare") return this.#selectRare(node);
    if (READ_LEAVES.has(node.op)) return this.keep(this.read(node));
    const args = node.args.map((arg) => this.compute(arg));
    return this.keep(instructionsFor(node, args, this.features));
  }

  #constant({ value, dtype }: Scalar): Vectors {
    const text = splatConstant(value, dtype);
    const local = this.#find((scope) => scope.#constants.get(text)) ?? this.keep([text]);
    this.#constants.set(text, local);
    return eachVector(dtype, () => local[0]);
  }

  #selectRare(node: Scalar): Vectors {
    const [condition, rare, usual] = node.args;
    const [mask, otherwise] = [this.compute(condition), this.compute(usual)];
    const result = this.keep(otherwise);
    this.writer.when(`(v128.any_true ${mask[0]})`, () => {
      const chosen = instructionsFor(
        node,
        [mask, this.nested().compute(rare), otherwise],
        this.features,
      );
      chosen.forEach((vector, part) => this.writer.set(result[part], vector));
    });
    return result;
  }
}

/**
 * Computes ahead of a loop the parts of `roots` whose leaves are all `isFixed`. What only a rare
 * choice needs is left where it is.
 */
export function hoist(
  scope: Scope,
  roots: readonly Scalar[],
  isFixed: (leaf: Scalar) => boolean,
): void {
  const verdicts = new Map<Scalar, boolean>();
  const isInvariant = (node: Scalar): boolean => {
    if (!verdicts.has(node)) {
      verdicts.set(
        node,
        (!READ_LEAVES.has(node.op) || isFixed(node)) && node.args.every(isInvariant),
      );
    }
    return verdicts.get(node)!;
  };
  const visited = new Set<Scalar>();
  const visit = (node: Scalar): void => {
    if (visited.has(node)) return;
    visited.add(node);
    if (isInvariant(node)) scope.compute(node);
    else node.args.forEach((arg, i) => (node.op === "selectRare" && i === 1) || visit(arg));
  };
  roots.forEach(visit);
}
