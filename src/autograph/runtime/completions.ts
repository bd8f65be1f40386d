/**
 * A converted statement is a function that gives how it ended: `undefined` if it ran to its end, a
 * string such as "break 2" for a jump, or `Returned`. Where a tensor decides, it gives their union.
 */
import { Wrapper } from "../../abstract/nest.js";
import { branch, overOptions, satisfies, type Truth } from "./branch.js";
import { checkCatchable, withoutStagedFailure } from "./failures.js";
import { binary, truthOf } from "./operators.js";
import { type Cell, DEAD } from "./places.js";
import { narrowed } from "./symbolic.js";

export type Completion = unknown;
export type Statement = () => Completion;

export class Returned extends Wrapper {
  constructor(readonly wrapped: unknown) {
    super();
  }

  rewrap(value: unknown): Returned {
    return new Returned(value);
  }
}

/** Spares merging the variables that nothing reads from here on. Gives `completion`. */
export function forget(cells: readonly Cell[], completion?: Completion): Completion {
  for (const cell of cells) if (cell.peek() !== DEAD) cell.write(DEAD);
  return completion;
}

export function endsWith(completion: Completion, ending: unknown): Truth {
  return satisfies(completion, (option) => option === ending);
}

/** Goes on with `next` where `completion` is `ending`. */
export function resume(completion: Completion, ending: unknown, next: Statement): Completion {
  return branch(endsWith(completion, ending), next, () => narrowed(completion));
}

/** Runs each statement where those before it ran to their end. */
export function sequence(...statements: Statement[]): Completion {
  return statements.reduce<Completion>((done, next) => resume(done, undefined, next), undefined);
}

/** The end of the statement that `jump` leaves. */
export function land(jump: string, completion: Completion): Completion {
  return resume(completion, jump, () => undefined);
}

/** What a function whose body ended so returns. */
export function resultOf(completion: Completion): unknown {
  return overOptions(completion, (option) => (option as Returned | undefined)?.wrapped);
}

/** `if`, and `?:`. */
export function choose(test: unknown, ifTrue: Statement, ifFalse?: Statement): unknown {
  return branch(truthOf(test), ifTrue, ifFalse ?? (() => undefined));
}

/** A clause of a `switch`. The default has no test. */
type Clause = readonly [test: (() => unknown) | undefined, body: Statement];

export function select(value: unknown, clauses: readonly Clause[]): Completion {
  const runFrom = (start: number): Completion =>
    start < 0 ? undefined : sequence(...clauses.slice(start).map(([, body]) => body));
  const tryFrom = (index: number): Completion => {
    if (index === clauses.length) return runFrom(clauses.findIndex(([test]) => !test));
    const [test] = clauses[index];
    const matches = test !== undefined && binary("===", value, test());
    return choose(
      matches,
      () => runFrom(index),
      () => tryFrom(index + 1),
    );
  };
  return tryFrom(0);
}

export function attempt(
  block: Statement,
  handler?: (error: unknown) => Completion,
  finalizer?: Statement,
): Completion {
  const handled = (): Completion => {
    try {
      return withoutStagedFailure(block);
    } catch (error) {
      checkCatchable(error);
      return handler!(error);
    }
  };
  if (!finalizer) return handled();
  let completion: Completion;
  try {
    completion = withoutStagedFailure(handler ? handled : block);
  } catch (error) {
    checkCatchable(error);
    return sequence(finalizer, () => {
      throw error;
    });
  }
  return sequence(finalizer, () => completion);
}
