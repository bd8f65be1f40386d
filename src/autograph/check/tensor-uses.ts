/** Tensors where JavaScript wants a primitive. That is a mistake whether or not it is traced. */
import type { ts as TS } from "ts-morph";
import { ts } from "../compiler.js";
import { isStep, unwrapped } from "../syntax.js";
import { type Finding, isTensor, type Program } from "./program.js";

const AS_CONDITION =
  "a tensor is used as a condition, and to JavaScript every tensor is true. " +
  "Read it with item(), or choose with tf.cond() or tf.where().";

const OPS: Readonly<Record<string, string | undefined>> = {
  "+": "add",
  "-": "sub",
  "*": "mul",
  "/": "div",
  "**": "pow",
  "<": "less",
  "<=": "lessEqual",
  ">": "greater",
  ">=": "greaterEqual",
  "===": "equal",
  "==": "equal",
  "!==": "notEqual",
  "!=": "notEqual",
};

function asOperand(operator: string): string {
  const op = OPS[operator] ?? OPS[operator.slice(0, -1)];
  const remedy = op ? `Use ${op}()` : "Use an op";
  return `a tensor is an operand of ${operator}, which JavaScript cannot overload. ${remedy}, or read it with item().`;
}

const PREDICATES = /^(some|every|filter|find(Last)?(Index)?)$/;

function operatorOf(node: TS.Node): string | undefined {
  return ts.isBinaryExpression(node) ? node.operatorToken.getText() : undefined;
}

/** The expressions whose truth `node` asks for. */
function conditionsOf(node: TS.Node): (TS.Expression | undefined)[] {
  if (ts.isIfStatement(node) || ts.isWhileStatement(node) || ts.isDoStatement(node))
    return [node.expression];
  if (ts.isForStatement(node) || ts.isConditionalExpression(node)) return [node.condition];
  if (ts.isPrefixUnaryExpression(node) && node.operator === ts.SyntaxKind.ExclamationToken)
    return [node.operand];
  if (/^(&&|\|\|)=?$/.test(operatorOf(node) ?? "")) return [(node as TS.BinaryExpression).left];
  if (!ts.isCallExpression(node)) return [];
  const [first] = node.arguments;
  if (node.expression.getText() === "Boolean") return [first];
  const takesPredicate =
    ts.isPropertyAccessExpression(node.expression) && PREDICATES.test(node.expression.name.text);
  return takesPredicate && first && ts.isArrowFunction(first) && !ts.isBlock(first.body)
    ? [first.body]
    : [];
}

/** The operand that gives `a && b` its truth where `a` does not. That one is checked by itself. */
function lastOperand(given: TS.Expression): TS.Expression {
  const node = unwrapped(given);
  return /^(&&|\|\|)$/.test(operatorOf(node) ?? "")
    ? lastOperand((node as TS.BinaryExpression).right)
    : node;
}

/** Whether its declaration lets it be missing, so that testing it is right. */
function mayBeUnset(node: TS.Expression, program: Program): boolean {
  const symbol = program.symbolOf(node);
  const declaration = symbol?.valueDeclaration;
  if (!symbol || !declaration) return false;
  const { initializer, exclamationToken } = declaration as TS.VariableDeclaration;
  const isLate =
    ts.isVariableDeclaration(declaration) &&
    ts.isVariableStatement(declaration.parent.parent) &&
    !initializer;
  const isOptional = !program.partsOf(program.checker.getTypeOfSymbol(symbol)).every(isTensor);
  return isLate || isOptional || exclamationToken !== undefined;
}

function isAlwaysTensor(node: TS.Expression, program: Program): boolean {
  return program.typesOf(node).every(isTensor) && !mayBeUnset(node, program);
}

/** A size, which is a number or a tensor, is a number to converted code. */
function isTensorOperand(node: TS.Node, program: Program): boolean {
  const types = program
    .typesOf(node)
    .filter(({ flags }) => !(flags & (ts.TypeFlags.Undefined | ts.TypeFlags.Null)));
  return types.length > 0 && types.every(isTensor);
}

function isPrimitive(node: TS.Node, program: Program): boolean {
  const { NumberLike, BooleanLike, BigIntLike } = ts.TypeFlags;
  return program
    .typesOf(node)
    .every(({ flags }) => flags & (NumberLike | BooleanLike | BigIntLike));
}

/** The operator of `node`, if it is given a tensor. */
function misusedOperator(node: TS.Node, program: Program): string | undefined {
  const is = (operand: TS.Expression): boolean =>
    [operand, unwrapped(operand)].some((one) => isTensorOperand(one, program));
  if (ts.isSwitchStatement(node)) {
    const comparesPrimitives = node.caseBlock.clauses.some(
      (clause) => ts.isCaseClause(clause) && isPrimitive(clause.expression, program),
    );
    return comparesPrimitives && is(node.expression) ? "switch" : undefined;
  }
  if (ts.isPrefixUnaryExpression(node) || isStep(node)) {
    const operator = ts.tokenToString(node.operator)!;
    return operator !== "!" && is(node.operand) ? `unary ${operator}` : undefined;
  }
  if (ts.isCallExpression(node)) {
    const callee = node.expression.getText();
    return /^(Math\.\w+|Number)$/.test(callee) && node.arguments.some(is)
      ? `${callee}()`
      : undefined;
  }
  if (!ts.isBinaryExpression(node)) return undefined;
  const { left, right } = node;
  const operator = operatorOf(node)!;
  if (/^[=!]==?$/.test(operator)) {
    const isMixed =
      (is(left) && isPrimitive(right, program)) || (is(right) && isPrimitive(left, program));
    return isMixed ? operator : undefined;
  }
  const takesAnything = /^(=|,|in|instanceof|(&&|\|\||\?\?)=?)$/.test(operator);
  return !takesAnything && (is(left) || is(right)) ? operator : undefined;
}

export function tensorUses(node: TS.Node, program: Program): Finding[] {
  const findings = conditionsOf(node)
    .flatMap((condition) => (condition ? [lastOperand(condition)] : []))
    .filter((condition) => isAlwaysTensor(condition, program))
    .map((condition): Finding => ({ node: condition, message: AS_CONDITION }));
  const operator = misusedOperator(node, program);
  return operator ? [...findings, { node, message: asOperand(operator) }] : findings;
}
