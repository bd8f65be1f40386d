/** Finds the code that runs under a trace. */
import type { ts as TS } from "ts-morph";
import { ts } from "../compiler.js";
import { descendantsOf, isFunction, unwrapped } from "../syntax.js";
import { isUsers, type Program } from "./program.js";

function isTrace(callee: TS.Node, program: Program): boolean {
  return program.typesOf(callee).some((type) => type.symbol?.name === "TraceFunction");
}

/** The user's functions that `node` names, and for a class, what constructing it runs. */
function functionsNamed(node: TS.Node, program: Program): TS.Node[] {
  const declarations = program.symbolOf(node)?.declarations?.filter(isUsers) ?? [];
  return declarations.flatMap((declaration) => {
    if (isFunction(declaration)) return [declaration];
    if (ts.isClassLike(declaration)) {
      return ts.isNewExpression(node.parent)
        ? declaration.members.filter(ts.isConstructorDeclaration)
        : [];
    }
    const { initializer } = declaration as TS.VariableDeclaration;
    const isHolder = !ts.isParameter(declaration) && initializer !== undefined;
    return isHolder ? functionsIn(initializer, program, new Set([declaration])) : [];
  });
}

/** The functions that an expression is, or is made from, as in `grad(loss)` and `step.bind(this)`. */
function functionsIn(given: TS.Expression, program: Program, seen = new Set<TS.Node>()): TS.Node[] {
  const node = unwrapped(given);
  if (isFunction(node)) return [node];
  if (program.typesOf(node).every((type) => type.getCallSignatures().length === 0)) return [];
  if (ts.isCallExpression(node)) {
    const callee = node.expression;
    const isBind = ts.isPropertyAccessExpression(callee) && callee.name.text === "bind";
    const parts = isBind ? [callee.expression] : node.arguments;
    return parts.flatMap((part) => functionsIn(part, program, seen));
  }
  const declaration = program.declarationOf(node);
  if (!declaration || !isUsers(declaration) || seen.has(declaration)) return [];
  const { initializer } = declaration as TS.VariableDeclaration;
  if (isFunction(declaration) || !initializer) return functionsNamed(node, program);
  return functionsIn(initializer, program, seen.add(declaration));
}

function rootsAt(node: TS.Node, program: Program): TS.Node[] {
  if (ts.isDecorator(node)) {
    const { expression, parent } = node;
    if (!isTrace(ts.isCallExpression(expression) ? expression.expression : expression, program))
      return [];
    if (!ts.isPropertyDeclaration(parent)) return [parent];
    return parent.initializer ? functionsIn(parent.initializer, program) : [];
  }
  const traces =
    ts.isCallExpression(node) && node.arguments.length > 0 && isTrace(node.expression, program);
  return traces ? functionsIn(node.arguments[0], program) : [];
}

/** The nodes of a function that are code, without its decorators and its types. */
export function codeOf(fn: TS.Node): TS.Node[] {
  const isNoCode = (node: TS.Node): boolean =>
    ts.isDecorator(node) || (ts.isTypeNode(node) && !ts.isExpression(node));
  return descendantsOf(fn, isNoCode);
}

/** The functions that `files` trace, and those of the user's that these use. */
export function tracedFunctions(files: readonly TS.SourceFile[], program: Program): Set<TS.Node> {
  const found = new Set(
    files.flatMap((file) => descendantsOf(file).flatMap((node) => rootsAt(node, program))),
  );
  for (const fn of found) {
    for (const name of codeOf(fn).filter(ts.isMemberName)) {
      for (const helper of functionsNamed(name, program)) found.add(helper);
    }
  }
  return found;
}
