/** api-report.txt: all that a program may rely on, a line a fact, so that a diff shows each break. */
import { Command } from "commander";
import { declareCommands } from "../../dist/cli/commands.js";
import { paragraphs } from "./markdown.js";
import { manifest, surface } from "./surface.js";

const indented = (lines) => lines.sort().map((line) => `  ${line}`);

function signatureText({ generics, parameters, result }) {
  const list = parameters.map(
    ({ name, isRest, isOptional, type }) =>
      `${isRest ? "..." : ""}${name}${isOptional ? "?" : ""}: ${type}`,
  );
  return `${generics}(${list.join(", ")}): ${result}`;
}

function memberLines({ name, isOptional, isReadonly, type, signatures }) {
  const label = `${name}${isOptional ? "?" : ""}`;
  if (signatures.length > 0) return signatures.map((each) => label + signatureText(each));
  return [`${label}: ${type}${isReadonly ? " (readonly)" : ""}`];
}

function itemLines({ kind, name, generics, base, definition, signatures, statics, members }) {
  const body = [
    ...statics.flatMap(memberLines).map((line) => `static ${line}`),
    ...members.flatMap(memberLines),
  ];
  if (kind === "function") {
    return [
      ...signatures.map((each) => `function ${name}${signatureText(each)}`),
      ...indented(body),
    ];
  }
  if (kind === "type") return [`type ${name}${generics} = ${definition}`, ...indented(body)];
  const calls = signatures.map((each) => (kind === "class" ? "new " : "") + signatureText(each));
  return [
    `${kind} ${name}${generics}${base ? ` extends ${base}` : ""}`,
    ...indented([...calls, ...body]),
  ];
}

function commandLines(command) {
  const options = command.options.map(({ flags, argChoices }) =>
    argChoices ? `${flags}: ${argChoices.join(" | ")}` : flags,
  );
  return [`tracefn ${command.name()} ${command.usage()}`, ...indented(options)];
}

const section = (title, lines) => `## ${title}\n\n${lines.join("\n")}`;
const itemsOf = (entry) => surface.filter((item) => item.entry === entry).flatMap(itemLines);
const entries = [...new Set(surface.map(({ entry }) => entry).filter(Boolean))].sort();
const program = new Command();
declareCommands(program);

export const apiReport = `${paragraphs(
  "# The public API. `npm run docs` writes it. A line that goes or narrows breaks some program.",
  section("Entries", Object.keys(manifest.exports)),
  entries.map((entry) => section(`Exported by "${entry}"`, itemsOf(entry))),
  section("Types that those mention", itemsOf(undefined)),
  section("The command", program.commands.flatMap(commandLines)),
)}\n`;
