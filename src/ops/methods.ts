/** Makes the common functions methods of `Tensor`: `x.add(y)` is `add(x, y)`. */
import { Tensor } from "../abstract/tensor.js";
import * as functions from "./functions.js";

// prettier-ignore
const METHODS = [
  "add", "sub", "mul", "div", "neg", "square", "squaredDifference", "maximum", "minimum",
  "abs", "sign", "reciprocal", "pow", "floorDiv", "floorMod", "floor", "ceil", "round",
  "sqrt", "rsqrt", "exp", "expm1", "log", "log1p", "erf", "sin", "cos", "tan", "tanh",
  "relu", "relu6", "leakyRelu", "elu", "sigmoid", "softplus", "silu", "gelu", "clipByValue", "cast",

  "equal", "notEqual", "less", "lessEqual", "greater", "greaterEqual",
  "logicalAnd", "logicalOr", "logicalNot",

  "sum", "mean", "prod", "max", "min", "all", "any", "argmax", "argmin", "logSumExp", "norm",
  "cumsum", "cumprod", "topK", "sort", "argsort",

  "matmul", "softmax", "logSoftmax",

  "dim", "reshape", "expandDims", "squeeze", "transpose", "broadcastTo",
  "at", "slice", "gather", "split", "unstack", "tile", "pad", "reverse",
] as const;

type AsMethod<F> = F extends (x: never, ...rest: infer Rest) => infer Result
  ? (...rest: Rest) => Result
  : never;

type Methods = { [Name in (typeof METHODS)[number]]: AsMethod<(typeof functions)[Name]> };

declare module "../abstract/tensor.js" {
  // eslint-disable-next-line @typescript-eslint/no-empty-object-type -- it merges with the class
  interface Tensor extends Methods {}
}

for (const name of METHODS) {
  const fn = functions[name] as (...args: unknown[]) => unknown;
  Object.defineProperty(Tensor.prototype, name, {
    value(this: Tensor, ...args: unknown[]) {
      return fn(this, ...args);
    },
    writable: true,
    configurable: true,
  });
}
