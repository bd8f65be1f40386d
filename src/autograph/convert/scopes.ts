/** Finds the variable that each name in a JavaScript module stands for. */
import type { ts as TS } from "ts-morph";
import { ts } from "../compiler.js";
import {
  activationOf,
  descendantsOf,
  isForEach,
  isFunction,
  targetsIn,
  writesOf,
} from "../syntax.js";

export interface Variable {
  readonly id: number;
  readonly declaration: TS.Identifier;
  readonly scope: TS.Node;
  /** "own name" is that of a function or class expression, inside itself. */
  readonly kind: "lexical" | "var" | "import" | "own name";
  /** Whether it can change once it is initialised. */
  isAssigned: boolean;
  /** Whether another function uses it, which may run at any time. */
  isCaptured: boolean;
}

const FIXED_NAMES = ["undefined", "NaN", "Infinity", "arguments", "globalThis"];

function isScope(node: TS.Node): boolean {
  const isLoop = ts.isForStatement(node) || isForEach(node);
  const isBlock = ts.isBlock(node) || ts.isCaseBlock(node) || ts.isCatchClause(node);
  return isLoop || isBlock || isFunction(node) || ts.isSourceFile(node);
}

function isVarScope(node: TS.Node): boolean {
  return ts.isSourceFile(node) || (ts.isBlock(node) && activationOf(node) === node.parent);
}

/** False for the name of a property or a label. */
function isVariableName(node: TS.Identifier): boolean {
  const parent = node.parent as TS.Node &
    Partial<Record<"name" | "propertyName" | "label", TS.Node>>;
  if (parent.propertyName === node || parent.label === node) return false;
  const namesMember =
    ts.isPropertyAccessExpression(parent) ||
    ts.isMetaProperty(parent) ||
    ts.isClassElement(parent) ||
    (ts.isObjectLiteralElement(parent) && !ts.isShorthandPropertyAssignment(parent));
  return !(namesMember && parent.name === node);
}

export class Scopes {
  readonly #declared = new Map<TS.Node, Map<string, Variable>>();
  readonly #variables = new Map<TS.Node, Variable>();
  #count = 0;

  constructor(file: TS.SourceFile) {
    const nodes = descendantsOf(file);
    for (const node of nodes) this.#declareAll(node);
    for (const node of nodes)
      if (ts.isIdentifier(node) && isVariableName(node)) this.#resolve(node);
    for (const target of nodes.flatMap(writesOf)) {
      const variable = this.variableOf(target);
      if (variable) variable.isAssigned = true;
    }
  }

  /** None for a global, or for a node that is no variable's name. */
  variableOf(node: TS.Node): Variable | undefined {
    return this.#variables.get(node);
  }

  /** Whether `name` is that of a global that can change. */
  isGlobal(name: TS.Identifier): boolean {
    return isVariableName(name) && !this.variableOf(name) && !FIXED_NAMES.includes(name.text);
  }

  declaredIn(scope: TS.Node): Variable[] {
    return [...(this.#declared.get(scope)?.values() ?? [])];
  }

  #declareAll(node: TS.Node): void {
    const around = (): TS.Node => ts.findAncestor(node.parent, isScope)!;
    if (ts.isVariableDeclaration(node)) {
      const isVar =
        ts.isVariableDeclarationList(node.parent) &&
        !(node.parent.flags & ts.NodeFlags.BlockScoped);
      if (isVar) this.#declare(node.name, ts.findAncestor(node, isVarScope)!, "var");
      else this.#declare(node.name, around(), "lexical");
    } else if (
      ts.isParameter(node) ||
      ts.isFunctionDeclaration(node) ||
      ts.isClassDeclaration(node)
    ) {
      this.#declare(node.name, around(), "lexical");
    } else if (ts.isFunctionExpression(node) || ts.isClassExpression(node)) {
      this.#declare(node.name, node, "own name");
    } else if (ts.isImportSpecifier(node) || ts.isImportClause(node)) {
      this.#declare(node.name, around(), "import");
    } else if (ts.isNamespaceImport(node)) {
      this.#declare(node.name, around(), "lexical");
    }
  }

  #declare(pattern: TS.Node | undefined, scope: TS.Node, kind: Variable["kind"]): void {
    if (!this.#declared.has(scope)) this.#declared.set(scope, new Map());
    const names = this.#declared.get(scope)!;
    for (const declaration of (pattern ? targetsIn(pattern) : []) as TS.Identifier[]) {
      // `var x` beside a parameter `x` is that parameter.
      const parameter =
        kind === "var" ? this.#declared.get(scope.parent)?.get(declaration.text) : undefined;
      const known = names.get(declaration.text) ?? parameter;
      const isAssigned = kind === "var";
      if (known && known.kind !== "own name") known.isAssigned = true;
      else
        names.set(declaration.text, {
          id: this.#count++,
          declaration,
          scope,
          kind,
          isAssigned,
          isCaptured: false,
        });
    }
  }

  #resolve(name: TS.Identifier): void {
    const { parent } = name;
    // The name of a function's declaration is outside of it, and so is a method's computed one.
    const isOutside = ts.isFunctionDeclaration(parent) && parent.name === name;
    const start = isOutside ? parent.parent : parent;
    for (let inner: TS.Node = name, node = start; node; inner = node, node = node.parent) {
      const variable = this.#declared.get(node)?.get(name.text);
      if (!variable || (isFunction(node) && ts.isComputedPropertyName(inner))) continue;
      this.#variables.set(name, variable);
      variable.isCaptured ||= activationOf(start) !== activationOf(node);
      return;
    }
  }
}
