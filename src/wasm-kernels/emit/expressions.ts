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
    return Scope.computeInEach([this], node)[0];
  }

  /**
   * Computes `node` in sibling scopes, one operation at a time in all of them. The processor then
   * has other work at hand while it waits for each result. With `escape`, rare choices are left
   * out: the code branches to that label when it meets one.
   */
  static computeInEach(scopes: readonly Scope[], node: Scalar, escape?: string): Vectors[] {
    const known = scopes.map((scope) => scope.#find((around) => around.#values.get(node)));
    if (known.every((vectors) => vectors !== undefined)) return known;
    const results = Scope.#emit(scopes, node, escape);
    scopes.forEach((scope, i) => scope.#values.set(node, results[i]));
    return results;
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

  static #emit(scopes: readonly Scope[], node: Scalar, escape?: string): Vectors[] {
    if (node.op === "literal") return scopes.map((scope) => scope.#constant(node));
    if (node.op === "selectRare") return Scope.#selectRare(scopes, node, escape);
    if (READ_LEAVES.has(node.op)) return scopes.map((scope) => scope.keep(scope.read(node)));
    const args = node.args.map((arg) => Scope.computeInEach(scopes, arg, escape));
    return scopes.map((scope, i) => {
      const own = args.map((arg) => arg[i]);
      return scope.keep(instructionsFor(node, own, scope.features));
    });
  }

  #constant({ value, dtype }: Scalar): Vectors {
    const text = splatConstant(value, dtype);
    const local = this.#find((scope) => scope.#constants.get(text)) ?? this.keep([text]);
    this.#constants.set(text, local);
    return eachVector(dtype, () => local[0]);
  }

  /** One branch serves all the scopes. */
  static #selectRare(scopes: readonly Scope[], node: Scalar, escape?: string): Vectors[] {
    const [{ writer, features }] = scopes;
    const [condition, rare, usual] = node.args;
    const masks = Scope.computeInEach(scopes, condition, escape);
    const isTaken = `(v128.any_true ${masks.flat().reduce((a, b) => `(v128.or ${a} ${b})`)})`;
    if (escape) {
      writer.line(`(br_if ${escape} ${isTaken})`);
      return Scope.computeInEach(scopes, usual, escape);
    }
    const results = Scope.computeInEach(scopes, usual).map((vectors, i) => scopes[i].keep(vectors));
    writer.when(isTaken, () => {
      const inner = scopes.map((scope) => scope.nested());
      Scope.computeInEach(inner, rare).forEach((vectors, i) => {
        const chosen = instructionsFor(node, [masks[i], vectors, results[i]], features);
        chosen.forEach((vector, part) => writer.set(results[i][part], vector));
      });
    });
    return results;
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
