export function formatTime(ms) {
  const [value, unit] = ms < 1 ? [ms * 1000, "µs"] : ms < 1000 ? [ms, "ms"] : [ms / 1000, "s"];
  return `${Number(value.toPrecision(3))} ${unit}`;
}

export function formatRatio(ratio) {
  return Number.isNaN(ratio) ? "–" : `${ratio.toFixed(ratio < 10 ? 2 : 1)}×`;
}

export function formatBytes(bytes) {
  return `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}

/** Prints a Markdown table, of a column of labels and columns of figures, under a heading. */
export function printTable(title, header, rows) {
  const widths = header.map((_, i) => Math.max(3, ...[header, ...rows].map((r) => r[i].length)));
  const rule = widths.map((width, i) => (i === 0 ? "" : ":").padStart(width, "-"));
  const pad = (cell, i) => (i === 0 ? cell.padEnd(widths[i]) : cell.padStart(widths[i]));
  const lines = [header, rule, ...rows].map((row) => `| ${row.map(pad).join(" | ")} |`);
  console.log(`\n## ${title}\n\n${lines.join("\n")}`);
}
