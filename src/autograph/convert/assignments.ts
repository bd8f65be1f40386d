/** Assignments, and the patterns of assignments and declarations. */
import type { ts as TS } from "ts-morph";
import { ts } from "../compiler.js";
import {
  isAccess,
  type PatternPart,
  patternOf,
  type Step,
  suspends,
  unwrapped,
} from "../syntax.js";
import { isSuper, keyOf } from "./chains.js";
import { expression, LOGICAL_OPERATORS, thunk } from "./expressions.js";
import type { Frame } from "./frame.js";

function placeOf(target: TS.Expression, frame: Frame): string {
  const { text } = frame;
  const node = unwrapped(target);
  if (!isAccess(node)) return frame.placeOf(node as TS.Identifier);
  if (!isSuper(node.expression)) {
    return text.operation("property", node, expression(node.expression, frame), keyOf(node, frame));
  }
  const accessors = "() => super[key], (value) => super[key] = value";
  return `((key) => ${text.runtime}.outer({}, "super", ${accessors}))(${keyOf(node, frame)})`;
}

function isValueUsed(node: TS.Node): boolean {
  const { parent } = node;
  if (ts.isParenthesizedExpression(parent)) return isValueUsed(parent);
  if (ts.isBinaryExpression(parent) && parent.operatorToken.kind === ts.SyntaxKind.CommaToken) {
    return parent.right === node && isValueUsed(parent);
  }
  const isUpdate = ts.isForStatement(parent) && parent.incrementor === node;
  return !isUpdate && !ts.isExpressionStatement(parent) && !ts.isVoidExpression(parent);
}

function load(target: TS.Expression, isUsed: boolean, frame: Frame): string {
  return `${frame.text.runtime}.load(${placeOf(target, frame)}, ${isUsed})`;
}

export function step(node: Step, frame: Frame): string {
  const operator = node.operator === ts.SyntaxKind.PlusPlusToken ? '"+"' : '"-"';
  const loaded = load(node.operand, isValueUsed(node), frame);
  return frame.text.operation(
    "step",
    node,
    loaded,
    operator,
    `${ts.isPostfixUnaryExpression(node)}`,
  );
}

/** `count = count + 1` is `count += 1`. */
function asCompound({ left, operatorToken, right }: TS.BinaryExpression): [string, TS.Expression] {
  const operator = operatorToken.getText().slice(0, -1);
  const isSum = ts.isBinaryExpression(right) && /^[-+]$/.test(right.operatorToken.getText());
  const isOfItself = isSum && ts.isIdentifier(left) && right.left.getText() === left.text;
  return operator === "" && isOfItself
    ? [right.operatorToken.getText(), right.right]
    : [operator, right];
}

export function assignment(node: TS.BinaryExpression, frame: Frame): string {
  const { text } = frame;
  const [operator, right] = asCompound(node);
  const value = expression(right, frame);
  if (operator === "") return bind(node.left, value, frame, false);
  if (!LOGICAL_OPERATORS.includes(operator)) {
    return text.operation(
      "update",
      node,
      load(node.left, isValueUsed(node), frame),
      `"${operator}"`,
      value,
    );
  }
  if (!suspends(right)) {
    return text.operation(
      "updateLazily",
      node,
      load(node.left, true, frame),
      `"${operator}"`,
      thunk(value),
    );
  }
  const place = frame.temporary();
  const old = text.operation("decided", node, `(${place} = ${placeOf(node.left, frame)}).read()`);
  return `(${old} ${operator} ${text.operation("assign", node, place, value)})`;
}

/** An expression that gives `value` to a name, a property or a pattern. */
export function bind(target: TS.Node, value: string, frame: Frame, isDeclaration: boolean): string {
  const { text } = frame;
  const pattern = patternOf(target);
  if (!pattern && isDeclaration) return frame.initialise(target as TS.Identifier, value);
  if (!pattern)
    return text.operation("assign", target, placeOf(target as TS.Expression, frame), value);

  const source = frame.temporary();
  const steps = [`${source} = ${value}`];
  const read = (pattern.isArray ? itemReader : fieldReader)(
    target,
    pattern.parts,
    source,
    steps,
    frame,
  );
  pattern.parts.forEach((part, i) => {
    if (!part.target) return;
    steps.push(
      bind(part.target, withDefault(read(part, i), part.initializer, frame), frame, isDeclaration),
    );
  });
  return `(${[...steps, source].join(", ")})`;
}

/** Makes the code for the value of each part of a pattern, and adds to `steps` what must come first. */
type Reader = (
  pattern: TS.Node,
  parts: readonly PatternPart[],
  source: string,
  steps: string[],
  frame: Frame,
) => (part: PatternPart, index: number) => string;

const itemReader: Reader = (pattern, parts, source, steps, frame) => {
  const [items, hasRest] = [frame.temporary(), parts.some(({ isRest }) => isRest)];
  const count = parts.length - Number(hasRest);
  steps.push(
    `${items} = ${frame.text.operation("take", pattern, source, `${count}`, `${hasRest}`)}`,
  );
  return (_, index) => `${items}[${index}]`;
};

const fieldReader: Reader = (pattern, _, source, steps, frame) => {
  const keys: string[] = [];
  return ({ key, isRest }) => {
    if (isRest || !key)
      return frame.text.operation("restOf", pattern, source, `[${keys.join(", ")}]`);
    if (ts.isComputedPropertyName(key)) {
      keys.push(frame.temporary());
      steps.push(`${keys.at(-1)} = ${expression(key.expression, frame)}`);
    } else {
      keys.push(JSON.stringify(key.text));
    }
    return frame.text.operation("get", key, source, keys.at(-1)!);
  };
};

export function withDefault(
  value: string,
  initializer: TS.Expression | undefined,
  frame: Frame,
): string {
  if (!initializer) return value;
  const { text } = frame;
  const initial = expression(initializer, frame);
  if (!suspends(initializer))
    return text.operation("orDefault", initializer, value, thunk(initial));
  const given = frame.temporary();
  return `((${given} = ${text.operation("decided", initializer, value)}) === undefined ? ${initial} : ${given})`;
}

/** The assignments that `let`, `const` or `var` come to, once their names are hoisted. */
export function declarations(list: TS.VariableDeclarationList, frame: Frame): string[] {
  const isLexical = list.flags & ts.NodeFlags.BlockScoped;
  return list.declarations
    .filter(({ initializer }) => isLexical || initializer)
    .map(({ name, initializer }) =>
      bind(name, initializer ? expression(initializer, frame) : "undefined", frame, true),
    );
}
