/** Takes methods out of their classes, so that a module holds only those that something names. */
import { walk } from "./syntax.js";

/** The language calls these without naming them. */
const IMPLICIT = ["constructor", "toString", "valueOf", "toJSON", "then", "next", "return"];

const nameOf = ({ type, name }) => (type === "PrivateIdentifier" ? `#${name}` : name);

/** The methods that a module may lack, and the `rest` of the statement. */
export function splitMethods(statement) {
  if (statement.type !== "ClassDeclaration") return { rest: statement, methods: [] };
  const members = statement.body.body;
  const methods = members.filter(
    ({ type, computed, key }) =>
      type === "MethodDefinition" && !computed && !IMPLICIT.includes(nameOf(key)),
  );
  const body = { ...statement.body, body: members.filter((x) => !methods.includes(x)) };
  return { rest: { ...statement, body }, methods };
}

export const nameOfMethod = ({ key }) => nameOf(key);

/** Those of `names` that the code may look up: as a member, in a pattern, or by a string. */
export function methodsUsedBy(code, names) {
  const used = new Set();
  walk(code, (node, parent) => {
    const key = parent?.type === "ObjectPattern" ? node.key : node.property;
    if (key && !node.computed) used.add(nameOf(key));
    if (typeof node.value === "string") used.add(node.value).add(node.value.toLowerCase());
  });
  return [...used].filter((name) => names.has(name));
}
