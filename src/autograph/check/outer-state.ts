/** What traced code does with JavaScript's state, which happens while tracing and not on each call. */
import type { ts as TS } from "ts-morph";
import { ts } from "../compiler.js";
import {
  activationOf,
  descendantsOf,
  isAccess,
  isAssignment,
  unwrapped,
  writesOf,
} from "../syntax.js";
import { Aliases, isConstant } from "./aliases.js";
import { type Finding, isTensor, isUsers, type Program } from "./program.js";
import { codeOf } from "./traced-code.js";

const MUTATORS =
  /^(push|pop|shift|unshift|splice|sort|reverse|fill|copyWithin|set|add|delete|clear)$/;
const IMPURE = /^(Math\.random|Date\.now|performance\.now|crypto\.(getRandomValues|randomUUID))$/;

export class OuterState {
  readonly #program: Program;
  readonly #code: ReadonlySet<TS.Node>;
  readonly #aliases: Aliases;
  readonly #writes = new Map<TS.SourceFile, TS.Node[]>();

  constructor(program: Program, traced: Iterable<TS.Node>) {
    this.#program = program;
    this.#code = new Set([...traced].flatMap(codeOf));
    this.#aliases = new Aliases(program, this.#code);
  }

  findings(): Finding[] {
    const nodes = [...this.#code].filter((node) => !this.#makesVariable(node));
    const changed = nodes
      .flatMap((node) => this.#changedBy(node))
      .filter((node) => this.#isOuter(node));
    const reported = new Set(changed.map((node) => this.#program.symbolOf(node)));
    const captured = nodes.filter(ts.isIdentifier).filter((name) => {
      const symbol = this.#program.symbolOf(name);
      return (
        !changed.includes(name) &&
        this.#isMutable(name) &&
        !(reported.has(symbol) && this.#isUpdate(name))
      );
    });
    return [
      ...changed.map((node) => ({
        node,
        message:
          `a traced function writes to ${node.getText()}, which is outer JavaScript state. That ` +
          "happens while tracing, not on each call. Return the value, or keep it in a Variable.",
      })),
      ...captured.map((node) => ({
        node,
        message:
          `a traced function captures the mutable variable ${node.text}. Each change costs a trace, ` +
          "or without conversion goes unseen. Pass it as a tensor, or keep it in a Variable.",
      })),
      ...nodes.flatMap((node) => this.#impurity(node)),
    ];
  }

  /** As in `count = count + 1`, where the write says it all. */
  #isUpdate(name: TS.Identifier): boolean {
    return ts.findAncestor(name, isAssignment)?.left.getText() === name.text;
  }

  /** Whether `node` is part of making a variable on the first call, which is how that is done. */
  #makesVariable(node: TS.Node): boolean {
    const isNew = (inner: TS.Node): boolean =>
      ts.isNewExpression(inner) && this.#program.typesOf(inner).every(isTensor);
    const assignment = ts.findAncestor(node, isAssignment);
    if (!assignment) return false;
    const isLazy =
      assignment.operatorToken.getText() === "??=" && ts.isNewExpression(assignment.right);
    return isLazy || descendantsOf(assignment.right).some(isNew);
  }

  /** The variables, properties and collections that `node` itself changes. */
  #changedBy(node: TS.Node): TS.Node[] {
    if (ts.isDeleteExpression(node)) return [node.expression];
    if (!ts.isCallExpression(node) || !ts.isPropertyAccessExpression(node.expression))
      return writesOf(node);
    const callee = node.expression;
    if (callee.getText() === "Object.assign") return node.arguments.slice(0, 1);
    const declaration = this.#program.declarationOf(callee);
    const isBuiltIn =
      declaration && /\/lib\.[\w.]+\.d\.ts$/.test(declaration.getSourceFile().fileName);
    return isBuiltIn && MUTATORS.test(callee.name.text) ? [callee.expression] : [];
  }

  /** Whether `given` is, or is reached from, something that outlives the trace. */
  #isOuter(given: TS.Node, isHolder = false, seen = new Set<TS.Node>()): boolean {
    const node = unwrapped(given as TS.Expression);
    if (isAccess(node)) return this.#isOuter(node.expression, true, seen);
    if (node.kind === ts.SyntaxKind.ThisKeyword) return !this.#isMadeInTrace(node);
    if (!ts.isIdentifier(node)) return false;
    const declaration = this.#program.declarationOf(node);
    if (!declaration || !this.#code.has(declaration)) return node.text !== "undefined";
    const isThrough = isHolder || isAccess(node.parent) || ts.isCallExpression(node.parent);
    if (!isThrough || seen.has(declaration)) return false;
    seen.add(declaration);
    return this.#aliases.sourcesOf(declaration).some((source) => this.#isOuter(source, true, seen));
  }

  #isMadeInTrace(self: TS.Node): boolean {
    const owner = ts.findAncestor(
      self,
      (node) =>
        ts.isClassLike(node) || (ts.isMethodDeclaration(node) && !ts.isClassLike(node.parent)),
    );
    if (!owner) return false;
    if (this.#code.has(owner.parent)) return true;
    return [...this.#code].some(
      (node) => ts.isNewExpression(node) && this.#program.declarationOf(node.expression) === owner,
    );
  }

  /** Whether `name` is an outer variable that is assigned to, other than to give it its first value. */
  #isMutable(name: TS.Identifier): boolean {
    const symbol = this.#program.symbolOf(name);
    const declaration = symbol?.valueDeclaration;
    const isVariable = symbol && symbol.flags & ts.SymbolFlags.Variable;
    if (!isVariable || !declaration || !isUsers(declaration) || this.#code.has(declaration))
      return false;
    const writes = this.#writesIn(declaration.getSourceFile()).filter(
      (target) => this.#program.symbolOf(target) === symbol && !this.#makesVariable(target),
    );
    const isLoop = (node: TS.Node): boolean => ts.isIterationStatement(node, false);
    const startsUnset = ts.isVariableDeclaration(declaration) && !declaration.initializer;
    const isFirst = (write: TS.Node): boolean =>
      activationOf(write) === activationOf(declaration) &&
      ts.findAncestor(write, isLoop) === ts.findAncestor(declaration, isLoop);
    // Each turn of `for (let i = 0; …; i++)` has an `i` of its own.
    const loop = declaration.parent.parent;
    const isStep = (write: TS.Node): boolean =>
      Boolean(
        loop &&
        ts.isForStatement(loop) &&
        declaration.parent.flags & ts.NodeFlags.Let &&
        write.end <= loop.statement.pos,
      );
    const changes = writes.filter((write) => !isStep(write));
    return changes.length > (startsUnset && changes.every(isFirst) ? 1 : 0);
  }

  #writesIn(file: TS.SourceFile): TS.Node[] {
    if (!this.#writes.has(file))
      this.#writes.set(file, descendantsOf(file).flatMap(writesOf).filter(ts.isIdentifier));
    return this.#writes.get(file)!;
  }

  #impureName(node: TS.Node): string | undefined {
    if (ts.isNewExpression(node)) {
      const isClock =
        !node.arguments?.length && this.#aliases.globalNameOf(node.expression) === "Date";
      return isClock ? "new Date" : undefined;
    }
    // Naming it anew does no harm, and the uses of that name are found.
    const { parent } = node;
    const isNaming = ts.isVariableDeclaration(parent) && isConstant(parent);
    const isMember = ts.isPropertyAccessExpression(parent) && parent.name === node;
    if (isNaming || isMember || (ts.isBindingElement(parent) && parent.initializer !== node))
      return undefined;
    const name = ts.isIdentifier(node) || isAccess(node) ? this.#aliases.globalNameOf(node) : "";
    return IMPURE.test(name ?? "") ? name : undefined;
  }

  #impurity(node: TS.Node): Finding[] {
    const name = this.#impureName(node);
    if (name === undefined) return [];
    const remedy = /random/i.test(name) ? "Use tf.randomUniform()" : "Pass the time as a tensor";
    return [
      {
        node,
        message: `${name}() in a traced function runs once, while tracing, and every call reuses that value. ${remedy}.`,
      },
    ];
  }
}
