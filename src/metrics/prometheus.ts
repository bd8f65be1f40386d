/** Prometheus's text exposition format, version 0.0.4. */
import type { MetricValue, MetricSeries } from "./family.js";

export const METRIC_NAME = /^[a-zA-Z_:][a-zA-Z0-9_:]*$/;
/** Names that start with two underscores are Prometheus's own. */
export const LABEL_NAME = /^(?!__)[a-zA-Z_][a-zA-Z0-9_]*$/;
export const HISTOGRAM_SUFFIXES = ["_bucket", "_sum", "_count"];

function formatNumber(value: number): string {
  return value === Infinity ? "+Inf" : value === -Infinity ? "-Inf" : String(value);
}

function escapeHelp(text: string): string {
  return text.replaceAll("\\", "\\\\").replaceAll("\n", "\\n");
}

function sample(name: string, labels: MetricSeries["labels"], value: number): string {
  const pairs = Object.entries(labels).map(
    ([label, text]) => `${label}="${escapeHelp(text).replaceAll('"', '\\"')}"`,
  );
  return `${name}${pairs.length > 0 ? `{${pairs.join()}}` : ""} ${formatNumber(value)}\n`;
}

function samplesOf(name: string, { labels, value, sum, buckets }: MetricSeries): string[] {
  if (buckets === undefined) return [sample(name, labels, value)];
  return [
    ...buckets.map(({ le, count }) =>
      sample(`${name}_bucket`, { ...labels, le: formatNumber(le) }, count),
    ),
    sample(`${name}_sum`, labels, sum!),
    sample(`${name}_count`, labels, value),
  ];
}

export function formatPrometheus(metrics: Readonly<Record<string, MetricValue>>): string {
  return Object.entries(metrics)
    .flatMap(([name, { type, help, series }]) => [
      help === "" ? "" : `# HELP ${name} ${escapeHelp(help)}\n`,
      `# TYPE ${name} ${type}\n`,
      ...series.flatMap((one) => samplesOf(name, one)),
    ])
    .join("");
}
