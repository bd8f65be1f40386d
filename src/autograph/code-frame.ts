/** A place in the user's source, with the text of its line. Lines and columns count from 1. */
export interface Site {
  readonly file: string;
  readonly line: number;
  readonly column: number;
  readonly text: string;
}

/** How much of a line is kept, which matters for minified code. */
export const MAX_LINE_LENGTH = 200;

export function locationOf({ file, line, column }: Site): string {
  return `${file}:${line}:${column}`;
}

/** The line, with a caret under the column. */
export function codeFrame({ line, column, text }: Site): string {
  const shown = text.slice(0, MAX_LINE_LENGTH).replace(/\p{Cc}/gu, " ");
  const caret = "^".padStart(Math.min(column, shown.length));
  return `> ${line} | ${shown}\n  ${" ".repeat(String(line).length)} | ${caret}`;
}
