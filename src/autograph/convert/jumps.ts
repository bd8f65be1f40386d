import type { ts as TS } from "ts-morph";
import { ts } from "../compiler.js";
import { contains, descendantsOf, isActivation } from "../syntax.js";

export function isLoop(node: TS.Node): node is TS.IterationStatement {
  return ts.isIterationStatement(node, false);
}

function withoutLabels(node: TS.Statement): TS.Statement {
  return ts.isLabeledStatement(node) ? withoutLabels(node.statement) : node;
}

/** The statement that a `break` leaves, or the loop that a `continue` goes on with. */
export function targetOf(jump: TS.BreakOrContinueStatement): TS.Node {
  const isBreak = ts.isBreakStatement(jump);
  const target = ts.findAncestor(jump, (node) =>
    jump.label
      ? ts.isLabeledStatement(node) && node.label.text === jump.label.text
      : isLoop(node) || (isBreak && ts.isSwitchStatement(node)),
  ) as TS.Statement;
  return isLoop(withoutLabels(target)) ? withoutLabels(target) : target;
}

function isJump(node: TS.Node): boolean {
  return ts.isReturnStatement(node) || ts.isBreakOrContinueStatement(node);
}

/** Whether `statement` may end other than by running to its end, or by throwing. */
export function mayJump(statement: TS.Statement): boolean {
  const skips = (node: TS.Node): boolean => isActivation(node) || ts.isExpression(node);
  return descendantsOf(statement, skips).some((node) =>
    ts.isBreakOrContinueStatement(node) ? !contains(statement, targetOf(node)) : isJump(node),
  );
}

export function alwaysJumps(statement: TS.Statement | undefined): boolean {
  if (statement === undefined) return false;
  return ts.isBlock(statement) ? alwaysJumps(statement.statements.at(-1)) : isJump(statement);
}
