/**
 * The pattern of one name: `*`, `?`, `[a-z]`, `{a,b}`, and `\` before a character that stands for
 * itself. A regular expression would backtrack for minutes on `*a*a*a…b`, so this keeps every
 * position that the pattern can have reached, and takes time in proportion to pattern times name.
 */

/** Compared by code point. */
interface CharacterSet {
  readonly ranges: readonly (readonly [low: number, high: number])[];
  readonly isNegated: boolean;
}

/** A number is a code point. */
type Step = number | CharacterSet | "*" | "{" | "," | "}";

const TOKEN = /\\.|\[[!^]?(?:\\.|[^\\])(?:\\.|[^\]\\])*\]|./gsu;
const RANGE = /(\\.|.)(?:-(\\.|.))?/gsu;
const ANY: CharacterSet = { ranges: [], isNegated: true };
const DOT = codeOf(".");

/** Of a character, with or without a backslash before it. */
function codeOf(token: string): number {
  return token.codePointAt(token.length > 1 && token[0] === "\\" ? 1 : 0)!;
}

function stepOf(token: string): Step {
  if (token === "*") return token;
  if (token === "?") return ANY;
  if (token[0] !== "[" || token.length === 1) return codeOf(token);
  const isNegated = /^\[[!^]./su.test(token.slice(0, -1));
  const items = [...token.slice(isNegated ? 2 : 1, -1).matchAll(RANGE)];
  return { ranges: items.map(([, low, high = low]) => [codeOf(low), codeOf(high)]), isNegated };
}

/** As in a shell, braces offer a choice only if they are closed and hold a comma. */
export function parse(pattern: string): Step[] {
  const tokens: string[] = pattern.match(TOKEN) ?? [];
  const steps = tokens.map(stepOf);
  const groups: number[][] = [];
  for (const [i, token] of tokens.entries()) {
    if (token === "{") groups.push([i]);
    if (token === ",") groups.at(-1)?.push(i);
    if (token !== "}") continue;
    const [open, ...commas] = groups.pop() ?? [];
    if (commas.length === 0) continue;
    for (const comma of commas) steps[comma] = ",";
    steps[open] = "{";
    steps[i] = "}";
  }
  return steps;
}

/** The one name that matches, if there is no wildcard. */
export function literalOf(steps: readonly Step[]): string | undefined {
  const isLiteral = steps.every((step) => typeof step === "number");
  return isLiteral ? String.fromCodePoint(...steps) : undefined;
}

function accepts(step: number | CharacterSet, code: number): boolean {
  if (typeof step === "number") return step === code;
  return step.ranges.some(([low, high]) => low <= code && code <= high) !== step.isNegated;
}

export function matches(steps: readonly Step[], name: string): boolean {
  const codes = [...name].map(codeOf);
  // Only a dot in the pattern finds a hidden file.
  const isOpen = (position: number): boolean => position > 0 || codes[0] !== DOT;
  const groups: { readonly before: readonly number[]; readonly after: Set<number> }[] = [];
  let reached: readonly number[] = [0];
  for (const step of steps) {
    if (step === "{") {
      groups.push({ before: reached, after: new Set() });
    } else if (step === "," || step === "}") {
      const { before, after } = step === "," ? groups.at(-1)! : groups.pop()!;
      for (const position of reached) after.add(position);
      reached = step === "," ? before : [...after];
    } else if (step === "*") {
      const first = reached.filter(isOpen).reduce((a, b) => Math.min(a, b), codes.length + 1);
      reached = Array.from({ length: codes.length + 1 - first }, (_, i) => first + i);
    } else {
      reached = reached
        .filter((i) => i < codes.length && (step === DOT || isOpen(i)) && accepts(step, codes[i]))
        .map((i) => i + 1);
    }
  }
  return reached.includes(codes.length);
}
