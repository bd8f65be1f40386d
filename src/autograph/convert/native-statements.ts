/** The statements of generators and async functions, which cannot move into other functions. */
import type { ts as TS } from "ts-morph";
import { ts } from "../compiler.js";
import { isForEach } from "../syntax.js";
import { decided, expression } from "./expressions.js";
import type { Frame } from "./frame.js";
import { bindCaught, bindItem, initializers, opening, simpleStatement } from "./statements.js";

export function nativeStatement(node: TS.Statement, frame: Frame): string {
  const { text } = frame;
  const visit = (child: TS.Node): string => {
    if (ts.isStatement(child) || ts.isBlock(child)) return nativeStatement(child, frame);
    if (ts.isCaseBlock(child) || ts.isCaseOrDefaultClause(child)) return text.copy(child, visit);
    if (!ts.isCatchClause(child)) return decided(child as TS.Expression, frame);
    const error = text.newName();
    const start = `${text.runtime}.checkCatchable(${error});\n${bindCaught(child, error, frame)}`;
    return `catch (${error}) {\n${start}${visit(child.block)}}`;
  };
  if (ts.isBlock(node)) {
    return `{\n${opening(node, node.statements, frame)}${node.statements.map(visit).join("\n")}\n}`;
  }
  if (ts.isBreakOrContinueStatement(node)) return node.getText();
  if (ts.isLabeledStatement(node)) return `${node.label.text}: ${visit(node.statement)}`;
  if (ts.isReturnStatement(node))
    return node.expression ? `return (${expression(node.expression, frame)});` : "return;";
  if (ts.isForStatement(node)) return `for (${forHead(node, frame)}) ${visit(node.statement)}`;
  if (isForEach(node)) {
    const item = text.newName();
    const items = text.operation(
      ts.isForInStatement(node) ? "keysOf" : "itemsOf",
      node,
      expression(node.expression, frame),
    );
    const start = ts.isForOfStatement(node) && node.awaitModifier ? "for await" : "for";
    return `${start} (const ${item} of ${items}) {\n${bindItem(node, item, frame)}${visit(node.statement)}\n}`;
  }
  if (ts.isSwitchStatement(node)) {
    const { caseBlock } = node;
    const value = frame.temporary();
    const start = opening(
      caseBlock,
      caseBlock.clauses.flatMap((clause) => [...clause.statements]),
      frame,
    );
    return `{ ${value} = ${visit(node.expression)};\n{ ${start}switch (${value}) ${visit(caseBlock)} } }`;
  }
  return simpleStatement(node, frame) ?? text.copy(node, visit);
}

function forHead(node: TS.ForStatement, frame: Frame): string {
  const { text } = frame;
  const start = `${text.newName()} = [${initializers(node, frame).join(", ")}]`;
  const cells = text.scopes.declaredIn(node).filter((variable) => frame.isCell(variable));
  const copies = cells.map(
    (variable) => `${frame.cellOf(variable)} = ${frame.cellOf(variable)}.copy()`,
  );
  const update = node.incrementor ? [...copies, expression(node.incrementor, frame)] : copies;
  const test = node.condition ? decided(node.condition, frame) : "";
  return `let ${[...frame.declarators(node), start].join(", ")}; ${test}; ${update.join(", ")}`;
}
