import { ALL_DTYPES } from "../../abstract/dtype.js";
import type { Tensor } from "../../abstract/tensor.js";
import { callAlike, type TensorLike } from "../core/call.js";
import { defineOp, type OpDefinition } from "../core/op.js";

const passesInputsOn = {
  types: { T: ALL_DTYPES },
  infer: (inputs) => inputs,
  lower: (inputs) => inputs,
  run: (inputs) => inputs.map((input) => input.alias()),
} satisfies Partial<OpDefinition<Record<never, never>>>;

defineOp({
  name: "Identity",
  inputs: { input: "T" },
  outputs: { output: "T" },
  ...passesInputsOn,
  gradient: (dy) => [() => dy],
});

defineOp({
  name: "IdentityN",
  inputs: { input: "list(T)" },
  outputs: { output: "list(T)" },
  ...passesInputsOn,
  gradient: (_, { upstream }) => upstream.map((dy) => () => dy),
});

defineOp({
  name: "StopGradient",
  inputs: { input: "T" },
  outputs: { output: "T" },
  ...passesInputsOn,
  gradient: () => [],
});

defineOp({ name: "NoOp", inputs: {}, outputs: {}, ...passesInputsOn });

/** A tensor equal to `x`. Of a variable, it is the value now. */
export function identity(x: TensorLike): Tensor {
  return callAlike("Identity", [x]);
}

/** A tensor equal to `x`, through which no gradient flows. */
export function stopGradient(x: TensorLike): Tensor {
  return callAlike("StopGradient", [x]);
}
