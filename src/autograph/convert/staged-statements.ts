/**
 * The statements of an ordinary function. Each that holds others becomes a call of the runtime with
 * functions for its parts, which give how they ended: see runtime/completions.ts.
 */
import type { ts as TS } from "ts-morph";
import { ts } from "../compiler.js";
import { descendantsOf, isActivation, isForEach, writesOf } from "../syntax.js";
import { expression, thunk } from "./expressions.js";
import type { Frame } from "./frame.js";
import { alwaysJumps, isLoop, mayJump, targetOf } from "./jumps.js";
import { type Live, Liveness } from "./liveness.js";
import type { Variable } from "./scopes.js";
import { bindCaught, bindItem, initializers, opening, simpleStatement } from "./statements.js";

export class StagedStatements {
  readonly #frame: Frame;
  readonly #liveness: Liveness;
  readonly #function: TS.Node;

  constructor(frame: Frame, body: TS.Block) {
    this.#frame = frame;
    this.#liveness = new Liveness(frame.text.scopes, body);
    this.#function = body.parent;
  }

  /** The body of a function that runs `node`, and gives its completion. */
  bodyOf(node: TS.Statement): string {
    const statements = ts.isBlock(node) ? node.statements : [node];
    const dead = this.#deadCells(statements[0] ?? node, this.#liveness.after.get(node)!, node);
    const start = opening(node, statements, this.#frame);
    return `{\n${ts.isBlock(node) ? start : ""}${this.#list(statements, this.#forget(dead))}}`;
  }

  /** The function's own cells that are in scope at `at` and not live. Only those that `within` assigns, if given. */
  #deadCells(at: TS.Node, live: Live, within?: TS.Node): Variable[] {
    const { scopes } = this.#frame.text;
    const visible: Variable[] = [];
    for (let node = at; node !== this.#function; node = node.parent) {
      visible.push(...scopes.declaredIn(node.parent));
    }
    const dead = visible.filter(
      (one) => this.#frame.isCell(one) && !one.isCaptured && !live.has(one),
    );
    if (!within) return dead;
    const assigned = descendantsOf(within, isActivation)
      .flatMap(writesOf)
      .map((name) => scopes.variableOf(name));
    return dead.filter((variable) => variable.kind === "var" || assigned.includes(variable));
  }

  /** Code that gives `completion`, once it has been computed and the cells are forgotten. */
  #forgetting(dead: readonly Variable[], completion: string): string {
    if (dead.length === 0) return completion;
    const cells = dead.map((variable) => this.#frame.cellOf(variable));
    return `${this.#frame.text.runtime}.forget([${cells.join(", ")}], ${completion})`;
  }

  #forget(dead: readonly Variable[]): string {
    return dead.length > 0 ? `${this.#forgetting(dead, "undefined")};\n` : "";
  }

  /** `ending` is the code for when all of them have run to their ends. */
  #list(statements: readonly TS.Statement[], ending = ""): string {
    const frame = this.#frame;
    const runs = [""];
    for (const [i, node] of statements.entries()) {
      if (!mayJump(node)) {
        runs[runs.length - 1] +=
          `${simpleStatement(node, frame) ?? `${this.#completion(node)};`}\n`;
        continue;
      }
      // What follows `if (…) return` is its `else`, which spares a second branch.
      const takesRest =
        ts.isIfStatement(node) && !node.elseStatement && alwaysJumps(node.thenStatement);
      const completion = takesRest
        ? this.#if(node, `() => {\n${this.#list(statements.slice(i + 1), ending)}}`)
        : this.#completion(node);
      runs[runs.length - 1] += `return ${completion};\n`;
      if (takesRest || alwaysJumps(node)) return this.#sequence(statements[0], runs);
      runs.push("");
    }
    runs[runs.length - 1] += ending;
    return this.#sequence(statements[0], runs.filter(Boolean));
  }

  #sequence(first: TS.Node, runs: readonly string[]): string {
    if (runs.length < 2) return runs.join("");
    return `return ${this.#frame.text.operation("sequence", first, ...runs.map((run) => `() => {\n${run}}`))};\n`;
  }

  #thunk(node: TS.Statement | undefined): string {
    return node ? `() => ${this.bodyOf(node)}` : "undefined";
  }

  /** An expression that runs `node`, and gives its completion. */
  #completion(node: TS.Statement): string {
    const frame = this.#frame;
    const { text } = frame;
    if (ts.isIfStatement(node)) return this.#if(node, this.#thunk(node.elseStatement));
    if (ts.isSwitchStatement(node)) return this.#landing(node, this.#switch(node));
    if (ts.isLabeledStatement(node))
      return this.#landing(node, `(${this.#thunk(node.statement)})()`);
    if (ts.isTryStatement(node)) return this.#try(node);
    if (isLoop(node)) return isForEach(node) ? this.#forEach(node) : this.#loop(node);
    if (ts.isBlock(node)) return `(${this.#thunk(node)})()`;
    const dead = this.#deadCells(node, this.#liveness.after.get(node)!);
    if (ts.isBreakOrContinueStatement(node)) {
      return this.#forgetting(
        dead,
        `"${ts.isBreakStatement(node) ? "break" : "continue"} ${labelOf(targetOf(node))}"`,
      );
    }
    if (!ts.isReturnStatement(node))
      throw new SyntaxError(`${node.getText()} is not allowed in a module.`);
    const value = node.expression ? expression(node.expression, frame) : "undefined";
    return this.#forgetting(dead, text.operation("returned", node, value));
  }

  #landing(node: TS.Statement, completion: string): string {
    return this.#frame.text.operation("land", node, `"break ${labelOf(node)}"`, completion);
  }

  #if(node: TS.IfStatement, otherwise: string): string {
    const test = expression(node.expression, this.#frame);
    return this.#frame.text.operation(
      "choose",
      node,
      test,
      this.#thunk(node.thenStatement),
      otherwise,
    );
  }

  #switch(node: TS.SwitchStatement): string {
    const frame = this.#frame;
    const { clauses } = node.caseBlock;
    const value = frame.text.newName();
    const pairs = clauses.map((clause) => {
      const test = ts.isCaseClause(clause)
        ? thunk(expression(clause.expression, frame))
        : "undefined";
      return `[${test}, () => {\n${this.#list(clause.statements)}}]`;
    });
    const start = opening(
      node.caseBlock,
      clauses.flatMap((clause) => [...clause.statements]),
      frame,
    );
    const select = frame.text.operation("select", node, value, `[${pairs.join(",\n")}]`);
    return `((${value}) => {\n${start}return ${select};\n})(${expression(node.expression, frame)})`;
  }

  #try({ tryBlock, catchClause, finallyBlock }: TS.TryStatement): string {
    const frame = this.#frame;
    const error = frame.text.newName();
    const handler = catchClause
      ? `(${error}) => {\n${bindCaught(catchClause, error, frame)}${this.bodyOf(catchClause.block)}}`
      : "undefined";
    return frame.text.operation(
      "attempt",
      tryBlock.parent,
      this.#thunk(tryBlock),
      handler,
      this.#thunk(finallyBlock),
    );
  }

  /** What a loop assigns before it reads it needs no first value. */
  #forgetAtHead(loop: TS.IterationStatement, at: TS.Node): Variable[] {
    return this.#deadCells(at, this.#liveness.atHead.get(loop)!, loop);
  }

  #forEach(node: TS.ForInOrOfStatement): string {
    const frame = this.#frame;
    const { text } = frame;
    const source = expression(node.expression, frame);
    const items = ts.isForInStatement(node) ? text.operation("keysOf", node, source) : source;
    const item = text.newName();
    const visit = `(${item}) => {\n${bindItem(node, item, frame)}${this.bodyOf(node.statement)}}`;
    return text.operation(
      "each",
      node,
      labelOf(node),
      this.#forgetting(this.#forgetAtHead(node, node), items),
      visit,
    );
  }

  #loop(node: TS.IterationStatement): string {
    const frame = this.#frame;
    const { text } = frame;
    const isFor = ts.isForStatement(node);
    const test = isFor ? node.condition : (node as TS.WhileStatement).expression;
    const own = text.scopes.declaredIn(node).filter((one) => frame.isCell(one));
    const [cells, counters] = [true, false].map((isCaptured) =>
      own
        .filter((variable) => variable.isCaptured === isCaptured)
        .map((variable) => frame.cellOf(variable))
        .join(", "),
    );
    const body = cells
      ? `() => ${text.runtime}.withCopies([${cells}], (${cells}) => ${this.bodyOf(node.statement)})`
      : this.#thunk(node.statement);
    const parts = [
      `label: ${labelOf(node)}`,
      test && test.kind !== ts.SyntaxKind.TrueKeyword && `test: ${thunk(expression(test, frame))}`,
      isFor && node.incrementor && `update: ${thunk(expression(node.incrementor, frame))}`,
      ts.isDoStatement(node) && "startsWithBody: true",
      counters && `counters: [${counters}]`,
      `body: ${body}`,
    ];
    const start = isFor ? `${frame.hoisted(node)}${initializers(node, frame).join(", ")};\n` : "";
    const loop = text.operation("loop", node, `{ ${parts.filter(Boolean).join(", ")} }`);
    return `(() => {\n${start}${this.#forget(this.#forgetAtHead(node, node.statement))}return ${loop};\n})()`;
  }
}

/** No two statements that hold one another start in one place. */
function labelOf(statement: TS.Node): string {
  return String(statement.getStart());
}
