/** `tracefn bench`. */
import { counted, tableLines } from "../../abstract/text.js";
import { configure, randomUniform, setSeed, withDevice, zeros } from "../../index.js";
import { isFloat } from "../../abstract/dtype.js";
import type { Shape } from "../../abstract/shape.js";
import { formatType, type TensorSpec } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import { quote } from "../../proto/names.js";
import { UsageError } from "../failure.js";
import { type InputOptions, readInputs } from "../inputs/read-inputs.js";
import { type ModelOptions, openModel, parseShapes, runnableSignature } from "../model.js";
import { print, showProgress } from "../terminal.js";

interface Options extends ModelOptions, InputOptions {
  readonly shape?: readonly string[];
  readonly batch: number;
  readonly runs?: number;
  readonly threads?: number;
  readonly json?: boolean;
  readonly device: string;
}

const WARM_UP_MS = 300;
const MEASURED_MS = 2000;
const LEAST_RUNS = 5;

function shapeFor(key: string, { shape }: TensorSpec, batch: number): Shape {
  if (shape && !shape.includes(null, 1)) return shape.map((size) => size ?? batch);
  throw new UsageError(
    `the model leaves sizes of ${quote(key)} open. Give them with --shape ${key}=SIZES.`,
  );
}

/** An integer may be an index, and only 0 is always in range. */
function madeUp(shape: Shape, { dtype }: TensorSpec): Tensor {
  return isFloat(dtype) ? randomUniform(shape).cast(dtype) : zeros(shape, { dtype });
}

function timeOf(action: () => void): number {
  const start = performance.now();
  action();
  return performance.now() - start;
}

/** The sorted times of `runs` calls, or else of as many as fit into `budgetMs`. */
function repeat(
  label: string,
  call: () => void,
  budgetMs: number,
  least: number,
  runs?: number,
): number[] {
  const [times, end] = [[] as number[], performance.now() + budgetMs];
  while (times.length < (runs ?? least) || (runs === undefined && performance.now() < end)) {
    showProgress(`${label}: ${counted(times.length, "run")}`, { isNewStep: times.length === 0 });
    times.push(timeOf(call));
  }
  return times.sort((a, b) => a - b);
}

export default async function bench(path: string, options: Options): Promise<void> {
  const { device, batch, runs, threads } = options;
  if (threads !== undefined) configure({ threads });
  const start = performance.now();
  const signature = runnableSignature(await openModel(path, options), options.signature);
  const loadMs = performance.now() - start;

  const specs = signature.inputSpecs;
  const [given, shapes] = [await readInputs(specs, options), parseShapes(options.shape, specs)];
  setSeed(0);
  const entries = Object.entries(specs).map(([key, spec]) => {
    const tensor = given.get(key) ?? madeUp(shapes.get(key) ?? shapeFor(key, spec, batch), spec);
    return [key, tensor.to(device)] as const;
  });
  const inputs = Object.fromEntries(entries);
  // A call ends when JavaScript can read its results.
  const call = (): void => {
    for (const result of Object.values(withDevice(device, () => signature(inputs)))) {
      result.dataSync();
      result.dispose();
    }
  };
  const [firstCallMs] = repeat("Compiling", call, 0, 1);
  repeat("Warming up", call, WARM_UP_MS, 1);
  const times = repeat("Measuring", call, MEASURED_MS, LEAST_RUNS, runs);
  const quantile = (share: number): number => times[Math.round(share * (times.length - 1))];

  const figures = {
    loadMs,
    firstCallMs,
    medianMs: quantile(0.5),
    minMs: times[0],
    p90Ms: quantile(0.9),
  };
  if (options.json) {
    const shown = entries.map(([key, { dtype, shape }]) => [key, { dtype, shape }]);
    return print(
      JSON.stringify(
        { device, inputs: Object.fromEntries(shown), runs: times.length, ...figures },
        null,
        2,
      ),
    );
  }
  const labels = ["load", "first call", "median", "fastest", "90th percentile"];
  const rows = [
    ...entries.map(([key, { type }]) => [key, formatType(type)]),
    ...Object.values(figures).map((ms, i) => [labels[i], `${Number(ms.toPrecision(3))} ms`]),
  ];
  print([`${counted(times.length, "run")} on ${device}`, ...tableLines(rows)].join("\n"));
}
