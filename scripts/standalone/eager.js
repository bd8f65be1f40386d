/**
 * V8 skims a function as a module loads, and parses it again at its first call, which costs more
 * than most of these ever take to run. One that stands in parentheses it compiles at once.
 */
import { parseAst } from "rollup/parseAst";
import { walk } from "./syntax.js";

function isSelfContained(fn) {
  let usesReceiver = false;
  walk(fn, ({ type }) => (usesReceiver ||= type === "ThisExpression" || type === "Super"));
  return !fn.async && !fn.generator && !usesReceiver;
}

/** Node 20 takes the hint from the keyword alone. */
function parenthesized({ params, body, expression, start, end }, code) {
  const afterParameters = params.at(-1)?.end ?? start;
  const parameters = code.slice(params[0]?.start ?? start, afterParameters);
  if (!expression) return `(function(${parameters})${code.slice(body.start, end)})`;
  const result = code.slice(code.indexOf("=>", afterParameters) + 2, end);
  return `(function(${parameters}){return${/^[\w$]/.test(result) ? " " : ""}${result}})`;
}

/** The statement, with those outermost functions in parentheses that constants and records hold. */
export function compiledEagerly(code) {
  let [result, at, enclosedUntil] = ["", 0, 0];
  walk(parseAst(code), (node, parent) => {
    if (!/Function|Class/.test(node.type) || node.start < enclosedUntil) return;
    enclosedUntil = node.end;
    const isHeld = parent.init === node || (parent.value === node && parent.kind === "init");
    if (!isHeld || !/Function/.test(node.type) || !isSelfContained(node)) return;
    result += code.slice(at, node.start) + (parent.method ? ":" : "") + parenthesized(node, code);
    at = node.end;
  });
  return result + code.slice(at);
}
