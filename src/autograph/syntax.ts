/** Questions about syntax trees. */
import type { ts as TS } from "ts-morph";
import { ts } from "./compiler.js";

export type FunctionNode = TS.FunctionLikeDeclaration & { readonly body: TS.ConciseBody };

export function isFunction(node: TS.Node): node is FunctionNode {
  return ts.isFunctionLike(node) && (node as FunctionNode).body !== undefined;
}

/** Whether the code in `node` runs at a time of its own. */
export function isActivation(node: TS.Node): boolean {
  return (
    isFunction(node) || ts.isPropertyDeclaration(node) || ts.isClassStaticBlockDeclaration(node)
  );
}

export function activationOf(node: TS.Node): TS.Node | undefined {
  return ts.findAncestor(node, isActivation);
}

export function childrenOf(node: TS.Node): TS.Node[] {
  const children: TS.Node[] = [];
  ts.forEachChild(node, (child) => void children.push(child));
  return children;
}

export function contains(outer: TS.Node, inner: TS.Node): boolean {
  return ts.findAncestor(inner, (node) => node === outer) !== undefined;
}

/** `node` and what is in it, but for the insides of what `skips`. */
export function descendantsOf(node: TS.Node, skips?: (node: TS.Node) => boolean): TS.Node[] {
  const found: TS.Node[] = [];
  const visit = (next: TS.Node): void => {
    found.push(next);
    if (!skips?.(next)) ts.forEachChild(next, visit);
  };
  visit(node);
  return found;
}

/** Whether `node` yields or awaits, so that it cannot move into a function of its own. */
export function suspends(node: TS.Node): boolean {
  return descendantsOf(node, isActivation).some(
    (inner) => ts.isYieldExpression(inner) || ts.isAwaitExpression(inner),
  );
}

export function isAsync(node: TS.Node): boolean {
  return childrenOf(node).some(({ kind }) => kind === ts.SyntaxKind.AsyncKeyword);
}

export function unwrapped(node: TS.Expression): TS.Expression {
  const isWrapper =
    ts.isParenthesizedExpression(node) ||
    ts.isAsExpression(node) ||
    ts.isSatisfiesExpression(node) ||
    ts.isNonNullExpression(node);
  return isWrapper ? unwrapped(node.expression) : node;
}

export type Access = TS.PropertyAccessExpression | TS.ElementAccessExpression;

export function isAccess(node: TS.Node): node is Access {
  return ts.isPropertyAccessExpression(node) || ts.isElementAccessExpression(node);
}

export function isAssignment(node: TS.Node): node is TS.BinaryExpression {
  if (!ts.isBinaryExpression(node)) return false;
  const { kind } = node.operatorToken;
  return kind >= ts.SyntaxKind.FirstAssignment && kind <= ts.SyntaxKind.LastAssignment;
}

export function isPlainAssignment(node: TS.Node): node is TS.BinaryExpression {
  return ts.isBinaryExpression(node) && node.operatorToken.kind === ts.SyntaxKind.EqualsToken;
}

export type Step = TS.PrefixUnaryExpression | TS.PostfixUnaryExpression;

/** `++` or `--`. */
export function isStep(node: TS.Node): node is Step {
  const isUnary = ts.isPrefixUnaryExpression(node) || ts.isPostfixUnaryExpression(node);
  const { PlusPlusToken, MinusMinusToken } = ts.SyntaxKind;
  return isUnary && (node.operator === PlusPlusToken || node.operator === MinusMinusToken);
}

export function isForEach(node: TS.Node): node is TS.ForInOrOfStatement {
  return ts.isForOfStatement(node) || ts.isForInStatement(node);
}

/** One part of a destructuring pattern. A hole in an array's has no target. */
export interface PatternPart {
  readonly target?: TS.Node;
  readonly key?: TS.PropertyName;
  readonly initializer?: TS.Expression;
  readonly isRest?: boolean;
}

function partOf(node: TS.Node): PatternPart {
  if (ts.isOmittedExpression(node)) return {};
  if (ts.isBindingElement(node)) {
    const { name, propertyName = name as TS.Identifier, initializer, dotDotDotToken } = node;
    return { target: name, key: propertyName, initializer, isRest: dotDotDotToken !== undefined };
  }
  if (ts.isSpreadElement(node) || ts.isSpreadAssignment(node)) {
    return { target: node.expression, isRest: true };
  }
  if (ts.isShorthandPropertyAssignment(node)) {
    return { target: node.name, key: node.name, initializer: node.objectAssignmentInitializer };
  }
  if (ts.isPropertyAssignment(node)) return { ...partOf(node.initializer), key: node.name };
  return isPlainAssignment(node)
    ? { target: node.left, initializer: node.right }
    : { target: node };
}

/** The parts of `node`, if it is the pattern of a declaration or of an assignment. */
export function patternOf(node: TS.Node): { isArray: boolean; parts: PatternPart[] } | undefined {
  const isArray = ts.isArrayBindingPattern(node) || ts.isArrayLiteralExpression(node);
  const isObject = ts.isObjectBindingPattern(node) || ts.isObjectLiteralExpression(node);
  return isArray || isObject ? { isArray, parts: childrenOf(node).map(partOf) } : undefined;
}

/** The names and properties in a pattern, or `node` itself if it is one. */
export function targetsIn(node: TS.Node): TS.Node[] {
  const parts = patternOf(node)?.parts;
  return (
    parts?.flatMap(({ target }) => (target ? targetsIn(target) : [])) ?? [
      unwrapped(node as TS.Expression),
    ]
  );
}

/** The names and properties that `node` itself assigns to. A declaration is no assignment. */
export function writesOf(node: TS.Node): TS.Node[] {
  if (isAssignment(node)) return targetsIn(node.left);
  if (isStep(node)) return targetsIn(node.operand);
  const assignsItems = isForEach(node) && !ts.isVariableDeclarationList(node.initializer);
  return assignsItems ? targetsIn(node.initializer) : [];
}
