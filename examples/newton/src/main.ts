/** Solves Kepler's equation with one trace, and differentiates through the solver. */
import * as tf from "tracefn";
import type { Tensor } from "tracefn";
import { fail, readFlags } from "../../shared/command.ts";
import { exportTo } from "../../shared/files.ts";
import { eccentricAnomaly } from "./newton.ts";

const flags = readFlags({ export: "" });

const solve = tf.trace(eccentricAnomaly);
const speed = tf.grad((time: Tensor, eccentricity: Tensor) => solve(time, eccentricity).root);

for (const orbit of [0.0167, 0.5, 0.967]) {
  const [time, eccentricity] = tf.tensor([0.2, orbit], { dtype: "float64" }).unstack();
  const { root, steps } = solve(time, eccentricity);
  const slope = speed(time, eccentricity).item();
  console.log(
    `eccentricity ${orbit.toFixed(4)}: angle ${root.item().toFixed(9)} ` +
      `after ${steps} steps, changing at ${slope.toFixed(6)}`,
  );
  const eager = eccentricAnomaly(time, eccentricity);
  if (steps !== eager.steps) fail("Eager code takes another number of steps.");
  if (Math.abs(slope * (1 - orbit * Math.cos(root.item())) - 1) > 1e-6) fail("The slope is wrong.");
}
console.log(`traces: ${solve.traceCount}`);

const scalar = tf.spec([], "float64");
if (flags.export) exportTo(flags.export, solve.concrete(scalar, scalar));
