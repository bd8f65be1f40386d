/** The update rules. Their formulas and defaults are those of Keras. */
import { checkArguments } from "../abstract/public.js";
import type { Tensor } from "../abstract/tensor.js";
import { where } from "../ops/elementwise/select.js";
import type { Variable } from "../ops/state/variable.js";
import { Optimizer, type OptimizerOptions, type Rule } from "./optimizer.js";
import { checkRange, withDefaults } from "./settings.js";

/**
 * Sets `slot` to `keep * slot + term`, and gives that. Where gradients stay zero it would end among
 * the subnormal numbers, on which many processors are very slow, so those become zero.
 */
function accumulate(slot: Variable, keep: number, term: Tensor): Tensor {
  const sum = slot.mul(keep).add(term);
  const leastNormal = slot.dtype === "float64" ? 2 ** -1022 : 2 ** -126;
  const flushed = where(sum.abs().less(leastNormal), 0, sum);
  slot.assign(flushed);
  return flushed;
}

function movingAverage(slot: Variable, keep: number, sample: Tensor): Tensor {
  return accumulate(slot, keep, sample.mul(1 - keep));
}

function sharedDefaults(learningRate: number): OptimizerOptions {
  return { learningRate, globalClipNorm: undefined };
}

export interface SGDOptions extends OptimizerOptions {
  /** The share of the last step that is taken again. The default is 0. */
  momentum?: number;
  /** Looks one step of momentum ahead. */
  nesterov?: boolean;
}

/** Gradient descent, with momentum if asked. The default rate is 0.01. */
export class SGD extends Optimizer {
  constructor(options: SGDOptions = {}) {
    checkArguments("SGD", "{ learningRate, momentum, nesterov, globalClipNorm }", [options]);
    const defaults = { ...sharedDefaults(0.01), momentum: 0, nesterov: false };
    const { momentum, nesterov, ...shared } = withDefaults(options, defaults);
    checkRange("SGD", "at least 0 and below 1", { momentum });
    const descent: Rule["descent"] = ({ gradient, slots, rate }) => {
      const plain = gradient.mul(rate);
      if (momentum === 0) return plain;
      const velocity = accumulate(slots.momentum, momentum, plain);
      return nesterov ? velocity.mul(momentum).add(plain) : velocity;
    };
    super({ name: "SGD", slots: momentum > 0 ? ["momentum"] : [], descent }, shared);
  }
}

export interface AdamOptions extends OptimizerOptions {
  /** How slowly the mean of the gradients forgets. The default is 0.9. */
  beta1?: number;
  /** How slowly the mean of their squares forgets. The default is 0.999. */
  beta2?: number;
  /** Is added to the root of that mean, before its correction for bias. The default is 1e-7. */
  epsilon?: number;
}

const ADAM_DEFAULTS = { ...sharedDefaults(0.001), beta1: 0.9, beta2: 0.999, epsilon: 1e-7 };

function adamRule(name: string, { beta1, beta2, epsilon }: typeof ADAM_DEFAULTS): Rule {
  checkRange(name, "at least 0 and below 1", { beta1, beta2 });
  checkRange(name, "a positive number", { epsilon });
  const descent: Rule["descent"] = ({ gradient, slots, rate, step }) => {
    // 1 - beta^step, which float32 would round badly for a beta near 1.
    const weight = (beta: number): Tensor => step.mul(Math.log(beta)).expm1().neg();
    const mean = movingAverage(slots.mean, beta1, gradient);
    const meanSquare = movingAverage(slots.mean_square, beta2, gradient.square());
    const unbiasedRate = rate.mul(weight(beta2).sqrt()).div(weight(beta1));
    return mean.mul(unbiasedRate).div(meanSquare.sqrt().add(epsilon));
  };
  return { name, slots: ["mean", "mean_square"], descent };
}

/** Steps along the recent mean of the gradients, over their root mean square. The default rate is 0.001. */
export class Adam extends Optimizer {
  constructor(options: AdamOptions = {}) {
    checkArguments("Adam", "{ learningRate, beta1, beta2, epsilon, globalClipNorm }", [options]);
    const settings = withDefaults(options, ADAM_DEFAULTS);
    super(adamRule("Adam", settings), settings);
  }
}

export interface AdamWOptions extends AdamOptions {
  /** Each step shrinks a variable by this share, times the rate. The default is 0.004. */
  weightDecay?: number;
  /** Says which variables decay. By default all do. */
  shouldDecay?: (variable: Variable) => boolean;
}

/** `Adam`, with a decay of the weights that is kept apart from the gradients. */
export class AdamW extends Optimizer {
  constructor(options: AdamWOptions = {}) {
    checkArguments(
      "AdamW",
      "{ learningRate, weightDecay, beta1, beta2, epsilon, shouldDecay, globalClipNorm }",
      [options],
    );
    const shouldDecay: AdamWOptions["shouldDecay"] = () => true;
    const settings = withDefaults(options, {
      ...ADAM_DEFAULTS,
      weightDecay: 0.004,
      shouldDecay,
    });
    const { weightDecay } = settings;
    checkRange("AdamW", "a number of at least 0", { weightDecay });
    const adam = adamRule("AdamW", settings);
    const descent: Rule["descent"] = (update) => {
      const { variable, rate } = update;
      const plain = adam.descent(update);
      return settings.shouldDecay(variable)
        ? plain.add(variable.mul(rate.mul(weightDecay)))
        : plain;
    };
    super({ ...adam, descent }, settings);
  }
}

export interface RMSPropOptions extends OptimizerOptions {
  /** How slowly the mean of the squared gradients forgets. The default is 0.9. */
  rho?: number;
  /** The share of the last step that is taken again. The default is 0. */
  momentum?: number;
  /** Is added to that mean, under the root. The default is 1e-7. */
  epsilon?: number;
  /** Takes the variance of the gradients for their mean square. */
  centered?: boolean;
}

/** Steps along the gradient, over its recent root mean square. The default rate is 0.001. */
export class RMSProp extends Optimizer {
  constructor(options: RMSPropOptions = {}) {
    checkArguments(
      "RMSProp",
      "{ learningRate, rho, momentum, epsilon, centered, globalClipNorm }",
      [options],
    );
    const defaults = {
      ...sharedDefaults(0.001),
      rho: 0.9,
      momentum: 0,
      epsilon: 1e-7,
      centered: false,
    };
    const { rho, momentum, epsilon, centered, ...shared } = withDefaults(options, defaults);
    checkRange("RMSProp", "at least 0 and below 1", { rho, momentum });
    checkRange("RMSProp", "a positive number", { epsilon });
    const descent: Rule["descent"] = ({ gradient, slots, rate }) => {
      let spread = movingAverage(slots.mean_square, rho, gradient.square());
      // For a steady gradient, rounding can take the variance below zero.
      if (centered)
        spread = spread.sub(movingAverage(slots.mean, rho, gradient).square()).maximum(0);
      const plain = gradient.mul(rate).div(spread.add(epsilon).sqrt());
      return momentum > 0 ? accumulate(slots.momentum, momentum, plain) : plain;
    };
    const slots = [
      "mean_square",
      ...(centered ? ["mean"] : []),
      ...(momentum > 0 ? ["momentum"] : []),
    ];
    super({ name: "RMSProp", slots, descent }, shared);
  }
}
