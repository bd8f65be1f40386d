/** A graph as SVG: a box for each kernel, with a line for each op in it. */
import dagre from "@dagrejs/dagre";
import { sizeOf } from "../../abstract/shape.js";
import { formatType } from "../../abstract/tensor-type.js";
import { counted } from "../../abstract/text.js";
import { constantOf, type Edge, graphsOf, type Node } from "../../tracing/graph.js";
import type { Fusion } from "./fused-groups.js";
import { type Markup, markup } from "./html.js";

/** The layout's time grows faster than the graph. */
const MAX_BOXES = 800;
const MAX_LINES = 12;
const MAX_LINE_LENGTH = 44;
const [CHARACTER_WIDTH, LINE_HEIGHT, PADDING] = [7.3, 16, 8];

interface Line {
  readonly text: string;
  /** Shown when the pointer rests on it. */
  readonly detail: string;
}

interface Box {
  readonly kind: "end" | "op" | "fused" | "control";
  readonly lines: readonly Line[];
  /** The type of what it gives. */
  readonly caption: string;
  readonly reads: readonly Edge[];
  readonly gives: readonly Edge[];
}

/** The names of the parameters that a caller passes, and of the results. */
export interface Ends {
  readonly inputKeys: readonly string[];
  readonly outputKeys: readonly string[];
}

function boxesOf(
  { graph, types, kernels, folded }: Fusion,
  { inputKeys, outputKeys }: Ends,
): Box[] {
  const typeOf = (edge: Edge | undefined): string => (edge ? formatType(types.get(edge)!) : "");
  /** Weights and sizes would crowd the picture, so they are noted beside their readers. */
  const weights = new Set<Edge>();
  const groups = new Map<object, Node[]>();
  for (const node of graph.nodes) {
    const isWeight = constantOf(node) || node.op.name === "ReadVariableOp";
    if (isWeight) weights.add(node.outputs[0]);
    if (isWeight || folded.has(node)) continue;
    const key = kernels.get(node) ?? node;
    (groups.get(key) ?? groups.set(key, []).get(key)!).push(node);
  }

  const lineOf = ({ op, inputs, outputs, position }: Node): Line => {
    const large = inputs.filter(
      (x) => weights.has(x) && x.type.dtype.includes("float") && sizeOf(x.type.shape) !== 1,
    );
    const sizes = large.map(({ type }) => ` ‹${type.shape?.join("×")}›`).join("");
    const flow = `${op.name}(${inputs.map(typeOf).join(", ")}) → ${outputs.map(typeOf).join(", ")}`;
    return { text: op.name + sizes, detail: position ? `${flow}\n${position}` : flow };
  };
  const end = (text: string, edge: Edge, isInput: boolean): Box => ({
    kind: "end",
    lines: [{ text, detail: text }],
    caption: typeOf(edge),
    reads: isInput ? [] : [edge],
    gives: isInput ? [edge] : [],
  });
  return [
    ...inputKeys.map((key, i) => end(key, graph.parameters[i], true)),
    ...Array.from(groups.values(), (nodes): Box => ({
      kind: nodes.length > 1 ? "fused" : graphsOf(nodes[0]).length > 0 ? "control" : "op",
      lines: nodes.map(lineOf),
      caption: typeOf(nodes.at(-1)!.outputs[0]),
      reads: nodes.flatMap(({ inputs }) => inputs),
      gives: nodes.flatMap(({ outputs }) => outputs),
    })),
    ...outputKeys.map((key, i) => end(key, graph.results[i], false)),
  ];
}

function shownLines({ lines, caption }: Box): Line[] {
  const rest = lines.slice(MAX_LINES - 1);
  const more = { text: `and ${rest.length} more`, detail: rest.map(({ text }) => text).join("\n") };
  const kept = lines.length > MAX_LINES ? [...lines.slice(0, MAX_LINES - 1), more] : lines;
  return [...kept, { text: caption, detail: caption }].map(({ text, detail }) => ({
    text: text.length > MAX_LINE_LENGTH ? `${text.slice(0, MAX_LINE_LENGTH - 1)}…` : text,
    detail,
  }));
}

interface Point {
  x: number;
  y: number;
}

function drawBox(
  box: Box,
  { x, y, width, height }: Point & { width: number; height: number },
): Markup {
  const lines = shownLines(box).map(
    ({ text, detail }, i) =>
      markup`<text x="${PADDING}" y="${PADDING / 2 + (i + 0.75) * LINE_HEIGHT}">${text}<title>${detail}</title></text>`,
  );
  const corner = `${Math.round(x - width / 2)} ${Math.round(y - height / 2)}`;
  return markup`<g class="${box.kind}" transform="translate(${corner})"><rect width="${width}" height="${height}" rx="5"/>${lines}</g>\n`;
}

/** A curve that rounds each corner of the line through the points. */
function drawArrow(points: readonly Point[]): Markup {
  const at = ({ x, y }: Point): string => `${Math.round(x)} ${Math.round(y)}`;
  const curves = points.slice(1, -1).map((point, i) => {
    const next = points[i + 2];
    return `Q${at(point)} ${at({ x: (point.x + next.x) / 2, y: (point.y + next.y) / 2 })}`;
  });
  return markup`<path d="M${at(points[0])}${curves}L${at(points.at(-1)!)}"/>\n`;
}

export function draw(fusion: Fusion, ends: Ends): Markup {
  const all = boxesOf(fusion, ends);
  const boxes = all.slice(0, MAX_BOXES);
  if (boxes.length === 0) return markup`<p>It computes nothing.</p>`;
  const layout = new dagre.graphlib.Graph();
  layout.setGraph({ nodesep: 24, ranksep: 26, marginx: 4, marginy: 4, ranker: "tight-tree" });
  const owners = new Map(boxes.flatMap(({ gives }, i) => gives.map((edge) => [edge, i] as const)));
  boxes.forEach((box, i) => {
    const lines = shownLines(box);
    const width =
      Math.ceil(CHARACTER_WIDTH * Math.max(...lines.map(({ text }) => text.length))) + 2 * PADDING;
    layout.setNode(`box${i}`, { width, height: lines.length * LINE_HEIGHT + PADDING });
  });
  boxes.forEach(({ reads }, i) => {
    const sources = reads.flatMap((edge) => owners.get(edge) ?? []).filter((from) => from !== i);
    for (const from of sources) layout.setEdge(`box${from}`, `box${i}`, {});
  });
  dagre.layout(layout);

  const { width = 0, height = 0 } = layout.graph();
  const arrows = layout
    .edges()
    .map((edge: { v: string; w: string }) => drawArrow(layout.edge(edge).points));
  const fused = all.filter(({ kind }) => kind === "fused");
  const fusedOps = fused.reduce((sum, { lines }) => sum + lines.length, 0);
  const cut =
    all.length > boxes.length
      ? ` The first ${MAX_BOXES} of ${all.length} boxes are drawn: choose a part with --inputs and --outputs.`
      : "";
  return markup`<p>${counted(fusedOps, "op")} in ${counted(fused.length, "fused group")}.${cut}</p>
<div class="picture"><svg role="img" aria-label="The graph" width="${Math.ceil(width)}" viewBox="0 0 ${Math.ceil(width)} ${Math.ceil(height)}">
${arrows}${boxes.map((box, i) => drawBox(box, layout.node(`box${i}`)))}</svg></div>`;
}
