import { oneLine } from "./terminal.js";

/** One long name must not push every other row apart. */
const MAX_PADDING = 60;

/** Indented lines whose cells are aligned. */
export function tableLines(rows: readonly (readonly string[])[]): string[] {
  const shown = rows.map((row) => row.map(oneLine));
  const widths = (shown[0] ?? []).map((_, i) =>
    shown.reduce((most, row) => Math.max(most, Math.min(row[i].length, MAX_PADDING)), 0),
  );
  return shown.map((row) =>
    `  ${row.map((cell, i) => cell.padEnd(widths[i])).join("  ")}`.trimEnd(),
  );
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
