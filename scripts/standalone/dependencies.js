/** What each top-level statement of the library defines, and what it needs. */
import { rmSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { inPackage } from "./bundle.js";
import { splitMethods } from "./methods.js";
import { declaredBy, isVariable, walk } from "./syntax.js";

/** The `ops`, and their `definers` by name. Only running the statements tells: names may be computed. */
export async function findOps(statements) {
  const marker = `export const definers = {};
    function markOps(i) { try { for (const { name } of allOps()) definers[name] ??= i; } catch {} }`;
  const file = inPackage("dist/standalone/marked.js");
  const marked = statements.map(({ text }, i) => `${text}markOps(${i});`).join("");
  writeFileSync(file, `${marker}${marked}const foundOps = allOps(); export { foundOps as ops };`);
  try {
    return await import(pathToFileURL(file));
  } finally {
    rmSync(file);
  }
}

/** Where the name of an op stands to recognise it, rather than to run it. */
const RECOGNISERS = ["BinaryExpression", "SwitchCase", "ArrayExpression"];

/**
 * For each statement, the `needs` and the `names` that `src/standalone/link.ts` describes, and the
 * same for each of its `methods`.
 */
export function findDependencies(statements, definers) {
  const declarers = new Map(statements.flatMap((x, i) => declaredBy(x).map((name) => [name, i])));
  function scan(code) {
    const [mentioned, others, names] = [new Set(), new Set(), new Set()];
    walk(code, (node, parent) => {
      const { name, value } = node;
      if (declarers.has(name) && isVariable(node, parent)) mentioned.add(declarers.get(name));
      if (node.type !== "Literal" || typeof value !== "string") return;
      if (parent.key?.name === "name" && /^[a-z]+$/.test(value)) names.add(value);
      const isRun = Object.hasOwn(definers, value) && !RECOGNISERS.includes(parent.type);
      if (isRun) others.add(definers[value]);
    });
    return { mentioned, others, names };
  }
  const parts = statements.map(splitMethods);
  const found = parts.map(({ rest }) => scan(rest));

  // A statement that defines nothing completes the last thing that it mentions, such as a table.
  const defining = new Set([...declarers.values(), ...Object.values(definers)]);
  found.forEach(({ mentioned }, i) => {
    if (!defining.has(i)) found[Math.max(...[...mentioned].filter((x) => x < i))]?.others.add(i);
  });
  const listed = ({ mentioned, others, names }) => ({
    needs: [...new Set([...mentioned, ...others])],
    names: [...names],
  });
  return found.map((own, i) => ({
    ...listed(own),
    methods: parts[i].methods.map(scan).map(listed),
  }));
}
