/** All output goes through here, so that text from a file can never drive the terminal. */
import process from "node:process";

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

const CLEAR_LINE = "\r\x1b[K";
const PROGRESS_INTERVAL_MS = 100;

/** When the line of progress was drawn, if it is there. */
let progressTime: number | undefined;

/** Says what is going on in a line that the next output replaces, and only on a terminal. */
export function showProgress(text: string, { isNewStep = true } = {}): void {
  const { stderr } = process;
  if (!stderr.isTTY || process.env.TERM === "dumb") return;
  const now = performance.now();
  if (!isNewStep && now - (progressTime ?? -Infinity) < PROGRESS_INTERVAL_MS) return;
  progressTime = now;
  stderr.write(CLEAR_LINE + oneLine(text).slice(0, (stderr.columns || 80) - 1));
}

export function clearProgress(): void {
  if (progressTime !== undefined) process.stderr.write(CLEAR_LINE);
  progressTime = undefined;
}

/** Writes a line of the command's result. */
export function print(text = ""): void {
  clearProgress();
  process.stdout.write(`${printable(text)}\n`);
}

/** Writes a line of an error or a warning. */
export function printError(text: string): void {
  clearProgress();
  process.stderr.write(`${printable(text)}\n`);
}
