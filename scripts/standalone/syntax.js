/** Small questions about ESTree nodes. */
import { parseAst } from "rollup/parseAst";

export function walk(node, visit, parent) {
  const isNode = !Array.isArray(node);
  if (isNode && typeof node?.type !== "string") return;
  if (isNode) visit(node, parent);
  for (const key in node) {
    if (typeof node[key] === "object") walk(node[key], visit, isNode ? node : parent);
  }
}

/** Each top-level statement, with a `text` that any other may follow. */
export function statementsOf(code) {
  return parseAst(code).body.flatMap((node) => {
    const text = code.slice(node.start, node.end);
    const isClosed = text.endsWith(";") || /^(Function|Class)Declaration$/.test(node.type);
    return node.type === "EmptyStatement" ? [] : { ...node, text: isClosed ? text : `${text};` };
  });
}

/** Whether the node is the name of a variable, and not just of a property. */
export function isVariable(node, parent) {
  if (node.type !== "Identifier") return false;
  const isKey = [parent?.property, parent?.key, parent?.imported].includes(node);
  return !isKey || parent.computed || parent.value === node || parent.local === node;
}

export function declaredBy({ type, id, declarations, specifiers }) {
  if (id) return [id.name];
  const patterns = type === "ImportDeclaration" ? specifiers : declarations?.map((x) => x.id);
  const names = [];
  walk(patterns, (node, parent) => isVariable(node, parent) && names.push(node.name));
  return names;
}

/** Replaces each of the nodes, which may nest, by `text`. */
export function replaceNodes(code, nodes, text) {
  let [result, at] = ["", 0];
  for (const { start, end } of nodes.toSorted((a, b) => a.start - b.start)) {
    if (start >= at) [result, at] = [result + code.slice(at, start) + text, end];
  }
  return result + code.slice(at);
}
