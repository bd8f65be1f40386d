/** Which passes are turned off. The planner asks nothing else of the user's settings. */
export const BUILT_IN_PASSES = [
  "inlining",
  "pruning",
  "folding",
  "merging",
  "fusion",
  "loopFusion",
] as const;

export type BuiltInPass = (typeof BUILT_IN_PASSES)[number];

const off = new Set<string>();

/** Grows with each change to the passes. What was compiled before it must be compiled again. */
export let passRevision = 0;

export function isOn(pass: BuiltInPass | (string & {})): boolean {
  return !off.has(pass);
}

export function turn(pass: string, on: boolean): void {
  if (on === isOn(pass)) return;
  if (on) off.delete(pass);
  else off.add(pass);
  outdatePrograms();
}

export function outdatePrograms(): void {
  passRevision++;
}

/** Whether the built-in passes are verified, as a user's always are. */
export let verifiesBuiltIns = false;

/** Changes that if `value` is given, and returns it. */
export function verifyBuiltIns(value = verifiesBuiltIns): boolean {
  if (value !== verifiesBuiltIns) outdatePrograms();
  return (verifiesBuiltIns = value);
}
