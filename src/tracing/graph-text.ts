/** The listing of a graph: a line for each node, and after it the graphs that its nodes hold. */
import { isDense } from "../abstract/dtype.js";
import { formatType } from "../abstract/tensor-type.js";
import { Tensor } from "../abstract/tensor.js";
import { oneLine, shortLocation, uniqueNames } from "../abstract/text.js";
import type { GraphAttribute, GraphNode, GraphValue, GraphView } from "./graph-view.js";

const MAX_SHOWN_ELEMENTS = 8;
const COMMENT_COLUMN = 64;
const MAX_HEADING = 100;

type NameOf = (graph: GraphView) => string;

function typeOf({ dtype, shape, contents }: GraphValue): string {
  return contents ? `${dtype}<${contents}>` : formatType({ dtype, shape });
}

export function formatValue(value: GraphValue): string {
  return oneLine(`${value.name}: ${typeOf(value)}`);
}

function formatAttribute(value: GraphAttribute, nameOf: NameOf): string {
  if (Array.isArray(value)) return `[${value.map((x) => formatAttribute(x, nameOf)).join(", ")}]`;
  if (value instanceof Tensor) {
    const isShort = !isDense(value.dtype) || value.size! <= MAX_SHOWN_ELEMENTS;
    const text = isShort ? value.formatValues() : "…";
    value.dispose();
    if (value.dtype === "string") return JSON.stringify(text);
    // Numbers are padded to form columns, which one line does not have.
    return text.replace(/\s+/g, " ").replaceAll("[ ", "[");
  }
  if (typeof value === "object" && value !== null) return `@${nameOf(value as GraphView)}`;
  return typeof value === "string" ? JSON.stringify(value) : String(value);
}

export function formatNode(node: GraphNode, nameOf: NameOf = ({ name }) => name): string {
  const { op, inputs, outputs, attributes, device, location } = node;
  const operands = [
    ...inputs.map(({ name }) => name),
    ...Object.entries(attributes).map(([key, x]) => `${key}=${formatAttribute(x, nameOf)}`),
  ];
  const target = outputs.length > 0 ? `${outputs.map(formatValue).join(", ")} = ` : "";
  const code = `${target}${op}(${operands.join(", ")})${device ? ` on ${device}` : ""}`;
  return oneLine(location ? `${code.padEnd(COMMENT_COLUMN)} // ${shortLocation(location)}` : code);
}

/** A model's weights are parameters too, so there may be hundreds. */
function formatHeading(name: string, parameters: readonly string[]): string {
  const line = `graph ${name}(${parameters.join(", ")}) {`;
  if (line.length <= MAX_HEADING) return line;
  return [`graph ${name}(`, ...parameters.map((x) => `    ${x},`), ") {"].join("\n");
}

export function formatGraph(root: GraphView): string {
  const unique = uniqueNames();
  const names = new Map([[root, unique(root.name)]]);
  const nameOf: NameOf = (graph) =>
    names.get(graph) ?? names.set(graph, unique(graph.name)).get(graph)!;
  const listings: string[] = [];
  // Naming a graph adds it to the map, and so to this loop.
  for (const [{ parameters, nodes, results }, name] of names) {
    const lines = [
      formatHeading(oneLine(name), parameters.map(formatValue)),
      ...nodes.map((node) => `  ${formatNode(node, nameOf)}`),
      `  return ${oneLine(results.map((result) => result.name).join(", "))}`.trimEnd(),
      "}",
    ];
    listings.push(lines.join("\n"));
  }
  return listings.join("\n\n");
}
