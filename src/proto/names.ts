/** Names that TensorFlow accepts, and names from a file that are safe to show. */
import { TraceFnError } from "../abstract/errors.js";
import { hasOp } from "../ops/core/op.js";

const MAX_SHOWN = 100;

/** For arguments and nodes, which must not start with an underscore. */
export function legalName(name: string): string {
  return name.replace(/\W/g, "_").replace(/^(?![A-Za-z])/, "x");
}

/** The nodes of a `GraphDef`, and variables, may have more kinds of character. */
export function legalNodeName(name: string): string {
  return name.replace(/[^\w./-]/g, "_").replace(/^(?![A-Za-z0-9.])/, "x");
}

/** Functions and ops share one namespace. */
export function legalFunctionName(name: string): string {
  const legal = name.replace(/\W/g, "_").replace(/^(?![A-Za-z_])/, "f");
  return hasOp(legal) ? `${legal}_function` : legal;
}

/** Hands out the names of one function. */
export class Namespace {
  /** For each name that is taken, the last suffix that was tried on it. */
  readonly #suffixes = new Map<string, number>();

  constructor(private readonly legalize = legalName) {}

  claim(wanted: string): string {
    const base = this.legalize(wanted);
    let name = base;
    let suffix = this.#suffixes.get(base) ?? 0;
    while (this.#suffixes.has(name)) name = `${base}_${++suffix}`;
    this.#suffixes.set(name, 0).set(base, suffix);
    return name;
  }
}

/** Without characters that a terminal would act on. */
export function inert(text: string): string {
  return text.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, "\ufffd");
}

/** Inert, and of bounded length. */
export function harmless(name: string): string {
  const shown = inert(name.slice(0, MAX_SHOWN));
  return name.length > MAX_SHOWN ? `${shown}…` : shown;
}

export function quote(name: string): string {
  return `"${harmless(name)}"`;
}

export function listOf<T>(items: readonly T[], show: (item: T) => string, limit = 10): string {
  const more = items.length > limit ? ` and ${items.length - limit} more` : "";
  return items.slice(0, limit).map(show).join(", ") + more;
}

export function quoteAll(names: readonly string[]): string {
  return listOf(names, quote);
}

/** Runs `action`, and says in any error that it raises which part of a file it was reading. */
export function within<T>(place: () => string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    if (!(error instanceof TraceFnError)) throw error;
    const { code, reason, location, cause } = error;
    throw new TraceFnError(code, `in ${place()}: ${reason}`, { location, cause });
  }
}
