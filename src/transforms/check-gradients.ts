/** Compares both modes of differentiation with central differences, element by element. */
import { currentContext, MutableTensor } from "../abstract/context.js";
import { describeValue, invalid } from "../abstract/errors.js";
import { formatPath, leavesOf, mapLeaves } from "../abstract/nest.js";
import { api } from "../abstract/public.js";
import { formatShape, indexAt, type Shape } from "../abstract/shape.js";
import type { Tensor } from "../abstract/tensor.js";
import { tensor } from "../ops/array/creation.js";
import { randomState } from "../ops/random/state.js";
import type { Variable } from "../ops/state/variable.js";
import {
  type Along,
  applyTo,
  type ArgumentsOf,
  jvp,
  type Primals,
  sourcesFor,
  vjp,
} from "./products.js";
import { isFloatTensor, withLeaves } from "./structures.js";

export interface CheckOptions {
  /** How far an element moves each way, relative to the greater of its magnitude and 1. */
  step?: number;
  /** The greatest `error` that passes. */
  tolerance?: number;
}

/** The derivative that is furthest from its central difference. */
export interface GradientReport {
  readonly ok: boolean;
  readonly mode: "forward" | "reverse";
  /** The element that it is by, such as `primals[0].w at [1, 2]`. */
  readonly input: string;
  /** The element that it is of. */
  readonly output: string;
  readonly analytic: number;
  readonly numeric: number;
  /** Their difference over `1 + |numeric|`, or Infinity if either is not finite. */
  readonly error: number;
}

/** A step near the cube root of the precision balances rounding against curvature. */
const DEFAULTS = {
  float64: { step: 1e-5, tolerance: 1e-6 },
  float32: { step: 4e-3, tolerance: 1e-2 },
};

/** The elements of all the float tensors of a structure, as one vector. */
class Layout {
  readonly tensors: Tensor[] = [];
  readonly names: string[] = [];

  constructor(
    readonly structure: unknown,
    name: string,
  ) {
    mapLeaves(structure, (leaf, path) => {
      if (!isFloatTensor(leaf)) return;
      this.tensors.push(leaf);
      const shape = leaf.shape as Shape;
      for (let i = 0; i < leaf.size!; i++) {
        const index = indexAt(shape, i);
        const within = index.length > 0 ? ` at ${formatShape(index)}` : "";
        this.names.push(name + formatPath(path) + within);
      }
    });
  }

  pack(elements: readonly number[]): unknown {
    let next = 0;
    return mapLeaves(this.structure, (leaf) => {
      if (!isFloatTensor(leaf)) return null;
      const own = elements.slice(next, (next += leaf.size!));
      return tensor(own, { shape: leaf.shape as Shape, dtype: leaf.dtype });
    });
  }

  unit(index: number): unknown {
    return this.pack(this.names.map((_, i) => Number(i === index)));
  }
}

function elementsOf(structure: unknown): number[] {
  return leavesOf(structure)
    .filter(isFloatTensor)
    .flatMap((x) => [...x.dataSync()]);
}

/** Runs `action` on the primals with other elements. Variables are assigned, and then restored. */
function atPoint<T>(primals: Layout, point: unknown, action: (primals: unknown) => T): T {
  const values = leavesOf(point) as Tensor[];
  const restores: (() => void)[] = [];
  const moved = primals.tensors.map((x, i) => {
    if (!(x instanceof MutableTensor)) return values[i];
    const [variable, before] = [x as Variable, (x as Variable).read()];
    restores.push(() => variable.assign(before));
    return variable.assign(values[i]);
  });
  try {
    return action(withLeaves(primals.structure, moved));
  } finally {
    for (const restore of restores) restore();
  }
}

function settingsFor(tensors: readonly Tensor[], given: CheckOptions): Required<CheckOptions> {
  const dtypes = new Set(tensors.map(({ dtype }) => dtype));
  if (dtypes.has("float16") || dtypes.has("bfloat16")) {
    throw invalid("16-bit floats are too coarse for differences. Use float64.");
  }
  const defaults = DEFAULTS[dtypes.has("float32") ? "float32" : "float64"];
  const { step = defaults.step, tolerance = defaults.tolerance } = given;
  for (const [name, value] of Object.entries({ step, tolerance })) {
    if (Number.isFinite(value) && value > 0) continue;
    throw invalid(`${name} must be a positive number, but is ${describeValue(value)}.`);
  }
  return { step, tolerance };
}

/**
 * Checks the whole Jacobian of `f` at `primals`, in both modes, and reports its worst element.
 * It calls `f` three times for each input element, with the same random draws each time.
 */
export const checkGradients = api(
  "checkGradients",
  "f, primals, { step, tolerance }",
  <const P extends Primals>(
    f: (...args: ArgumentsOf<P>) => unknown,
    primals: P,
    options: CheckOptions = {},
  ): GradientReport => {
    const sources = sourcesFor(f, primals);
    if (currentContext().isTracing) throw invalid("it reads values. Call it outside the trace.");
    const draws = randomState().read();
    const repeatable = (...args: ArgumentsOf<P>): unknown => {
      randomState().assign(draws);
      return f(...args);
    };
    const [value, pullback] = vjp(repeatable, sources);
    const [inputs, outputs] = [new Layout(sources, "primals"), new Layout(value, "result")];
    if (inputs.names.length === 0 || outputs.names.length === 0) {
      throw invalid("the primals and the result must each have a float element.");
    }
    const { step, tolerance } = settingsFor([...inputs.tensors, ...outputs.tensors], options);
    const rows = outputs.names.map((_, i) => elementsOf(pullback(outputs.unit(i) as never)));
    const start = elementsOf(sources);

    let worst: GradientReport | undefined;
    inputs.names.forEach((input, j) => {
      const [ahead, behind] = [step, -step].map((by) => {
        const point = inputs.pack(start.with(j, start[j] + by * Math.max(1, Math.abs(start[j]))));
        const values = atPoint(inputs, point, (x) => elementsOf(applyTo(repeatable, x as P)));
        // The dtype rounds the step.
        return { at: elementsOf(point)[j], values };
      });
      const column = elementsOf(jvp(repeatable, sources, inputs.unit(j) as Along<P>)[1]);
      outputs.names.forEach((output, i) => {
        const numeric = (ahead.values[i] - behind.values[i]) / (ahead.at - behind.at);
        for (const mode of ["reverse", "forward"] as const) {
          const analytic = mode === "reverse" ? rows[i][j] : column[i];
          const relative = Math.abs(analytic - numeric) / (1 + Math.abs(numeric));
          const error = Number.isNaN(relative) ? Infinity : relative;
          if (worst && error <= worst.error) continue;
          worst = { ok: error <= tolerance, mode, input, output, analytic, numeric, error };
        }
      });
    });
    return worst!;
  },
);
