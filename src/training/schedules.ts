/** Learning rates that depend on the step. They are written in ops, so one trace serves every step. */
import { invalid } from "../abstract/errors.js";
import { api } from "../abstract/public.js";
import type { Tensor } from "../abstract/tensor.js";
import { toTensor } from "../ops/core/call.js";
import { gather } from "../ops/indexing/gather.js";
import { checkRange } from "./settings.js";

/** The rate, from the number of steps that came before. Both are float32 scalars. */
export type Schedule = (step: Tensor) => Tensor;

export interface DecayOptions {
  /** The rate once the steps are over. The default is 0. */
  finalRate?: number;
}

/** A schedule that also takes a plain number, so that its rates are easy to print or plot. */
export type NumericSchedule = (step: Tensor | number) => Tensor;

function schedule(rateAt: Schedule): NumericSchedule {
  return (step) => rateAt(toTensor(step));
}

/** `share` falls from 1 to 0 as the part of the steps that is done rises from 0 to 1. */
function decay(
  name: string,
  [initialRate, steps, finalRate]: readonly number[],
  share: (done: Tensor) => Tensor,
): NumericSchedule {
  checkRange(name, "a number of at least 0", { initialRate, finalRate });
  checkRange(name, "a positive number", { steps });
  return schedule((step) =>
    share(step.div(steps).minimum(1))
      .mul(initialRate - finalRate)
      .add(finalRate),
  );
}

/** Falls along half a cosine wave for `steps` steps, and then stays. */
export const cosineDecay = api(
  "cosineDecay",
  "initialRate, steps, { finalRate }",
  (initialRate: number, steps: number, { finalRate = 0 }: DecayOptions = {}): NumericSchedule => {
    const share = (done: Tensor): Tensor => done.mul(Math.PI).cos().add(1).div(2);
    return decay("cosineDecay", [initialRate, steps, finalRate], share);
  },
);

/** Falls as a power of the steps that are left, by default in a straight line, and then stays. */
export const polynomialDecay = api(
  "polynomialDecay",
  "initialRate, steps, { finalRate, power }",
  (
    initialRate: number,
    steps: number,
    { finalRate = 0, power = 1 }: DecayOptions & { power?: number } = {},
  ): NumericSchedule => {
    checkRange("polynomialDecay", "a positive number", { power });
    const share = (done: Tensor): Tensor => done.neg().add(1).pow(power);
    return decay("polynomialDecay", [initialRate, steps, finalRate], share);
  },
);

/** Is multiplied by `factor` every `steps` steps: smoothly, or with `staircase` all at once. */
export const exponentialDecay = api(
  "exponentialDecay",
  "initialRate, steps, factor, { staircase }",
  (
    initialRate: number,
    steps: number,
    factor: number,
    { staircase = false } = {},
  ): NumericSchedule => {
    checkRange("exponentialDecay", "a number of at least 0", { initialRate });
    checkRange("exponentialDecay", "a positive number", { steps, factor });
    return schedule((step) => {
      const periods = staircase ? step.floorDiv(steps) : step.div(steps);
      return toTensor(factor).pow(periods).mul(initialRate);
    });
  },
);

/** `rates[i]` up to and including step `boundaries[i]`, and the last rate after them all. */
export const piecewiseConstantDecay = api(
  "piecewiseConstantDecay",
  "boundaries, rates",
  (boundaries: readonly number[], rates: readonly number[]): NumericSchedule => {
    const name = "piecewiseConstantDecay";
    if (![boundaries, rates].every(Array.isArray)) throw invalid("it takes two arrays of numbers.");
    if (
      rates.length !== boundaries.length + 1 ||
      !boundaries.every((end, i) => end > (boundaries[i - 1] ?? -1))
    ) {
      const given = `[${boundaries.join(", ")}] and ${rates.length} rates`;
      throw invalid(`it takes rising boundaries and one rate more, not ${given}.`);
    }
    for (const rate of rates) checkRange(name, "a number of at least 0", { "a rate": rate });
    const [ends, values] = [[...boundaries], [...rates]];
    return schedule((step) => gather(values, step.greater(ends).cast("int32").sum()));
  },
);

/** Rises in `steps` equal steps to the first rate of `then`, which starts after that. */
export const linearWarmup = api(
  "linearWarmup",
  "steps, then",
  (steps: number, then: Schedule | number): NumericSchedule => {
    checkRange("linearWarmup", "a positive number", { steps });
    if (typeof then !== "function")
      checkRange("linearWarmup", "a number of at least 0", { "the rate": then });
    return schedule((step) => {
      const rate = typeof then === "function" ? then(step.sub(steps).maximum(0)) : then;
      return step.add(1).div(steps).minimum(1).mul(rate);
    });
  },
);
