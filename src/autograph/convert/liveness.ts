/**
 * Which of a function's variables may still be read, after each of its statements. The others need
 * no merging after a branch, and no carrying round a loop.
 */
import type { ts as TS } from "ts-morph";
import { ts } from "../compiler.js";
import { descendantsOf, isActivation, isForEach, isPlainAssignment, targetsIn } from "../syntax.js";
import { isLoop, targetOf } from "./jumps.js";
import type { Scopes, Variable } from "./scopes.js";

export type Live = ReadonlySet<Variable>;

function union(...sets: Live[]): Live {
  return new Set(sets.flatMap((set) => [...set]));
}

export class Liveness {
  /** For a jump, what is live where it lands. */
  readonly after = new Map<TS.Node, Live>();
  /** What is live as a loop begins, after a `for`'s initializer. */
  readonly atHead = new Map<TS.Node, Live>();
  readonly #scopes: Scopes;
  /** What the `catch` and `finally` clauses around the current statement may need at any time. */
  #always: Live = new Set();

  constructor(scopes: Scopes, body: TS.Block) {
    this.#scopes = scopes;
    this.#before(body, new Set());
  }

  #variablesOf(nodes: readonly TS.Node[]): Variable[] {
    return nodes.flatMap((node) => this.#scopes.variableOf(node) ?? []);
  }

  #reads(node: TS.Node | undefined): Live {
    const nodes = node ? descendantsOf(node, isActivation) : [];
    const written = new Set(
      nodes.flatMap((inner) => {
        if (ts.isVariableDeclaration(inner)) return targetsIn(inner.name);
        return isPlainAssignment(inner) ? targetsIn(inner.left) : [];
      }),
    );
    return new Set(this.#variablesOf(nodes.filter((inner) => !written.has(inner))));
  }

  /** What is live before an expression, or before declarations. */
  #through(node: TS.Node | undefined, live: Live): Live {
    let targets: TS.Node[] = [];
    if (node && isPlainAssignment(node)) targets = targetsIn(node.left);
    if (node && ts.isVariableDeclarationList(node)) {
      const isLexical = node.flags & ts.NodeFlags.BlockScoped;
      const initialised = node.declarations.filter(({ initializer }) => isLexical || initializer);
      targets = initialised.flatMap(({ name }) => targetsIn(name));
    }
    return union(this.#without(live, targets), this.#reads(node), this.#always);
  }

  #without(live: Live, targets: readonly TS.Node[]): Live {
    const assigned = this.#variablesOf(targets);
    return new Set([...live].filter((variable) => !assigned.includes(variable)));
  }

  #beforeAll(statements: readonly TS.Statement[], live: Live): Live {
    return statements.reduceRight((later, statement) => this.#before(statement, later), live);
  }

  #before(node: TS.Statement | undefined, later: Live): Live {
    if (node === undefined) return later;
    const live = union(this.#landing(node) ?? later, this.#always);
    this.after.set(node, live);
    if (ts.isBlock(node)) return this.#beforeAll(node.statements, live);
    if (ts.isExpressionStatement(node)) return this.#through(node.expression, live);
    if (ts.isVariableStatement(node)) return this.#through(node.declarationList, live);
    if (ts.isLabeledStatement(node)) return this.#before(node.statement, live);
    if (ts.isSwitchStatement(node)) return this.#beforeSwitch(node, live);
    if (ts.isTryStatement(node)) return this.#beforeTry(node, live);
    if (isLoop(node)) return this.#beforeLoop(node, live);
    if (!ts.isIfStatement(node)) return union(live, this.#reads(node));
    const sides = [node.thenStatement, node.elseStatement].map((side) => this.#before(side, live));
    return this.#through(node.expression, union(...sides));
  }

  #landing(node: TS.Statement): Live | undefined {
    if (ts.isReturnStatement(node) || ts.isThrowStatement(node)) return new Set();
    if (!ts.isBreakOrContinueStatement(node)) return undefined;
    const target = targetOf(node);
    return this.after.get(
      ts.isBreakStatement(node) ? target : (target as TS.IterationStatement).statement,
    );
  }

  #beforeSwitch({ expression, caseBlock: { clauses } }: TS.SwitchStatement, after: Live): Live {
    const entries = clauses.some(ts.isDefaultClause) ? [] : [after];
    clauses.reduceRight((later, clause) => {
      const live = this.#beforeAll(clause.statements, later);
      entries.push(live, this.#reads(ts.isCaseClause(clause) ? clause.expression : undefined));
      return live;
    }, after);
    return this.#through(expression, union(...entries));
  }

  /** Control may go anywhere in here, so whatever is read anywhere near stays live throughout. */
  #beforeTry(node: TS.TryStatement, after: Live): Live {
    const outer = this.#always;
    const jumps = descendantsOf(node, isActivation).filter(ts.isBreakOrContinueStatement);
    const landings = jumps.flatMap((jump) => this.#landing(jump) ?? []);
    const live = (this.#always = union(after, this.#reads(node), ...landings));
    for (const block of [node.tryBlock, node.catchClause?.block, node.finallyBlock]) {
      this.#before(block, live);
    }
    this.#always = outer;
    return live;
  }

  /** The first pass finds what the body reads, and the second where that is live. */
  #beforeLoop(node: TS.IterationStatement, after: Live): Live {
    const beforeBody = (live: Live): Live => this.#before(node.statement, live);
    let turn: (head: Live) => Live;
    if (ts.isDoStatement(node)) {
      turn = (head) => beforeBody(this.#through(node.expression, union(head, after)));
    } else if (isForEach(node)) {
      const { initializer } = node;
      const pattern = ts.isVariableDeclarationList(initializer)
        ? initializer.declarations[0].name
        : initializer;
      const targets = targetsIn(pattern);
      const reads = this.#reads(initializer);
      turn = (head) => union(after, reads, this.#without(beforeBody(head), targets));
    } else {
      const { condition, incrementor } = node as TS.ForStatement;
      const test = ts.isWhileStatement(node) ? node.expression : condition;
      const ends = test !== undefined && test.kind !== ts.SyntaxKind.TrueKeyword;
      turn = (head) => {
        const live = beforeBody(this.#through(incrementor, head));
        return this.#through(test, ends ? union(live, after) : live);
      };
    }
    const head = turn(turn(new Set()));
    this.atHead.set(node, union(head, this.#always));
    if (isForEach(node)) return this.#through(node.expression, head);
    return this.#through(ts.isForStatement(node) ? node.initializer : undefined, head);
  }
}
