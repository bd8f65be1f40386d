/** Makes the common functions methods of `Tensor`: `x.add(y)` is `add(x, y)`. */
import { MutableTensor } from "../abstract/context.js";
import { invalid } from "../abstract/errors.js";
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
  interface Tensor extends Methods {
    /** The slices along the first axis, as `for…of` takes them. A scalar is not iterable. */
    [Symbol.iterator](): IterableIterator<Tensor>;
  }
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

function* rows(this: Tensor): IterableIterator<Tensor> {
  const values = this instanceof MutableTensor ? functions.identity(this) : this;
  const count = values.dim(0);
  if (typeof count !== "number") {
    throw invalid(
      "the number of rows is not known while tracing. Use scan() or mapFn(), or a for…of loop " +
        "in a converted file (node --import tracefn/register).",
    );
  }
  for (let i = 0; i < count; i++) yield values.gather(i);
}

// Code that walks whatever is iterable, as test runners do, must find an end at the scalars.
Object.defineProperty(Tensor.prototype, Symbol.iterator, {
  get(this: Tensor) {
    return this.type?.shape?.length === 0 ? undefined : rows;
  },
  configurable: true,
});
