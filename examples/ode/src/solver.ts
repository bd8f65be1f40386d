/** An adaptive-step solver. It says nothing of gradients: they flow back through its loops. */
import * as tf from "tracefn";
import type { Tensor } from "tracefn";

/** The rate at which the state `y` changes. */
export type Slope = (y: Tensor) => Tensor;

const TOLERANCE = 1e-4;
const SMALLEST_STEP = 1e-6;

/** One third-order step of Bogacki and Shampine, and its error as a multiple of what is allowed. */
function attempt(slope: Slope, y: Tensor, h: Tensor): { next: Tensor; error: Tensor } {
  const advance = (weights: number[], ...slopes: Tensor[]) =>
    tf.addN(slopes.map((k, i) => k.mul(weights[i]))).mul(h);
  const k1 = slope(y);
  const k2 = slope(y.add(advance([1 / 2], k1)));
  const k3 = slope(y.add(advance([3 / 4], k2)));
  const next = y.add(advance([2 / 9, 1 / 3, 4 / 9], k1, k2, k3));
  const gap = advance([-5 / 72, 1 / 12, 1 / 9, -1 / 8], k1, k2, k3, slope(next));
  // The sizes of the steps are a matter of accuracy, and no part of the solution.
  return { next, error: tf.stopGradient(gap.abs().div(y.abs().add(1).mul(TOLERANCE)).max()) };
}

/** The state once `span` has passed. How many steps that takes is known only as it runs. */
function integrate(slope: Slope, start: Tensor, span: Tensor): Tensor {
  return tf.whileLoop(
    ({ left }) => left.greater(0),
    ({ y, left, size }) => {
      const h = size.minimum(left);
      const { next, error } = attempt(slope, y, h);
      const isAccepted = error.lessEqual(1);
      tf.assert(isAccepted.logicalOr(h.greater(SMALLEST_STEP)), "the solution blows up at", y);
      return {
        y: tf.where(isAccepted, next, y),
        left: tf.where(isAccepted, left.sub(h), left),
        size: h.mul(
          error
            .pow(-1 / 3)
            .mul(0.9)
            .clipByValue(0.2, 5),
        ),
      };
    },
    { y: start, left: span, size: span },
  ).y;
}

/** The state at the end of each of `spans`, which follow each other. */
export function solve(slope: Slope, start: Tensor, spans: Tensor): Tensor {
  return tf.scan((y, span) => integrate(slope, y, span), spans, start);
}
