/** `tf.metrics`: defines the user's metrics, and reads them with the library's. */
import { describeValue, invalid, TraceFnError } from "../abstract/errors.js";
import { api } from "../abstract/public.js";
import { builtInFamilies, PREFIX } from "./built-in.js";
import { type Definition, Family, type MetricType, type MetricValue } from "./family.js";
import {
  type Counter,
  counterOf,
  type Gauge,
  gaugeOf,
  type Histogram,
  histogramOf,
  type MetricLabels,
  labelValues,
} from "./instruments.js";
import { formatPrometheus, HISTOGRAM_SUFFIXES, LABEL_NAME, METRIC_NAME } from "./prometheus.js";

export interface MetricOptions {
  /** What it measures, in a sentence. */
  help?: string;
  /** The names of its labels. Each change then gives a value for every one. */
  labels?: readonly string[];
  /** How many sets of label values it tells apart. The rest count as "(other)". The default is 1000. */
  maxSeries?: number;
}

export interface HistogramOptions extends MetricOptions {
  /** The upper bounds of the buckets, rising. The default suits seconds, from 0.005 to 10. */
  buckets?: readonly number[];
}

const DEFAULT_BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];

const families = new Map<string, Family>();

function checkName(name: string): void {
  if (typeof name !== "string" || !METRIC_NAME.test(name)) {
    throw invalid(
      `a metric's name is made of letters, digits, "_" and ":", and starts with no digit, ` +
        `unlike ${describeValue(name)}.`,
    );
  }
  if (name.startsWith(PREFIX)) throw invalid(`"${PREFIX}" starts the library's own names only.`);
}

function checkLabels(labels: readonly string[], type: MetricType): string[] {
  if (!Array.isArray(labels)) {
    throw invalid(`labels must be an array of names, not ${describeValue(labels)}.`);
  }
  return Array.from(labels, (label, i) => {
    if (typeof label !== "string" || !LABEL_NAME.test(label)) {
      throw invalid(
        `a label's name is made of letters, digits and "_", and starts with no digit or "__", ` +
          `unlike ${describeValue(label)}.`,
      );
    }
    if (labels.indexOf(label) < i) throw invalid(`the label ${label} is listed twice.`);
    if (type === "histogram" && label === "le") throw invalid(`the label "le" names the buckets.`);
    return label;
  });
}

function checkBuckets(given: readonly number[]): number[] {
  const bounds = Array.isArray(given) ? [...given] : [NaN];
  if (bounds.at(-1) === Infinity) bounds.pop();
  if (bounds.every((x, i) => Number.isFinite(x) && (i === 0 || x > bounds[i - 1]))) return bounds;
  throw invalid("buckets must be an array of finite numbers, each greater than the one before.");
}

/** The names that a metric takes in Prometheus's text. */
function namesOf({ name, type }: Definition): string[] {
  return ["", ...(type === "histogram" ? HISTOGRAM_SUFFIXES : [])].map((end) => name + end);
}

function define(type: MetricType, name: string, options: HistogramOptions): Family {
  const { help = "", labels = [], maxSeries = 1000, buckets = DEFAULT_BUCKETS } = options;
  checkName(name);
  if (typeof help !== "string") throw invalid(`help must be a string, not ${describeValue(help)}.`);
  if (!(Number.isInteger(maxSeries) || maxSeries === Infinity) || maxSeries < 1) {
    throw invalid(`maxSeries must be a positive integer, not ${describeValue(maxSeries)}.`);
  }
  const definition = {
    name,
    type,
    help,
    labels: checkLabels(labels, type),
    buckets: type === "histogram" ? checkBuckets(buckets) : undefined,
    maxSeries,
  };
  const names = namesOf(definition);
  const rival = [...families.values()].find((other) =>
    namesOf(other.definition).some((taken) => names.includes(taken)),
  );
  if (rival === undefined) return families.set(name, new Family(definition)).get(name)!;
  const formOf = (x: Definition): string => [x.name, x.type, x.labels, x.buckets].join(" ");
  if (formOf(rival.definition) === formOf(definition)) return rival;
  throw new TraceFnError(
    "ALREADY_EXISTS",
    `the ${rival.definition.type} ${rival.definition.name} has this name, and differs in its ` +
      "type, labels or buckets. Choose another name.",
  );
}

function allFamilies(): Family[] {
  return [...builtInFamilies(), ...families.values()];
}

function values(): Record<string, MetricValue> {
  return Object.fromEntries(allFamilies().map((x) => [x.definition.name, x.read()]));
}

function value(name: string, labels?: MetricLabels): number {
  const family = allFamilies().find(({ definition }) => definition.name === name);
  if (family === undefined) {
    const reason = `there is no metric ${describeValue(name)}. values() has those there are.`;
    throw new TraceFnError("NOT_FOUND", reason);
  }
  const wanted = [...labelValues(family, labels)];
  return family
    .read()
    .series.filter((series) => wanted.every(([label, text]) => series.labels[label] === text))
    .reduce((sum, series) => sum + series.value, 0);
}

/** The metrics of this thread: the library's, and yours. Defining one again gives the same one. */
export const metrics = {
  /** Defines a number that only rises. */
  counter: api(
    "counter",
    "name, { help, labels, maxSeries }",
    (name: string, options: MetricOptions = {}): Counter =>
      counterOf(define("counter", name, options)),
  ),
  /** Defines a number that rises and falls. */
  gauge: api(
    "gauge",
    "name, { help, labels, maxSeries }",
    (name: string, options: MetricOptions = {}): Gauge => gaugeOf(define("gauge", name, options)),
  ),
  /** Defines a distribution of observations. */
  histogram: api(
    "histogram",
    "name, { help, labels, maxSeries, buckets }",
    (name: string, options: HistogramOptions = {}): Histogram =>
      histogramOf(define("histogram", name, options)),
  ),
  /** The sum of a metric's series that have these labels. For a histogram, of their counts. */
  value: api("value", "name, labels", value),
  /** Every metric by its name, as plain data that later changes leave as it is. */
  values: api("values", "", values),
  /** Every metric in Prometheus's text format, for `text/plain; version=0.0.4`. */
  prometheus: api("prometheus", "", (): string => formatPrometheus(values())),
};
