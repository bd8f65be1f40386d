/** Finds the four rates of a predator and its prey from noisy counts of both. */
import * as tf from "tracefn";
import type { Tensor } from "tracefn";
import { fail, readFlags } from "../../shared/command.ts";
import { trainFor } from "../../shared/progress.ts";
import { solve } from "./solver.ts";

const TRUE_RATES = { birth: 1.5, predation: 1, death: 3, feeding: 0.8 };
const NOISE = 0.02;
const ALLOWED_ERROR = 0.05;

const flags = readFlags({ steps: 200 });

/** The logarithms of both populations at 20 times, by the equations of Lotka and Volterra. */
function logPopulations(rates: Tensor): Tensor {
  const [birth, predation, death, feeding] = rates.unstack();
  const slope = (y: Tensor) => {
    const [prey, predators] = y.exp().unstack();
    return tf.stack([birth.sub(predation.mul(predators)), feeding.mul(prey).sub(death)]);
  };
  return solve(slope, tf.zeros([2]), tf.fill([20], 0.2));
}

function fit(observed: Tensor): Tensor {
  // Their logarithms are fitted, so that the rates stay positive. All start at 1.
  const logRates = new tf.Variable(tf.zeros([4]));
  const optimizer = new tf.Adam({ learningRate: tf.cosineDecay(0.1, flags.steps), beta2: 0.9 });
  const loss = () => tf.meanSquaredError(observed, logPopulations(logRates.exp()));
  const step = tf.trace(() => optimizer.minimize(loss, logRates));
  trainFor(flags.steps, step);
  return logRates.exp();
}

tf.setSeed(1);
const exact = logPopulations(tf.tensor(Object.values(TRUE_RATES)));
const found = fit(exact.add(tf.randomNormal(tf.shape(exact), { stddev: NOISE }))).dataSync();

const errors = Object.entries(TRUE_RATES).map(([name, rate], i) => {
  console.log(`${name.padEnd(9)}  found ${found[i].toFixed(3)}  true ${rate.toFixed(3)}`);
  return Math.abs(found[i] / rate - 1);
});
if (!(Math.max(...errors) < ALLOWED_ERROR)) fail("The rates were not found. Give it more --steps.");
