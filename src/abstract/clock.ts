import process from "node:process";

/** Milliseconds on a steady clock. The first use of `performance` would add 2 ms to every start. */
export function now(): number {
  const time = process.hrtime();
  return time[0] * 1e3 + time[1] / 1e6;
}
