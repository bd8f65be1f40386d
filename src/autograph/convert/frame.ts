import type { ts as TS } from "ts-morph";
import { ts } from "../compiler.js";
import { contains } from "../syntax.js";
import type { ModuleText } from "./module-text.js";
import type { Variable } from "./scopes.js";

/** One function of converted code, and how it reaches its variables. */
export class Frame {
  readonly #temporaries: string[] = [];

  constructor(
    readonly text: ModuleText,
    /** The outermost converted code. What is declared outside it ran before the trace began. */
    readonly root: TS.Node,
    /** Converts a function or a class in this one. */
    readonly nested: (node: TS.Node, frame: Frame) => string,
  ) {}

  inner(): Frame {
    return new Frame(this.text, this.root, this.nested);
  }

  temporary(): string {
    this.#temporaries.push(this.text.newName());
    return this.#temporaries.at(-1)!;
  }

  /** Complete once the function's body has been converted. */
  get temporaries(): string {
    return this.#temporaries.length > 0 ? `let ${this.#temporaries.join(", ")};\n` : "";
  }

  isCell(variable: Variable | undefined): boolean {
    if (!variable?.isAssigned || variable.kind === "own name") return false;
    return contains(this.root, variable.scope);
  }

  /** No two cells share a name, so one that is shadowed can still be forgotten. */
  cellOf({ declaration, id }: Variable): string {
    return `${this.text.runtime}_${declaration.text}_${id}`;
  }

  /** The variables of a scope, all declared at its start, since its statements become functions. */
  declarators(scope: TS.Node): string[] {
    const variables = this.text.scopes.declaredIn(scope).filter(({ kind }) => kind !== "own name");
    return variables.map((variable) => {
      const { text: name } = variable.declaration;
      if (!this.isCell(variable)) return name;
      const cell = `${this.text.runtime}.cell(${JSON.stringify(name)})`;
      return `${this.cellOf(variable)} = ${cell}${variable.kind === "var" ? ".declare()" : ""}`;
    });
  }

  hoisted(scope: TS.Node): string {
    const declarators = this.declarators(scope);
    return declarators.length > 0 ? `let ${declarators.join(", ")};\n` : "";
  }

  /** An expression for the `Place` of a variable. */
  placeOf(name: TS.Identifier): string {
    const { text } = this;
    const variable = text.scopes.variableOf(name);
    if (this.isCell(variable)) return this.cellOf(variable!);
    const value = `${text.runtime}Value`;
    const poke = variable?.kind === "import" ? [] : [`(${value}) => ${name.text} = ${value}`];
    const declaration = variable?.declaration ?? name;
    return text.operation(
      variable ? "outer" : "global",
      declaration,
      JSON.stringify(name.text),
      `() => ${name.text}`,
      ...poke,
    );
  }

  read(name: TS.Identifier): string {
    const { scopes } = this.text;
    const variable = scopes.variableOf(name);
    const canChange = variable
      ? variable.isAssigned || (variable.kind === "import" && !isOfLibrary(variable))
      : scopes.isGlobal(name);
    return this.text.markOf(name) + (canChange ? `${this.placeOf(name)}.read()` : name.text);
  }

  /** An expression that gives a declared variable its first value. */
  initialise(name: TS.Identifier, value: string): string {
    const variable = this.text.scopes.variableOf(name)!;
    if (!this.isCell(variable)) return `${name.text} = ${value}`;
    const cell = this.cellOf(variable);
    const isFirst = variable.kind !== "var" && variable.declaration === name;
    return isFirst ? `${cell}.declare(${value})` : this.text.operation("assign", name, cell, value);
  }
}

function isOfLibrary({ declaration }: Variable): boolean {
  const { moduleSpecifier } = ts.findAncestor(declaration, ts.isImportDeclaration)!;
  return (moduleSpecifier as TS.StringLiteral).text === "tracefn";
}
