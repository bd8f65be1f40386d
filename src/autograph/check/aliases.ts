/** Follows a name back to what it was given: through constants, patterns and helpers' parameters. */
import type { ts as TS } from "ts-morph";
import { ts } from "../compiler.js";
import { descendantsOf, isAccess, isFunction, unwrapped, writesOf } from "../syntax.js";
import { isUsers, type Program } from "./program.js";

/** Their callbacks get the items of the array as their first argument. */
const VISITORS = /^(forEach|map|flatMap|filter|some|every|find(Last)?(Index)?)$/;
const MAX_DEPTH = 16;

export function isConstant(declaration: TS.VariableDeclaration): boolean {
  return (declaration.parent.flags & ts.NodeFlags.Const) !== 0;
}

type Call = TS.CallExpression | TS.NewExpression;

export class Aliases {
  readonly #calls: readonly Call[];

  /** Only the calls in `code` count. */
  constructor(
    private readonly program: Program,
    code: Iterable<TS.Node>,
  ) {
    this.#calls = [...code].filter((x) => ts.isCallExpression(x) || ts.isNewExpression(x));
  }

  /** The expressions whose value, or a part of whose value, the declared name may hold. */
  sourcesOf(declaration: TS.Node): TS.Node[] {
    if (ts.isBindingElement(declaration)) {
      return declaration.dotDotDotToken ? [] : this.sourcesOf(declaration.parent.parent);
    }
    if (ts.isParameter(declaration)) return this.#argumentsFor(declaration);
    if (!ts.isVariableDeclaration(declaration) || !isConstant(declaration)) return [];
    const { initializer, parent } = declaration;
    if (ts.isForOfStatement(parent.parent)) return [parent.parent.expression];
    return initializer ? [initializer] : [];
  }

  /** Such as "Math.random", if `given` is always that member of a global. */
  globalNameOf(given: TS.Node, depth = 0): string | undefined {
    const node = unwrapped(given as TS.Expression);
    if (isAccess(node)) {
      const key = ts.isPropertyAccessExpression(node) ? node.name : node.argumentExpression;
      const isWritten = ts.isPropertyAccessExpression(node) || ts.isStringLiteralLike(key);
      return isWritten ? member(this.globalNameOf(node.expression, depth), key) : undefined;
    }
    if (!ts.isIdentifier(node)) return undefined;
    const declaration = this.program.declarationOf(node);
    return declaration && isUsers(declaration) ? this.#nameOf(declaration, depth + 1) : node.text;
  }

  #nameOf(declaration: TS.Node, depth: number): string | undefined {
    if (ts.isBindingElement(declaration) && ts.isObjectBindingPattern(declaration.parent)) {
      const { propertyName, name, parent } = declaration;
      return member(this.#nameOf(parent.parent, depth), propertyName ?? name);
    }
    // Constants that are defined by one another are an error for the compiler to report.
    if (!ts.isVariableDeclaration(declaration) || !isConstant(declaration) || depth > MAX_DEPTH)
      return undefined;
    return declaration.initializer && this.globalNameOf(declaration.initializer, depth);
  }

  #argumentsFor(parameter: TS.ParameterDeclaration): TS.Node[] {
    const { parent: fn, dotDotDotToken, initializer } = parameter;
    const isItself = (node: TS.Node): boolean => this.program.declarationOf(node) === parameter;
    if (!isFunction(fn) || dotDotDotToken || descendantsOf(fn).flatMap(writesOf).some(isItself))
      return [];
    const index = fn.parameters.filter(({ name }) => name.getText() !== "this").indexOf(parameter);
    return this.#calls.flatMap((call): TS.Node[] => {
      const { expression: callee, arguments: args = [] } = call;
      if (this.program.checker.getResolvedSignature(call)?.declaration === fn) {
        return [args[index] ?? initializer].filter((arg) => arg !== undefined);
      }
      const visits = ts.isPropertyAccessExpression(callee) && VISITORS.test(callee.name.text);
      return visits && args[0] === fn && index === 0 ? [callee.expression] : [];
    });
  }
}

function member(owner: string | undefined, key: TS.Node): string | undefined {
  const { text } = key as TS.Identifier;
  return owner === "globalThis" ? text : owner && `${owner}.${text}`;
}
