/** Member accesses and calls, with the `?.` among them. */
import type { ts as TS } from "ts-morph";
import { ts } from "../compiler.js";
import { type Access, isAccess, suspends, unwrapped } from "../syntax.js";
import { expression } from "./expressions.js";
import type { Frame } from "./frame.js";

/** What is done with the last member of a chain, by the name of the runtime's operation. */
type Use = "get" | "method" | "remove";

/** Makes the code for the rest of a chain, which a `?.` before it may skip. */
type Rest = (value: string) => string;

function privateKey(name: TS.PrivateIdentifier, { text }: Frame): string {
  const memberOf = (node: TS.Node): TS.ClassElement | undefined =>
    ts.isClassLike(node)
      ? node.members.find((member) => member.name?.getText() === name.text)
      : undefined;
  const member = memberOf(ts.findAncestor(name, (node) => memberOf(node) !== undefined) ?? name);
  const isField = member !== undefined && ts.isPropertyDeclaration(member);
  const accessors = `(o) => o.${name.text}, (o, value) => o.${name.text} = value`;
  return `${text.runtime}.privateKey("${name.text}", ${text.siteOf(member ?? name)}, ${isField}, ${accessors})`;
}

export function keyOf(node: Access, frame: Frame): string {
  if (ts.isElementAccessExpression(node)) return expression(node.argumentExpression, frame);
  return ts.isPrivateIdentifier(node.name)
    ? privateKey(node.name, frame)
    : JSON.stringify(node.name.text);
}

export function isSuper(node: TS.Node): boolean {
  return node.kind === ts.SyntaxKind.SuperKeyword;
}

/** Where JavaScript's own stack traces put a call or an access. */
function focusOf(node: TS.Node): TS.Node {
  return ts.isPropertyAccessExpression(node) ? node.name : node;
}

function argumentsOf(node: TS.CallExpression | TS.NewExpression, frame: Frame): string {
  return `[${node.arguments?.map((arg) => expression(arg, frame)).join(", ") ?? ""}]`;
}

export function chain(
  node: TS.Expression,
  use: Use,
  frame: Frame,
  rest: Rest = (value) => value,
): string {
  const { text } = frame;
  const inner = unwrapped(node);
  if (use === "method" && inner !== node && isAccess(inner)) return rest(chain(inner, use, frame));
  if (!isAccess(node) && !ts.isCallExpression(node)) return rest(expression(node, frame));
  const base = node.expression;
  if (isAccess(node)) {
    if (isSuper(base)) {
      const member = `super[${text.operation("key", node, keyOf(node, frame))}]`;
      return rest(use === "method" ? `${text.runtime}.bound(this, ${member})` : member);
    }
    const access: Rest = (object) =>
      rest(text.operation(use, focusOf(node), object, keyOf(node, frame)));
    return link(node, "get", frame, access);
  }
  if (base.kind === ts.SyntaxKind.ImportKeyword)
    return rest(`import(${argumentsOf(node, frame).slice(1, -1)})`);
  if (isSuper(base)) {
    const invoke = "(args) => super(...args)";
    return rest(
      text.operation("constructSuper", node, "new.target", argumentsOf(node, frame), invoke),
    );
  }
  return link(node, "method", frame, (callee) =>
    rest(text.operation("call", focusOf(base), callee, argumentsOf(node, frame))),
  );
}

/** What comes before the last link of `node`, and then `rest`. */
function link(node: Access | TS.CallExpression, use: Use, frame: Frame, rest: Rest): string {
  const { text } = frame;
  const optionally: Rest = (value) => {
    const whole = ts.findAncestor(node, ({ parent }) => !ts.isOptionalChain(parent))!;
    if (!suspends(whole)) {
      const name = text.newName();
      return text.operation("optional", node, value, `(${name}) => ${rest(name)}`);
    }
    const name = frame.temporary();
    const isThere = text.operation("optional", node, `${name} = ${value}`, "() => true");
    return `(${text.operation("decided", node, isThere)} && ${rest(name)})`;
  };
  return chain(node.expression, use, frame, node.questionDotToken ? optionally : rest);
}

export function construction(node: TS.NewExpression, frame: Frame): string {
  const callee = expression(node.expression, frame);
  return frame.text.operation("construct", node, callee, argumentsOf(node, frame));
}

export function taggedTemplate(
  { tag, template }: TS.TaggedTemplateExpression,
  frame: Frame,
): string {
  const { text } = frame;
  const span = (node: TS.Node): string =>
    ts.isTemplateSpan(node)
      ? expression(node.expression, frame) + node.literal.getText()
      : node.getText();
  const args = `((...parts) => parts)${text.copy(template, span)}`;
  return text.operation("call", tag, chain(tag, "method", frame), args);
}
