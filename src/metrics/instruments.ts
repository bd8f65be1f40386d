/** The handles through which users change metrics of their own. */
import { describeValue, invalid } from "../abstract/errors.js";
import { isPlainObject } from "../abstract/nest.js";
import { api } from "../abstract/public.js";
import type { Family, Series } from "./family.js";

/** A value for each label of a metric. */
export type MetricLabels = Readonly<Record<string, string | number | boolean>>;

/** A number that only rises. */
export interface Counter {
  /** Adds `amount`, which is 1 by default. */
  inc(amount?: number, labels?: MetricLabels): void;
}

/** A number that rises and falls. */
export interface Gauge extends Counter {
  set(value: number, labels?: MetricLabels): void;
}

/** Counts observations by the buckets that they fall in. */
export interface Histogram {
  observe(value: number, labels?: MetricLabels): void;
}

/** The given labels as text. The metric must have them. */
export function labelValues(
  { definition }: Family,
  labels: MetricLabels = {},
): Map<string, string> {
  if (!isPlainObject(labels)) {
    throw invalid(`the labels must be a plain object, not ${describeValue(labels)}.`);
  }
  const entries = Object.entries(labels).map(([label, value]) => {
    if (!definition.labels.includes(label)) {
      const known = definition.labels.join(", ") || "none";
      throw invalid(`${definition.name} has no label ${describeValue(label)}. It has: ${known}.`);
    }
    if (["string", "number", "boolean"].includes(typeof value)) {
      return [label, String(value).toWellFormed()] as const;
    }
    throw invalid(
      `the label ${label} must be a string, number or boolean, not ${describeValue(value)}.`,
    );
  });
  return new Map(entries);
}

function seriesOf(family: Family, labels: MetricLabels | undefined): Series {
  const { name, labels: names } = family.definition;
  const values = labelValues(family, labels);
  const missing = names.find((label) => !values.has(label));
  if (missing) throw invalid(`${name} needs a value for its label: pass { ${missing}: … } last.`);
  return family.of(...names.map((label) => values.get(label)!));
}

function checkNumber(value: unknown, isAllowed: boolean, wanted: string): void {
  if (typeof value === "number" && isAllowed) return;
  throw invalid(`it takes ${wanted} and then the labels, not ${describeValue(value)}.`);
}

function incrementer(family: Family, least: number, wanted: string): Counter["inc"] {
  return api("inc", "amount, labels", (amount: number = 1, labels?: MetricLabels): void => {
    checkNumber(amount, Number.isFinite(amount) && amount >= least, wanted);
    seriesOf(family, labels).value += amount;
  });
}

export function counterOf(family: Family): Counter {
  return { inc: incrementer(family, 0, "a finite amount of at least 0") };
}

export function gaugeOf(family: Family): Gauge {
  return {
    inc: incrementer(family, -Infinity, "a finite amount"),
    set: api("set", "value, labels", (value: number, labels?: MetricLabels): void => {
      checkNumber(value, true, "a number");
      seriesOf(family, labels).value = value;
    }),
  };
}

export function histogramOf(family: Family): Histogram {
  return {
    observe: api("observe", "value, labels", (value: number, labels?: MetricLabels): void => {
      // One NaN or infinity would spoil the sum for good.
      checkNumber(value, Number.isFinite(value), "a finite number");
      seriesOf(family, labels).observe(value);
    }),
  };
}
