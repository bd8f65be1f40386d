/** A profile as text. */
import { counted, formatBytes, formatLines, formatList, tableLines } from "../../abstract/text.js";
import type { KernelProfile, Profile } from "./types.js";

const MAX_ROWS = 30;
const MAX_ITEMS = 6;

const ms = (time: number): string => time.toFixed(3);

/** The first `numeric` columns are flush right. */
function table(numeric: number, rows: readonly (readonly string[])[]): string[] {
  const shown = rows.slice(0, MAX_ROWS + 1);
  const widths = shown[0].map((_, i) => Math.max(...shown.map((row) => row[i].length)));
  const lines = tableLines(
    shown.map((row) => row.map((cell, i) => (i < numeric ? cell.padStart(widths[i]) : cell))),
  );
  const rest = rows.length - shown.length;
  return rest > 0 ? [...lines, `  and ${counted(rest, "quicker row")}`] : lines;
}

const NOTES: readonly [(kernel: KernelProfile) => boolean, string][] = [
  [({ steps }) => steps.length > 1, "Steps joined by + run as one job, and share its time."],
  [({ timedBy }) => timedBy === "timestamps", "GPU times come from timestamp queries."],
  [
    ({ timedBy }) => timedBy === "round trip",
    "Without timestamp queries, GPU times include a round trip to the driver.",
  ],
];

export function formatProfile({ times, calls, kernels }: Profile): string {
  const { totalMs, traceMs, lowerMs, compileMs, runMs, otherMs } = times;
  const summary =
    `${ms(totalMs)} ms: tracing ${ms(traceMs)}, lowering ${ms(lowerMs)}, ` +
    `compiling ${ms(compileMs)}, kernels ${ms(runMs)}, other ${ms(otherMs)}`;
  const callLines = table(2, [
    ["ms", "calls", "device", "mode", "function"],
    ...calls.map((x) => [ms(x.totalMs), String(x.count), x.device, x.mode, x.function]),
  ]);
  const kernelLines = table(5, [
    ["ms", "share", "runs", "read", "written", "device", "kernel", "ops", "lines"],
    ...kernels.map((kernel) => [
      ms(kernel.totalMs),
      `${((100 * kernel.totalMs) / runMs || 0).toFixed(1)}%`,
      String(kernel.count),
      formatBytes(kernel.bytesRead),
      formatBytes(kernel.bytesWritten),
      kernel.device,
      formatList(kernel.steps, "+", MAX_ITEMS),
      formatList(kernel.ops, " ", MAX_ITEMS),
      formatLines(kernel.locations, MAX_ITEMS),
    ]),
  ]);
  return [
    [summary],
    calls.length > 0 ? callLines : [],
    kernels.length > 0 ? kernelLines : ["No kernel ran."],
    NOTES.filter(([applies]) => kernels.some(applies)).map(([, note]) => note),
  ]
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}
