/** Draws tracefn's lead on each workload, as an SVG that needs no other file. */
import { ratio } from "./compare.js";
import { PEERS } from "./engines.js";
import { formatRatio } from "./report.js";

const [WIDTH, LEFT, RIGHT, TOP, ROW] = [760, 290, 700, 58, 22];
const [AHEAD, BEHIND, INK, RULE] = ["#2f6fba", "#c8553d", "#24292f", "#d8dee4"];

const escape = (text) => text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);
const label = (x, y, anchor, text) =>
  `<text x="${x}" y="${y}" text-anchor="${anchor}">${escape(text)}</text>`;

/** Bars start at a tie, on a logarithmic axis, so that twice as slow is as long as twice as fast. */
export function drawChart(results, caption) {
  const bars = [...results].map(([{ name }, figures]) => ({ name, lead: ratio(figures, PEERS) }));
  const powers = bars.map(({ lead }) => Math.log2(lead)).filter(Number.isFinite);
  const [low, high] = [Math.floor(Math.min(0, ...powers)), Math.ceil(Math.max(1, ...powers))];
  const xOf = (power) => Math.round(LEFT + ((RIGHT - LEFT) * (power - low)) / (high - low));
  const bottom = TOP + bars.length * ROW;

  const rules = Array.from({ length: high - low + 1 }, (_, i) => low + i).flatMap((power) => [
    `<path d="M${xOf(power)} ${TOP}V${bottom}" stroke="${power === 0 ? INK : RULE}"/>`,
    label(xOf(power), TOP - 8, "middle", power < 0 ? `1/${2 ** -power}×` : `${2 ** power}×`),
  ]);
  const rows = bars.flatMap(({ name, lead }, i) => {
    const [y, end] = [TOP + (i + 0.5) * ROW, xOf(Math.log2(lead) || 0)];
    return [
      label(LEFT - 12, y + 4, "end", name),
      `<path d="M${xOf(0)} ${y}H${end}" stroke="${lead < 1 ? BEHIND : AHEAD}" stroke-width="14"/>`,
      label(Math.max(end, xOf(0)) + 6, y + 4, "start", formatRatio(lead)),
    ];
  });
  const [title, height] = ["Speed of tracefn, against the fastest WASM peer", bottom + 34];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" width="${WIDTH}" role="img" font-family="sans-serif" font-size="12" fill="${INK}">`,
    `<title>${title}</title>`,
    `<rect width="100%" height="100%" fill="#fff"/>`,
    `<g font-size="15" font-weight="bold">${label(WIDTH / 2, 24, "middle", title)}</g>`,
    ...rules,
    ...rows,
    label(WIDTH / 2, bottom + 22, "middle", caption),
    "</svg>\n",
  ].join("\n");
}
