/** `throw` under a tensor condition becomes an assertion, which no `try` can catch. */
import { type AbstractContext, currentContext } from "../../abstract/context.js";
import { TraceFnError } from "../../abstract/errors.js";
import { atPosition, here, type SourcePosition } from "../../abstract/source-position.js";
import type { Tensor } from "../../abstract/tensor.js";
import { assert } from "../../ops/debug/checks.js";
import { graphsOf, type Node } from "../../tracing/graph.js";
import { TracingContext } from "../../tracing/tracing-context.js";
import { Refusal, refuse, state } from "./state.js";

/** Surrounds the number of a symbolic value in the text of an error. */
const MARK = "\u2063";

export interface Thrown {
  readonly value: unknown;
  readonly mentioned: readonly Tensor[];
  readonly position: SourcePosition | undefined;
}

let mentions: Tensor[] | undefined;
let latest: Thrown | undefined;

/** While the operand of a staged `throw` is evaluated, text that stands for `value`. */
export function mention(value: Tensor): string | undefined {
  return mentions && MARK + (mentions.push(value) - 1) + MARK;
}

export function raise(operand: () => unknown): never {
  const [outer, mentioned] = [mentions, [] as Tensor[]];
  mentions = state.trace?.region && mentioned;
  try {
    return rethrow({ value: operand(), mentioned, position: here() });
  } finally {
    mentions = outer;
  }
}

export function rethrow(thrown: Thrown): never {
  latest = state.trace && thrown;
  throw thrown.value;
}

/** If a `throw` statement threw `error`, records that as an assertion. */
export function assertInstead(error: unknown): Thrown | undefined {
  const thrown = latest;
  if (!thrown || !Object.is(thrown.value, error)) return undefined;
  const pieces = String(error).split(MARK);
  const parts = pieces.map((piece, i) => (i % 2 ? thrown.mentioned[Number(piece)] : piece.trim()));
  atPosition(thrown.position, () => assert(false, ...parts.filter((part) => part !== "")));
  state.trace!.stagedThrows++;
  return thrown;
}

/** Whether the library gave this error for want of a value that eager code has. */
export function isOfTracing(error: unknown): error is TraceFnError {
  const pattern = /symbolic tensor|while tracing|escaped the trace/;
  return error instanceof TraceFnError && pattern.test(error.reason);
}

/** Throws `error` on if eager code would not have met it here, so that no `catch` may see it. */
export function checkCatchable(error: unknown): void {
  const isFailure = error !== undefined && error === state.trace?.failure;
  if (error instanceof Refusal || isOfTracing(error) || isFailure) throw error;
}

function nodesOf(context: AbstractContext | null): readonly Node[] {
  if (context === null) return [];
  return context instanceof TracingContext ? context.nodes : nodesOf(context.parent);
}

function failsOnPurpose(node: Node): boolean {
  if (node.op.name === "Assert" || node.op.name === "CheckNumerics") return true;
  return graphsOf(node).some(({ nodes }) => nodes.some(failsOnPurpose));
}

/** Runs the block of a `try`, which must record nothing that fails when the graph runs. */
export function withoutStagedFailure<T>(block: () => T): T {
  const nodes = nodesOf(currentContext());
  const start = nodes.length;
  try {
    return block();
  } finally {
    if (state.trace?.failure === undefined && nodes.slice(start).some(failsOnPurpose)) {
      refuse(
        "this try holds a throw or a check that depends on a tensor. That fails when the graph " +
          "runs, where no catch or finally can follow. Test with if instead, or put the try " +
          "around the call of the traced function.",
      );
    }
  }
}
