export const EXIT = { success: 0, failure: 1, usage: 2 } as const;

/** Ends the command with its message and no stack, as a `TraceFnError` does. */
export class Failure extends Error {
  readonly exitCode: number = EXIT.failure;
}

/** The command line itself is wrong. */
export class UsageError extends Failure {
  override readonly exitCode = EXIT.usage;
}
