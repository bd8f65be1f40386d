/** Finds the kernels that a function needs, by planning it for sizes of every kind. */
import { Cell, EagerTensor } from "../../abstract/eager-tensor.js";
import { isKnown, type Shape } from "../../abstract/shape.js";
import type { Kernel } from "../../kernel-ir/kernel.js";
import { setDevice } from "../../runtime/eager-context.js";
import type { Node } from "../../tracing/graph.js";
import { wasmDevice } from "../../wasm-kernels/device.js";
import { familyOf, generalVariant, nameOf } from "../runtime/variants.js";
import { allNodes, argumentsOf, type Source, type State } from "../source.js";
import { Recorder } from "./device.js";
import { Explorer } from "./explorer.js";
import { DATA_LEVELS, madeUp, seededDraws, trialShapes } from "./trials.js";

const MAX_HINTS = 24;
/** A list is handled item by item, even in a trial. */
const MAX_LIST_SIZE = 300;
/** At least this many trials are made, with other data where the shapes run out. */
const MIN_TRIALS = DATA_LEVELS.length;
/** Blocking a sum adds one loop, and so does an axis that no longer merges with its neighbour. */
const SPARE_LOOPS = 2;

export interface Findings {
  readonly kernels: readonly Kernel[];
  /** The shapes of the arguments with which the function ran to its end. */
  readonly accepted: readonly (readonly Shape[])[];
}

/** The sizes and small integers of the graph, the earliest first. */
function hintsOf(nodes: readonly Node[]): number[] {
  const types = nodes.flatMap(({ inputs }) => inputs.map(({ type }) => type));
  const numbers = types.flatMap(({ shape, values }) => [...(shape ?? []), ...(values ?? [])]);
  const sizes = numbers.filter((size): size is number => Number.isInteger(size) && size! > 0);
  return [...new Set(sizes)].slice(0, MAX_HINTS);
}

/** A copy, which the trial may assign. */
export function handleOf({ name, value }: State): EagerTensor {
  const cell = new Cell(value.alias(), name, false);
  return new EagerTensor({ dtype: "resource", shape: [], contents: [value.type] }, cell);
}

/** Of the kernels that `kindOf` puts together, the one with the most loops: it serves for all. */
function widest(kernels: Iterable<Kernel>, kindOf: (kernel: Kernel) => string): Kernel[] {
  const byRank = [...kernels].sort((a, b) => a.rank - b.rank);
  return [...new Map(byRank.map((kernel) => [kindOf(kernel), kernel])).values()];
}

/** `wanted` are shapes of the arguments that must be among those tried. */
export function probe(source: Source, wanted: readonly (readonly Shape[])[]): Findings {
  const nodes = allNodes(source.graph);
  const types = argumentsOf(source).map(({ type }) => type);
  const partial = types.map(({ shape }) => shape);
  const hasLists = nodes.some(({ outputs }) => outputs.some((x) => x.type.dtype === "variant"));
  const shapes = trialShapes(partial, hintsOf(nodes), hasLists ? MAX_LIST_SIZE : Infinity);
  const trials = [
    ...[...wanted, ...shapes.slice(0, MIN_TRIALS)].flatMap((trial) =>
      DATA_LEVELS.map((level) => ({ trial, level })),
    ),
    ...shapes.slice(MIN_TRIALS).map((trial, i) => ({ trial, level: [2, 1][i % 2] })),
  ];

  const recorder = new Recorder();
  const [explorer, draw] = [new Explorer(recorder), seededDraws()];
  const accepted = new Set<readonly Shape[]>();
  setDevice({ ...wasmDevice, load: (plan) => recorder.load(plan) });
  try {
    for (const { trial, level } of trials) {
      const args = types.map((type, i) => madeUp(type, trial[i], level, draw));
      const inputs = [...args, ...source.state.map(handleOf)];
      if (explorer.explore(source.graph, inputs)) accepted.add(trial);
      for (const input of inputs) input.dispose();
    }
  } finally {
    setDevice(wasmDevice);
  }

  // A copy keeps its one loop, by which the device knows it, and spares it in a loop's turn.
  const met = widest(recorder.kernels, (x) => nameOf(x.body.op === "load" ? x : { ...x, rank: 0 }));
  const isFixed = nodes.every(({ inputs, outputs }) =>
    [...inputs, ...outputs].every(({ type }) => isKnown(type.shape)),
  );
  // These serve for the strides that no trial met.
  const general = widest(met, familyOf).map((x) => generalVariant(x, x.rank + SPARE_LOOPS));
  return { kernels: isFixed ? met : [...met, ...general], accepted: [...accepted] };
}
