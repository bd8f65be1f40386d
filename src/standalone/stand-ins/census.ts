/** A module disposes of every tensor itself, so it need never ask what was collected. */
import type { Census as Original, Member } from "../../kernel-ir/census.js";

export * from "../../kernel-ir/census.js";

export class Census implements Pick<Original<Member>, keyof Original<Member>> {
  readonly isPossible = false;
  enrol(): void {}
  withdraw(): void {}
  survivors(): undefined {}
}

export function promptCollection(): void {}
