/** A page about a model that needs no script and no other file. */
import type { Shape } from "../../abstract/shape.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import type { Model, Signature } from "../../formats/model.js";
import { type Graph, graphsOf } from "../../tracing/graph.js";
import {
  headlineOf,
  otherSections,
  type Section,
  signatureSection,
  type Summary,
} from "../summary.js";
import { draw, type Ends } from "./drawing.js";
import { fusionOf } from "./fused-groups.js";
import { Markup, markup } from "./html.js";

/** Fusion depends on sizes, so those that a model leaves open are assumed. */
const ASSUMED = { batch: 1, other: 128 };
const MAX_GRAPHS = 24;

const STYLE = new Markup(`
:root { color-scheme: light dark; --ink: #1c2330; --faint: #5c6675; --paper: #fff; --line: #98a2b3;
  --op: #f2f4f7; --fused: #d8f0df; --end: #dbe8fd; --control: #fdebc8; --problem: #b42318; }
@media (prefers-color-scheme: dark) { :root { --ink: #e6e9ef; --faint: #aab3c2; --paper: #14181f;
  --line: #667085; --op: #242b36; --fused: #17402a; --end: #1b3358; --control: #4a3512; --problem: #ff9c92; } }
body { margin: 2rem; color: var(--ink); background: var(--paper); font: 15px/1.5 system-ui, sans-serif;
  overflow-wrap: anywhere; }
h1 { margin-bottom: 0; } h2 { margin: 2rem 0 .5rem; font-size: 1.15rem; } h3 { font-size: 1rem; }
td { padding: 0 1.5rem 0 0; font: 13px/1.6 ui-monospace, monospace; vertical-align: top; }
.problem { color: var(--problem); }
.key span { display: inline-block; padding: .1rem .6rem; border: 1px solid var(--line); border-radius: 5px;
  background: var(--fill); }
.op { --fill: var(--op); } .fused { --fill: var(--fused); } .end { --fill: var(--end); }
.control { --fill: var(--control); }
.picture svg { max-width: 100%; }
#full:checked ~ .picture { max-height: 90vh; overflow: auto; }
#full:checked ~ .picture svg { max-width: none; }
rect { fill: var(--fill); stroke: var(--line); }
.picture path { fill: none; stroke: var(--line); marker-end: url(#tip); vector-effect: non-scaling-stroke; } #tip { fill: var(--line); }
text { fill: var(--ink); font: 12px ui-monospace, "DejaVu Sans Mono", monospace; }
text:last-child { fill: var(--faint); }
`);

function sectionOf({ title, rows, problem }: Section): Markup {
  const lines = rows.map(
    (row) => markup`<tr>${row.map((cell) => markup`<td>${cell}</td>`)}</tr>\n`,
  );
  return markup`<h2>${title}</h2>\n<table>${lines}</table>${problem && markup`<p class="problem">${problem}</p>`}\n`;
}

function assumed(type: TensorType, given?: Shape): TensorType {
  const shape =
    given ?? type.shape?.map((size, axis) => size ?? (axis === 0 ? ASSUMED.batch : ASSUMED.other));
  return { ...type, shape: shape ?? null };
}

/** The signature's graph, and then those of its branches and loops. */
function picturesOf(signature: Signature, shapes: ReadonlyMap<string, Shape>): Markup[] {
  const [{ graph }, ends] = [signature.closure, signature.keys!()];
  const types = graph.parameterTypes.map((type, i) => assumed(type, shapes.get(ends.inputKeys[i])));
  const queue: { title?: string; graph: Graph; types: TensorType[]; ends: Ends }[] = [
    { graph, types, ends },
  ];
  const pictures: Markup[] = [];
  for (const { title, graph, types, ends } of queue) {
    if (pictures.length === MAX_GRAPHS)
      return [...pictures, markup`<p>Further graphs are not drawn.</p>`];
    const fusion = fusionOf(graph, types);
    pictures.push(markup`${title && markup`<h3>${title}</h3>`}${draw(fusion, ends)}`);
    for (const node of fusion.graph.nodes) {
      for (const nested of graphsOf(node)) {
        const args = node.inputs.slice(node.inputs.length - nested.parameters.length);
        queue.push({
          title: `In ${node.op.name}: ${nested.name}`,
          graph: nested,
          types: args.map((edge) => fusion.types.get(edge)!),
          ends: {
            inputKeys: nested.parameters.map(({ name }) => name),
            outputKeys: nested.results.map((_, i) => `result ${i}`),
          },
        });
      }
    }
  }
  return pictures;
}

export function pageOf(
  name: string,
  model: Model,
  summary: Summary,
  shapes: ReadonlyMap<string, Shape>,
): string {
  const signatures = Object.entries(summary.signatures).map(([key, signature]) => [
    sectionOf(signatureSection(key, signature)),
    signature.error === null ? picturesOf(model.signatures[key], shapes) : [],
  ]);
  return markup`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${name}</title>
<style>${STYLE}</style>
<svg width="0" height="0" aria-hidden="true" style="position: absolute"><marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" markerHeight="7" orient="auto"><path d="M0 0L8 4L0 8z"/></marker></svg>
<h1>${name}</h1>
<p>${headlineOf(summary)}. The graphs are drawn as tracefn runs them, after inlining and folding. Rest the pointer on an op for its types and origin.</p>
<p class="key"><span class="end">input or output</span> <span class="op">one op</span> <span class="fused">fused group: ops that share a kernel</span> <span class="control">branch or loop</span> ‹weights›</p>
<input type="checkbox" id="full"> <label for="full">Show wide graphs at full size</label>
${signatures}${otherSections(summary).map(sectionOf)}</html>
`.text;
}
