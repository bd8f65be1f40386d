/** A metric's numbers: one series for each set of label values, and never more than a bound. */
import { warn } from "../abstract/errors.js";

export type MetricType = "counter" | "gauge" | "histogram";

export interface Definition {
  readonly name: string;
  readonly type: MetricType;
  readonly help: string;
  readonly labels: readonly string[];
  /** The upper bounds of a histogram's buckets, rising, without the last one of Infinity. */
  readonly buckets?: readonly number[];
  readonly maxSeries?: number;
}

/** The value of a label that no longer has room. */
export const OTHER = "(other)";

export class Series {
  /** For a histogram, the sum. */
  value = 0;
  /** How many observations each bucket has that no lower one has. */
  readonly counts: number[];

  constructor(
    readonly labels: readonly string[],
    private readonly bounds: readonly number[],
  ) {
    this.counts = new Array<number>(bounds.length + 1).fill(0);
  }

  observe(value: number): void {
    const { bounds } = this;
    let bucket = 0;
    while (bucket < bounds.length && value > bounds[bucket]) bucket++;
    this.counts[bucket]++;
    this.value += value;
  }
}

/** One series of a metric, as plain data. */
export interface MetricSeries {
  readonly labels: Readonly<Record<string, string>>;
  /** For a histogram, the number of observations. */
  readonly value: number;
  /** A histogram's sum of observations. */
  readonly sum?: number;
  /** A histogram's number of observations that are at most `le`. The last `le` is Infinity. */
  readonly buckets?: readonly { readonly le: number; readonly count: number }[];
}

export interface MetricValue {
  readonly type: MetricType;
  readonly help: string;
  readonly series: readonly MetricSeries[];
}

export class Family {
  readonly #series = new Map<string, Series>();
  #hasWarned = false;

  constructor(readonly definition: Definition) {
    if (definition.labels.length === 0) this.of();
  }

  /** The series for a value of each label. */
  of(...values: string[]): Series {
    const key = JSON.stringify(values);
    const known = this.#series.get(key);
    if (known) return known;
    const { name, buckets = [], maxSeries = Infinity } = this.definition;
    if (this.#series.size < maxSeries || values.every((value) => value === OTHER)) {
      return this.#series.set(key, new Series(values, buckets)).get(key)!;
    }
    if (!this.#hasWarned) {
      warn(
        `the metric ${name} has ${maxSeries} sets of labels, so further ones count as "${OTHER}". ` +
          "Label with fewer distinct values, or raise its maxSeries.",
      );
    }
    this.#hasWarned = true;
    return this.of(...values.map(() => OTHER));
  }

  read(): MetricValue {
    const { type, help } = this.definition;
    return { type, help, series: Array.from(this.#series.values(), (x) => this.#valueOf(x)) };
  }

  #valueOf({ labels: values, value, counts }: Series): MetricSeries {
    const { labels: names, buckets: bounds } = this.definition;
    const labels = Object.fromEntries(names.map((name, i) => [name, values[i]]));
    if (bounds === undefined) return { labels, value };
    let count = 0;
    const buckets = counts.map((own, i) => ({ le: bounds[i] ?? Infinity, count: (count += own) }));
    return { labels, value: count, sum: value, buckets };
  }
}
