/** Remembers which node made each value, so that a step can say which nodes it computes. */
import { operandsOf, type Value } from "../kernel-ir/value.js";

/** The place of a node in its segment. A view of a view is one value, which two nodes made. */
interface Maker {
  readonly node: number;
  readonly earlier?: Maker;
}

export class Origins {
  readonly #makers = new Map<Value, Maker | undefined>();

  /** Gives `node` whatever lies between its `operands` and its `results`. */
  claim(node: number, operands: readonly Value[], results: readonly Value[]): void {
    const makers = this.#makers;
    for (const operand of operands) if (!makers.has(operand)) makers.set(operand, undefined);
    const views = new Map(operands.flatMap((x) => (x.kind === "view" ? [[x.source, x]] : [])));
    const pending = [...results];
    for (let value; (value = pending.pop());) {
      if (makers.has(value)) continue;
      const absorbed = value.kind === "view" ? views.get(value.source) : undefined;
      makers.set(value, { node, earlier: absorbed && makers.get(absorbed) });
      for (const operand of operandsOf(value)) pending.push(operand);
    }
  }

  /** The nodes that made any of `values`, in program order. */
  nodesOf(values: Iterable<Value>): number[] {
    const nodes = new Set<number>();
    for (const value of values) {
      for (let x = this.#makers.get(value); x; x = x.earlier) nodes.add(x.node);
    }
    return [...nodes].sort((a, b) => a - b);
  }
}
