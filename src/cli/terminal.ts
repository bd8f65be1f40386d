/** All output goes through here, so that text from a file can never drive the terminal. */
import process from "node:process";
import { oneLine, printable } from "../abstract/text.js";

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
