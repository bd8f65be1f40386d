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

/** Gives a function that adds a number to each name that it has given before. */
export function uniqueNames(): (wanted: string) => string {
  const counts = new Map<string, number>();
  return (wanted) => {
    let [name, count] = [wanted, counts.get(wanted) ?? 0];
    while (counts.has(name)) name = `${wanted}_${++count}`;
    counts.set(name, 0).set(wanted, count);
    return name;
  };
}

/** The `file:line:column` of a position without the folders, or the quoted name of a model's node. */
export function shortLocation(location: string): string {
  return /^the node (".*")/.exec(location)?.[1] ?? location.replace(/^.*[\\/]/, "");
}

export function formatBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return power === 0 ? `${bytes} B` : `${(bytes / 1024 ** power).toFixed(1)} ${" KMGT"[power]}iB`;
}

/** The first `most` items, and the number of the others. */
export function formatList(items: readonly string[], separator: string, most: number): string {
  const rest = items.length > most ? ` and ${items.length - most} more` : "";
  return items.slice(0, most).join(separator) + rest;
}

/** Without folders and columns. */
export function formatLines(locations: readonly string[], most: number): string {
  const lines = locations.map((location) => shortLocation(location).replace(/(:\d+):\d+$/, "$1"));
  return formatList([...new Set(lines)], " ", most);
}
