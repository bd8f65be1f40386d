/** The project's targets for speed and memory, beside what a run measured. */
import { ratio } from "./compare.js";
import { total } from "./data.js";
import { NEVER_DISPOSING, ONE_THREAD, PEERS, TFJS } from "./engines.js";
import { formatRatio, printTable } from "./report.js";
import { EAGER_TINY_OPS, TINY_OPS, WORKLOADS } from "./workloads.js";

const geometricMean = (values) => Math.exp(total(values.map(Math.log)) / values.length);
/** One workload that a peer is very bad at must not carry the mean. */
const meanOfRest = (values) => geometricMean(values.toSorted((a, b) => a - b).slice(0, -1));
const least = (values) => Math.min(...values);
const percent = (share) => `${Math.round(100 * share)}%`;

const bound =
  (words, holds) =>
  (limit, format = formatRatio) => ({
    text: `${words} ${format(limit)}`,
    format,
    isMet: (value) => holds(value, limit),
  });
const atLeast = bound("at least", (value, limit) => value >= limit);
const atMost = bound("at most", (value, limit) => value <= limit);
const under = bound("under", (value, limit) => value < limit);

/** A figure from only some of its workloads is shown, but is no verdict. */
function row(name, target, { value, counted, isPartial }) {
  if (!Number.isFinite(value)) return [name, target.text, "–", "not measured"];
  const verdict = isPartial ? "incomplete" : target.isMet(value) ? "met" : "missed";
  return [
    name,
    target.text,
    [target.format(value), ...(counted ? [counted] : [])].join(" "),
    verdict,
  ];
}

export function printTargets(
  { results = new Map(), peak, start, firstCall, memory, published, loading, standalone, delay },
  { threads },
) {
  /** Summarises the times of `engines` over ours, on the workloads where both have one. */
  function across(workloads, engines, summarise = geometricMean) {
    const timed = workloads.flatMap((workload) => results.get(workload) ?? []);
    const ratios = timed.map((figures) => ratio(figures, engines)).filter(Number.isFinite);
    const isPartial = ratios.length < workloads.length;
    const counted = isPartial && `on ${ratios.length} of ${workloads.length}`;
    return { value: summarise(ratios), counted, isPartial };
  }
  const traced = WORKLOADS.filter(({ eager }) => !eager);
  const heavy = threads === 2 ? WORKLOADS.filter(({ computeBound }) => computeBound) : [];
  printTable(
    "Targets",
    ["", "target", "measured", "verdict"],
    [
      row("Lead over the fastest WASM peer: geometric mean", atLeast(2), across(traced, PEERS)),
      row("The same, without the greatest lead", atLeast(2), across(traced, PEERS, meanOfRest)),
      row("Lead over the fastest WASM peer: least", atLeast(1.1), across(traced, PEERS, least)),
      row(
        "Time when never disposing: geometric mean",
        atMost(1.2),
        across(traced, [NEVER_DISPOSING]),
      ),
      row("Large matmul, of the WASM peak", atLeast(0.85, percent), { value: peak }),
      row(
        "Two threads against one, compute-bound: geometric mean",
        atLeast(1.8),
        across(heavy, [ONE_THREAD]),
      ),
      row(
        "Forty tiny ops, traced: lead over the fastest peer",
        atLeast(10),
        across([TINY_OPS], PEERS),
      ),
      row(
        "Forty tiny ops, eager: lead over TensorFlow.js",
        atLeast(2),
        across([EAGER_TINY_OPS], [TFJS]),
      ),
      row("First eager result: time, of the soonest peer's", under(1), {
        value: start?.ours / start?.peer,
      }),
      row("First eager result: time, of a bare process's", atMost(3), {
        value: start?.ours / start?.bare,
      }),
      row("First eager result: kernels that needed Binaryen", atMost(0, String), {
        value: start?.assembled,
      }),
      row("MobileNetV2's first call, of onnxruntime-web's: cold cache", atMost(0.5), {
        value: firstCall?.cold,
      }),
      row("MobileNetV2's first call, of onnxruntime-web's: warm cache", atMost(0.25), {
        value: firstCall?.warm,
      }),
      row("Published models: lead over TensorFlow.js, geometric mean", atLeast(1.5), {
        value: published && geometricMean(published),
      }),
      row("Loading 500 MB: peak memory, of the weights: most", under(1.5), { value: loading }),
      row("Peak memory, of weights + 1.5 × live values: most", atMost(1), {
        value: memory && Math.max(...memory),
      }),
      row(
        "Standalone fashion_cnn: KB beside its weights",
        under(150, (size) => size.toFixed(0)),
        {
          value: standalone?.kilobytes,
        },
      ),
      row("Standalone fashion_cnn: time, of the traced function's", atMost(1.05), {
        value: standalone?.call,
      }),
      row("Standalone fashion_cnn: first result, of onnxruntime-web's", atMost(0.1), {
        value: standalone?.first,
      }),
      row("Server: 99th-percentile event-loop delay, of one CNN call", under(0.2), {
        value: delay,
      }),
    ],
  );
}
