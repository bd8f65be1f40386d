/** Text for people: tables, and names that cannot drive the terminal on which they are shown. */

/** Controls, and the marks that reorder or break a line. Joiners belong to words and emoji. */
const ACTIVE = /(?![\n\t\u200c\u200d])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;

/** As JSON escapes it, so that JSON text stays valid and keeps its meaning. */
function escape(character: string): string {
  return character.replace(/[^]/g, (unit) => {
    return `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  });
}

/** `text`, with an escape for each character that a terminal would act on but newline and tab. */
export function printable(text: string): string {
  return text.replace(ACTIVE, escape);
}

/** For a name within a line, which must not start another. */
export function oneLine(text: string): string {
  return printable(text).replace(/[\n\t]/g, escape);
}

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
