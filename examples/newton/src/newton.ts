/** Newton's method, with the `if` and `while` that it has in a textbook. */
import * as tf from "tracefn";
import type { Tensor } from "tracefn";

const TOLERANCE = 1e-12;
const MAX_STEPS = 50;

/** A root of the scalar function `f` near `start`. A step that overshoots is halved. */
export function findRoot(f: (x: Tensor) => Tensor, start: Tensor): { root: Tensor; steps: number } {
  let x = start;
  for (let steps = 0; ; steps++) {
    const [value, slope] = tf.valueAndGrad(f)(x);
    const error = Math.abs(value.item());
    if (error < TOLERANCE) return { root: x, steps };
    if (steps === MAX_STEPS) throw new Error(`No root was found. The error is still ${error}`);

    let step = value.div(slope);
    while (Math.abs(f(x.sub(step)).item()) > error) step = step.div(2);
    x = x.sub(step);
  }
}

/** Kepler's equation: the angle of a planet on its ellipse, from the angle of the time. */
export function eccentricAnomaly(time: Tensor, eccentricity: Tensor) {
  return findRoot((angle) => angle.sub(eccentricity.mul(angle.sin())).sub(time), time);
}
