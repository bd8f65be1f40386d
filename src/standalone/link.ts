/** Picks, from the library's minified statements, those that a module needs. */
import { readFileSync } from "node:fs";
import { internal, unimplemented } from "../abstract/errors.js";
import { packageFile } from "../abstract/package-files.js";
import { quote } from "../proto/names.js";

export const KIT_FILE = "dist/standalone/kit.json";

interface Piece {
  readonly code: string;
  /** The statements that declare what it refers to, or define an op that it names. */
  readonly needs: readonly number[];
  /** Those of the routines that it may call, among other names. */
  readonly names: readonly string[];
  /** The names of the methods that it may call, on objects of any class. */
  readonly uses: readonly string[];
}

interface Method extends Piece {
  readonly name: string;
}

/** One top-level statement of the library. */
export interface Statement extends Piece {
  /** Those of a class, whose `code` lacks them. */
  readonly methods: readonly Method[];
  /** Set if it never runs but for an op or a routine's entry that matches this pattern. */
  readonly onlyFor?: string;
  /** Set on the import of a module that a page lacks. */
  readonly imports?: string;
}

/** What `scripts/build-standalone.js` writes. */
export interface Kit {
  readonly statements: readonly Statement[];
  /** For each op, the statement that defines it. */
  readonly ops: Readonly<Record<string, number>>;
  /** For each export of `runtime/index.ts`, its minified name and its statement. */
  readonly roots: Readonly<Record<Root, readonly [name: string, statement: number]>>;
  readonly worker: string;
}

export type Root = keyof typeof import("./runtime/index.js");

let kit: Kit | undefined;

export function readKit(): Kit {
  return (kit ??= JSON.parse(readFileSync(packageFile(KIT_FILE), "utf8")) as Kit);
}

/** The statements and methods that these ops, roots and routines' entries need, in order. */
export function statementsFor(
  ops: readonly string[],
  roots: readonly Root[] = [],
  entries: readonly string[] = [],
): Statement[] {
  const kit = readKit();
  const definerOf = (op: string): number => {
    if (Object.hasOwn(kit.ops, op)) return kit.ops[op];
    throw unimplemented(`a module cannot hold the op ${quote(op)}, which is not tracefn's own.`);
  };
  const mayRun = ({ onlyFor }: Statement): boolean =>
    !onlyFor || [...ops, ...entries].some((name) => name.match(onlyFor));
  const first = [...ops.map(definerOf), ...roots.map((root) => kit.roots[root][1])];
  const needed = new Set<Piece | Statement>(first.map((index) => kit.statements[index]));
  const [used, offered] = [new Set<string>(), [] as Method[]];
  for (const piece of needed) {
    const { needs, uses, methods = [], imports } = piece as Statement;
    if (imports) throw internal(`a module would depend on ${imports}, which has no stand-in`);
    for (const other of needs) if (mayRun(kit.statements[other])) needed.add(kit.statements[other]);
    for (const name of uses) used.add(name);
    offered.push(...methods);
    for (const method of offered) if (used.has(method.name)) needed.add(method);
  }
  return kit.statements
    .filter((statement) => needed.has(statement))
    .map((statement) => ({
      ...statement,
      methods: statement.methods.filter((x) => needed.has(x)),
    }));
}

/** Methods go first in their class, and neighbouring constants share one keyword. */
export function joinStatements(statements: readonly Statement[]): string {
  const keyword = "const ";
  const isConstant = (i: number): boolean => statements[i]?.code.startsWith(keyword) ?? false;
  const parts = statements.map(({ code, methods }, i) => {
    if (!isConstant(i)) return code.replace("{", () => `{${methods.map((x) => x.code).join("")}`);
    return code.slice(isConstant(i - 1) ? keyword.length : 0, -1) + (isConstant(i + 1) ? "," : ";");
  });
  return parts.join("");
}
