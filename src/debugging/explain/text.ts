/** The report of `explain()` as text. What is long is cut short here, and whole in the data. */
import {
  counted,
  formatBytes,
  formatLines,
  formatList,
  oneLine,
  printable,
  shortLocation,
  tableLines,
} from "../../abstract/text.js";
import type {
  BufferReport,
  KernelReport,
  PlacedOp,
  PlanReport,
  SourceOp,
  TraceReport,
} from "../../tracing/report.js";

const MAX_ROWS = 200;
const MAX_ITEMS = 24;
const MAX_INPUTS = 6;

function table(rows: readonly (readonly string[])[]): string[] {
  const rest = rows.length - MAX_ROWS;
  return [...tableLines(rows.slice(0, MAX_ROWS)), ...(rest > 0 ? [`  and ${rest} more`] : [])];
}

function linesOf(ops: readonly SourceOp[]): string {
  return formatLines(
    ops.flatMap(({ location }) => location ?? []),
    MAX_ITEMS,
  );
}

function namesOf(ops: readonly SourceOp[]): string {
  return formatList(
    ops.map(({ op }) => op),
    " ",
    MAX_ITEMS,
  );
}

function groupBy<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    (groups.get(key) ?? groups.set(key, []).get(key)!).push(item);
  }
  return groups;
}

function placementLines(placement: readonly PlacedOp[]): string[] {
  const totals = Array.from(
    groupBy(placement, ({ device }) => device),
    ([device, ops]) => `${counted(ops.length, "op")} on ${device}`,
  );
  const remarkOn = ({ device, reason, plan }: PlacedOp): string => {
    if (reason !== undefined) return `on ${device}: ${reason}`;
    return plan === undefined ? `on ${device}, in no plan` : "";
  };
  const rows = [...groupBy(placement, remarkOn)]
    .filter(([remark]) => remark !== "")
    .map(([remark, ops]) => [namesOf(ops), remark, linesOf(ops)]);
  return [oneLine(`Placement: ${totals.join(", ") || "no op is left"}`), ...table(rows)];
}

function bufferRow(
  { kind, bytes, kernels, offset, reuses }: BufferReport,
  place: number,
): string[] {
  const where = offset === undefined ? "never stored whole" : `at ${offset}`;
  const notes = [kind === "temporary" && where, reuses !== undefined && `over b${reuses}`];
  const users = formatList(
    kernels.map((kernel) => `k${kernel}`),
    " ",
    MAX_ITEMS,
  );
  return [`b${place}`, kind, formatBytes(bytes), users, notes.filter(Boolean).join(", ")];
}

function planLines(
  plan: PlanReport,
  index: number,
  kernels: readonly (readonly [number, KernelReport])[],
): string[] {
  const { path, device, repeats, inputs, problem, buffers, workspaceBytes, peakBytes } = plan;
  const place = `${path.join(" > ")} on ${device}${repeats ? ", repeated" : ""}`;
  const title = oneLine(`Plan ${index}: ${place}, for (${formatList(inputs, ", ", MAX_INPUTS)})`);
  if (problem !== undefined) return [title, `  Not known: ${oneLine(problem)}`];
  const kernelRows = kernels.map(([number, { kind, ops, band }]) => [
    `k${number}`,
    band === undefined ? kind : `${kind} (band ${band})`,
    namesOf(ops),
    linesOf(ops),
  ]);
  const temporaries = buffers.filter(({ kind }) => kind === "temporary");
  const apart = formatBytes(temporaries.reduce((sum, { bytes }) => sum + bytes, 0));
  const sharing = `, with a workspace of ${formatBytes(workspaceBytes)} for ${apart} of temporaries`;
  return [
    title,
    ...table(kernelRows),
    `  Memory: ${formatBytes(peakBytes)}${workspaceBytes > 0 ? sharing : ""}`,
    ...table(buffers.map(bufferRow)),
  ];
}

export function formatReport(report: TraceReport): string {
  const { name, traceCount, traces, device, placement, kernels, plans, peakBytes } = report;
  const causes = traces.map(({ number, reason, location }) => [
    `${number}.`,
    location ? shortLocation(location) : "",
    reason,
  ]);
  const isLoaded = traceCount === 0 && device !== undefined;
  const title = oneLine(isLoaded ? name : `${name}: ${counted(traceCount, "trace")}`);
  const sections = [[title, ...table(causes)]];
  if (device !== undefined) sections.push(placementLines(placement));
  if (plans.length > 0) {
    const byPlan = groupBy(kernels.entries(), ([, { plan }]) => plan);
    const shown = plans.slice(0, MAX_ROWS);
    const totals = `${counted(kernels.length, "kernel")} in ${counted(plans.length, "plan")}`;
    const cut = plans.length > shown.length ? `, of which the first ${MAX_ROWS} are shown` : "";
    sections.push(...shown.map((plan, i) => planLines(plan, i, byPlan.get(i) ?? [])), [
      `${totals}${cut}. Peak memory: ${formatBytes(peakBytes)}`,
    ]);
  }
  kernels.forEach(({ code, ops }, i) => {
    if (code) sections.push([`k${i}: ${namesOf(ops)}`, printable(code.trim())]);
  });
  return sections.map((lines) => lines.join("\n")).join("\n\n");
}
