export type { DiagnosticsEvents } from "./events.js";
export type { MetricValue, SeriesValue } from "./family.js";
export type { Counter, Gauge, Histogram, Labels } from "./instruments.js";
export { type HistogramOptions, type MetricOptions, metrics } from "./registry.js";
