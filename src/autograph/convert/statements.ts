/** What converting statements is like in every kind of function. */
import type { ts as TS } from "ts-morph";
import { ts } from "../compiler.js";
import { suspends } from "../syntax.js";
import { bind, declarations } from "./assignments.js";
import { expression, thunk } from "./expressions.js";
import type { Frame } from "./frame.js";

/** The variables and the functions of a scope, which its statements may use from the start. */
export function opening(scope: TS.Node, statements: readonly TS.Statement[], frame: Frame): string {
  const functions = statements
    .filter(ts.isFunctionDeclaration)
    .map((node) => `${frame.initialise(node.name!, frame.nested(node, frame))};\n`);
  return frame.hoisted(scope) + functions.join("");
}

/** The expressions that a `for` starts with. */
export function initializers({ initializer }: TS.ForStatement, frame: Frame): string[] {
  if (!initializer) return [];
  if (ts.isVariableDeclarationList(initializer)) return declarations(initializer, frame);
  return [expression(initializer, frame)];
}

/** The statements that give one item of a `for…of` or a `for…in` its names. */
export function bindItem(node: TS.ForInOrOfStatement, item: string, frame: Frame): string {
  const { initializer } = node;
  const isDeclaration = ts.isVariableDeclarationList(initializer);
  const target = isDeclaration ? initializer.declarations[0].name : initializer;
  return `${frame.hoisted(node)}${bind(target, item, frame, isDeclaration)};\n`;
}

export function bindCaught(clause: TS.CatchClause, error: string, frame: Frame): string {
  const name = clause.variableDeclaration?.name;
  return name ? `${frame.hoisted(clause)}${bind(name, error, frame, true)};\n` : "";
}

/** The code for a statement that holds no others and is no jump. */
export function simpleStatement(node: TS.Statement, frame: Frame): string | undefined {
  if (ts.isFunctionDeclaration(node) || ts.isEmptyStatement(node)) return ";";
  if (ts.isDebuggerStatement(node)) return "debugger;";
  if (ts.isExpressionStatement(node)) return `(${expression(node.expression, frame)});`;
  if (ts.isVariableStatement(node))
    return `${declarations(node.declarationList, frame).join(", ")};`;
  if (ts.isClassDeclaration(node))
    return `${frame.initialise(node.name!, frame.nested(node, frame))};`;
  if (!ts.isThrowStatement(node)) return undefined;
  const operand = expression(node.expression, frame);
  return suspends(node)
    ? `throw (${operand});`
    : `${frame.text.operation("raise", node, thunk(operand))};`;
}
