/** Each operator becomes a call of the runtime, which knows symbolic operands. */
import type { ts as TS } from "ts-morph";
import { ts } from "../compiler.js";
import { isAccess, isAssignment, isFunction, isStep, suspends, unwrapped } from "../syntax.js";
import { assignment, step } from "./assignments.js";
import { chain, construction, taggedTemplate } from "./chains.js";
import type { Frame } from "./frame.js";

export function thunk(code: string): string {
  return `() => (${code})`;
}

export function expression(node: TS.Node, frame: Frame): string {
  const { text } = frame;
  const visit = (child: TS.Node): string => expression(child, frame);
  if (ts.isIdentifier(node)) return frame.read(node);
  if (isFunction(node) || ts.isClassExpression(node)) return frame.nested(node, frame);
  if (isAssignment(node)) return assignment(node, frame);
  if (isStep(node)) return step(node, frame);
  if (isAccess(node) || ts.isCallExpression(node)) return chain(node, "get", frame);
  if (ts.isNewExpression(node)) return construction(node, frame);
  if (ts.isTaggedTemplateExpression(node)) return taggedTemplate(node, frame);
  if (ts.isBinaryExpression(node)) return binary(node, frame);
  if (ts.isConditionalExpression(node)) return conditional(node, frame);
  if (ts.isPrefixUnaryExpression(node)) {
    return text.operation(
      "unary",
      node,
      `"${ts.tokenToString(node.operator)}"`,
      visit(node.operand),
    );
  }
  if (ts.isTypeOfExpression(node)) {
    const operand = unwrapped(node.expression);
    // A global may not exist, which only `typeof` itself can ask.
    return ts.isIdentifier(operand) && text.scopes.isGlobal(operand)
      ? `(${text.operation("guardGlobal", node, JSON.stringify(operand.text))}, ${node.getText()})`
      : text.operation("unary", node, '"typeof"', visit(operand));
  }
  if (ts.isDeleteExpression(node) && isAccess(unwrapped(node.expression))) {
    return `(${chain(unwrapped(node.expression), "remove", frame)} ?? true)`;
  }
  if (ts.isYieldExpression(node) && node.expression) {
    const operation = node.asteriskToken ? "itemsOf" : "handOver";
    return `yield${node.asteriskToken ? "*" : ""} ${text.operation(operation, node, visit(node.expression))}`;
  }
  if (ts.isTemplateSpan(node)) {
    const part = text.operation("stringOf", node.expression, `(${visit(node.expression)})`);
    return part + node.literal.getText();
  }
  if (ts.isMetaProperty(node)) return node.getText();
  return literal(node, frame) ?? text.copy(node, visit);
}

/** Arrays, objects and their parts. */
function literal(node: TS.Node, frame: Frame): string | undefined {
  const { text } = frame;
  const visit = (child: TS.Node): string => expression(child, frame);
  if (ts.isArrayLiteralExpression(node) || ts.isObjectLiteralExpression(node)) {
    return `${text.runtime}.fresh(${text.copy(node, visit)})`;
  }
  if (ts.isSpreadElement(node) || ts.isSpreadAssignment(node)) {
    const operation = ts.isSpreadElement(node) ? "itemsOf" : "fieldsOf";
    return `...${text.operation(operation, node, visit(node.expression))}`;
  }
  if (ts.isShorthandPropertyAssignment(node)) return `["${node.name.text}"]: ${visit(node.name)}`;
  if (ts.isPropertyAssignment(node))
    return `${memberName(node.name, frame)}: ${visit(node.initializer)}`;
  return undefined;
}

export function memberName(name: TS.Node, frame: Frame): string {
  if (!ts.isComputedPropertyName(name)) return name.getText();
  return `[${frame.text.operation("key", name, expression(name.expression, frame))}]`;
}

/** For a choice that stays JavaScript's own. */
export function decided(node: TS.Expression, frame: Frame): string {
  return frame.text.operation("decided", node, `(${expression(node, frame)})`);
}

export const LOGICAL_OPERATORS = ["&&", "||", "??"];

function binary(node: TS.BinaryExpression, frame: Frame): string {
  const operator = node.operatorToken.getText();
  const right = expression(node.right, frame);
  const isLogical = LOGICAL_OPERATORS.includes(operator);
  if (isLogical && suspends(node.right))
    return `(${decided(node.left, frame)} ${operator} (${right}))`;
  const left = expression(node.left, frame);
  if (operator === ",") return `(${left}, ${right})`;
  if (ts.isPrivateIdentifier(node.left))
    return `(${left} in ${frame.text.operation("definite", node.right, right)})`;
  const [name, operand] = isLogical ? ["logical", thunk(right)] : ["binary", right];
  return frame.text.operation(name, node, `"${operator}"`, left, operand);
}

function conditional(node: TS.ConditionalExpression, frame: Frame): string {
  const sides = [node.whenTrue, node.whenFalse];
  const [a, b] = sides.map((side) => expression(side, frame));
  if (sides.some(suspends)) return `(${decided(node.condition, frame)} ? ${a} : ${b})`;
  return frame.text.operation(
    "choose",
    node,
    expression(node.condition, frame),
    thunk(a),
    thunk(b),
  );
}
