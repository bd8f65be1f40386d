export type { DiagnosticsEvents } from "./events.js";
export type { MetricValue, MetricSeries } from "./family.js";
export type { Counter, Gauge, Histogram, MetricLabels } from "./instruments.js";
export { type HistogramOptions, type MetricOptions, metrics } from "./registry.js";
