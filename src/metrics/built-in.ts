/** The library's own metrics. */
import { Family, type MetricType, OTHER } from "./family.js";

/** In seconds. A small call takes a few microseconds, and a large model's several seconds. */
const CALL_BUCKETS = [
  1e-5, 2.5e-5, 5e-5, 1e-4, 2.5e-4, 5e-4, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5,
  1, 2.5, 5, 10,
];
const MAX_FUNCTION_NAMES = 200;
const MAX_NAME_LENGTH = 100;

export const PREFIX = "tracefn_";
const families: Family[] = [];

function define(type: MetricType, name: string, help: string, ...labels: string[]): Family {
  const buckets = type === "histogram" ? CALL_BUCKETS : undefined;
  families.push(new Family({ name: PREFIX + name, type, help, labels, buckets }));
  return families.at(-1)!;
}

const CALL_LABELS = ["function", "device", "mode"];

// prettier-ignore
export const own = {
  traces: define("counter", "traces_total", "Traces made.", "function"),
  compilations: define("counter", "compilations_total", "Plans and kernels compiled.", "kind", "device"),
  hits: define("counter", "cache_hits_total", "Lookups that a cache answered.", "cache"),
  misses: define("counter", "cache_misses_total", "Lookups that a cache did not answer.", "cache"),
  calls: define("histogram", "call_duration_seconds", "The latency of traced calls.", ...CALL_LABELS),
  failures: define("counter", "call_errors_total", "Traced calls that failed or were cancelled.", ...CALL_LABELS),
  heapSize: define("gauge", "heap_size_bytes", "The size of the WASM heap, which never shrinks."),
  heapUse: define("gauge", "heap_used_bytes", "The part of the WASM heap that tensors and running calls hold."),
  deviceMemory: define("gauge", "device_memory_bytes", "The memory that tensors hold on a device other than the CPU.", "device"),
  spills: define("counter", "spilled_bytes_total", "Bytes moved from a device's memory to JavaScript's.", "device"),
};

const functionNames = new Set<string>();

/** Closures share their name, but a program may make names up without end. */
export function functionLabel(name: string): string {
  const label = name.slice(0, MAX_NAME_LENGTH).toWellFormed();
  if (functionNames.size < MAX_FUNCTION_NAMES) functionNames.add(label);
  return functionNames.has(label) ? label : OTHER;
}

const collectors: (() => void)[] = [];

/** `collect` sets gauges, just before they are read. */
export function beforeReading(collect: () => void): void {
  collectors.push(collect);
}

export function builtInFamilies(): readonly Family[] {
  for (const collect of collectors) collect();
  return families;
}
