/**
 * A function keeps its own code for eager calls, and gains a converted copy for calls under a trace.
 * The functions that the copy makes are converted only, which is right eagerly too, if slower.
 */
import type { ts as TS } from "ts-morph";
import { ts } from "../compiler.js";
import { descendantsOf, type FunctionNode, isAsync, isFunction, targetsIn } from "../syntax.js";
import { bind, withDefault } from "./assignments.js";
import { expression, memberName } from "./expressions.js";
import { Frame } from "./frame.js";
import type { ModuleText } from "./module-text.js";
import { nativeStatement } from "./native-statements.js";
import { StagedStatements } from "./staged-statements.js";

/** `node` as it was written, but for the converted copy in each of its functions. */
export function withCopies(node: TS.Node, text: ModuleText): string {
  const visit = (child: TS.Node): string => withCopies(child, text);
  if (isFunction(node) && usesEval(node)) return text.markOf(node) + node.getText();
  if (isFunction(node) && !isAsync(node)) return withCopy(node, text);
  const { parent } = node;
  const isInitializer = parent && ts.isPropertyDeclaration(parent) && parent.initializer === node;
  if (!isInitializer || isInert(node)) return text.copy(node, visit);
  const converted = initializer(node as TS.Expression, new Frame(text, parent, nested));
  return `${text.runtime}.isStaging() ? ${converted} : ${text.copy(node, visit)}`;
}

/** It could reach variables by names that conversion changes. */
function usesEval(node: TS.Node): boolean {
  return descendantsOf(node).some(
    (one) => ts.isCallExpression(one) && one.expression.getText() === "eval",
  );
}

function isInert(node: TS.Node): boolean {
  return (
    isFunction(node) ||
    ts.isClassExpression(node) ||
    ts.isLiteralExpression(node) ||
    (ts.isToken(node) && !ts.isIdentifier(node))
  );
}

/** A list of plain parameters with the `length` of the function's own, and the arguments in it. */
function standIns(
  { parameters }: FunctionNode,
  text: ModuleText,
): { list: string; args: string[] } {
  const args = parameters.map(
    ({ dotDotDotToken }) => (dotDotDotToken ? "..." : "") + text.newName(),
  );
  const list = args.map((name, i) => (parameters[i].initializer ? `${name} = undefined` : name));
  return { list: list.join(", "), args };
}

/** The text before the body, with these parameters. */
function head(
  node: FunctionNode,
  list: string,
  visit: (name: TS.Node) => string,
  text: ModuleText,
): string {
  if (ts.isArrowFunction(node))
    return `${text.markOf(node)}${isAsync(node) ? "async " : ""}(${list}) =>`;
  return `${text.copy(node, visit, node.parameters.pos)}${list})`;
}

function withCopy(node: FunctionNode, text: ModuleText): string {
  const visit = (child: TS.Node): string => withCopies(child, text);
  const frame = new Frame(text, node, nested);
  const own = { list: node.parameters.map(visit).join(", "), body: visit(node.body) };
  const isSimple = node.parameters.every(
    ({ name, initializer }) => ts.isIdentifier(name) && !initializer,
  );
  const gate = `if (${text.runtime}.isStaging())`;
  if (isSimple || node.asteriskToken) {
    const names = node.parameters.flatMap(({ name }) => targetsIn(name));
    const converted = convertedBody(
      node,
      names.map((name) => name.getText()),
      frame,
      names,
    );
    const rest = ts.isBlock(node.body) ? own.body.replace("{", "") : `return (${own.body}); }`;
    return `${head(node, own.list, visit, text)} { ${gate} ${converted}\n${rest}`;
  }
  // Defaults and patterns are code too, so each copy has its own.
  const { list, args } = standIns(node, text);
  const eager = `${text.markOf(node)}((${own.list}) => ${own.body})(${args.join(", ")})`;
  return `${head(node, list, visit, text)} { ${gate} ${convertedBody(node, args, frame)}\nreturn ${eager}; }`;
}

/** A function or a class in converted code. A declaration becomes an expression. */
function nested(node: TS.Node, outer: Frame): string {
  const { text } = outer;
  if (!isFunction(node)) {
    const [first] = (node as TS.ClassLikeDeclaration).members;
    const start = `static { ${text.runtime}.fresh(this); }\n`;
    return text.copy(node, (child) => (child === first ? start : "") + classPart(child, outer));
  }
  const { list, args } = standIns(node, text);
  const nameOf = (name: TS.Node): string =>
    ts.isFunctionDeclaration(node) && name === node.name ? "" : memberName(name, outer);
  return `${head(node, list, nameOf, text)} ${convertedBody(node, args, outer.inner())}`;
}

function classPart(node: TS.Node, frame: Frame): string {
  const { text } = frame;
  if (isFunction(node)) return nested(node, frame);
  if (ts.isHeritageClause(node)) return `extends (${expression(node.types[0].expression, frame)})`;
  if (ts.isClassStaticBlockDeclaration(node)) {
    const inner = frame.inner();
    const body = new StagedStatements(inner, node.body).bodyOf(node.body);
    return `static { ${inner.temporaries}(() => ${body})(); }`;
  }
  if (!ts.isPropertyDeclaration(node)) return node.getText();
  return text.copy(node, (child) =>
    child === node.initializer
      ? initializer(node.initializer, frame.inner())
      : memberName(child, frame),
  );
}

function initializer(node: TS.Expression, frame: Frame): string {
  const value = expression(node, frame);
  return isInert(node) ? value : `(() => { ${frame.temporaries}return (${value}); })()`;
}

/** Notes that `this` was just made, where the function may be what made it. */
function birth(node: FunctionNode, { runtime }: ModuleText): string {
  const isPlain = ts.isFunctionDeclaration(node) || ts.isFunctionExpression(node);
  const isBase = ts.isConstructorDeclaration(node) && !node.parent.heritageClauses;
  const mayMake = isBase || (isPlain && /\bthis\b/.test(node.getText()));
  return mayMake ? `if (new.target) ${runtime}.fresh(this);\n` : "";
}

/**
 * A block that runs the function on `args`. They are for its parameters, or else for `names`, which
 * JavaScript has already taken from those.
 */
function convertedBody(
  node: FunctionNode,
  args: string[],
  frame: Frame,
  names?: TS.Node[],
): string {
  const { text } = frame;
  const targets = names?.map((name) => ({ name, initializer: undefined })) ?? node.parameters;
  const given = targets.map(() => text.newName());
  const bindings = targets.map(({ name, initializer }, i) => {
    return `${bind(name, withDefault(given[i], initializer, frame), frame, true)};\n`;
  });
  const values = args.map((arg) => arg.replace("...", ""));
  if (node.parameters.at(-1)?.dotDotDotToken && ts.isIdentifier(node.parameters.at(-1)!.name)) {
    values.push(`${text.runtime}.fresh(${values.pop()})`);
  }
  const run = (list: string, code: string): string =>
    text.operation("runConverted", node, list, `(${given.join(", ")}) => {\n${code}}`);

  const { body } = node;
  const result = (): string => expression(body, frame);
  if (node.asteriskToken || isAsync(node)) {
    const rest = ts.isBlock(body) ? nativeStatement(body, frame) : `return (${result()});`;
    const list = text.newName();
    const start = `${frame.temporaries}${frame.hoisted(node)}${run(list, bindings.join(""))};`;
    return `{ const ${list} = [${values.join(", ")}];\n{ ${start}\n${rest}\nreturn; } }`;
  }
  const rest = ts.isBlock(body)
    ? new StagedStatements(frame, body).bodyOf(body)
    : `return ${text.operation("returned", body, result())};\n`;
  const start = frame.temporaries + birth(node, text) + frame.hoisted(node) + bindings.join("");
  return `{ return ${run(`[${values.join(", ")}]`, start + rest)}; }`;
}
