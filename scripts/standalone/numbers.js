/** Most named numbers are used once or twice, and so are longer than the number. */
import { parseAst } from "rollup/parseAst";
import { isVariable, walk } from "./syntax.js";

/** No local of `code` may have the name of a top-level constant. */
export function withNumbersInlined(code) {
  const tree = parseAst(code);
  const constants = tree.body.flatMap((x) => (x.kind === "const" ? x.declarations : []));
  const numbers = new Map(
    constants.flatMap(({ id, init }) =>
      typeof init.value === "number" && id.name.length > 2 ? [[id.name, init.raw]] : [],
    ),
  );
  let [result, at] = ["", 0];
  walk(tree, (node, parent) => {
    const isRead = isVariable(node, parent) && parent.id !== node && !parent.shorthand;
    if (!isRead || !numbers.has(node.name) || node.start < at) return;
    result += `${code.slice(at, node.start)}(${numbers.get(node.name)})`;
    at = node.end;
  });
  return result + code.slice(at);
}
