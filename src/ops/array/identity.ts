import { ALL_DTYPES } from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import { formatShape, mergeShapes, type PartialShape, shapesAgree } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { attr } from "../core/attr.js";
import { callAlike, type TensorLike } from "../core/call.js";
import { defineOp, type OpDefinition } from "../core/op.js";

const passesInputsOn = {
  types: { T: ALL_DTYPES },
  infer: (inputs) => inputs,
  lower: (inputs) => inputs,
  run: (inputs) => inputs.map((input) => input.alias()),
  batch: (inputs, { run }) =>
    run(inputs.map(({ tensor }) => tensor)).map((y, i) => inputs[i].with(y)),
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

// Unlike Identity, it is never removed, so what follows it is not merged with its equal before it.
defineOp({
  name: "Snapshot",
  inputs: { input: "T" },
  outputs: { output: "T" },
  ...passesInputsOn,
  gradient: (dy) => [() => dy],
});

defineOp({
  name: "StopGradient",
  inputs: { input: "T" },
  outputs: { output: "T" },
  ...passesInputsOn,
  gradient: () => [],
});

defineOp({
  name: "EnsureShape",
  inputs: { input: "T" },
  outputs: { output: "T" },
  attrs: { shape: attr.shape() },
  ...passesInputsOn,
  infer([x], { shape: wanted }) {
    const { shape } = x;
    if (shapesAgree(shape, wanted)) return [{ ...x, shape: mergeShapes(shape, wanted) }];
    throw invalid(`the shape is ${formatShape(shape)}, but must be ${formatShape(wanted)}.`);
  },
  gradient: (dy) => [() => dy],
  batch: ([{ tensor }], { attrs: { shape }, run }) =>
    run([tensor], { shape: tensor.dtype === "variant" ? shape : shape && [null, ...shape] }),
});

defineOp({ name: "NoOp", inputs: {}, outputs: {}, ...passesInputsOn });

/** A tensor equal to `x`. Of a variable, it is the value now. */
export const identity = api("identity", "x", (x: TensorLike): Tensor => callAlike("Identity", [x]));

/** A tensor equal to `x`, through which no gradient flows. */
export const stopGradient = api("stopGradient", "x", (x: TensorLike): Tensor =>
  callAlike("StopGradient", [x]),
);

/** `x`, checked on each call to fit `shape`, which a trace then knows. `null` is any size. */
export const ensureShape = api(
  "ensureShape",
  "x, shape",
  (x: TensorLike, shape: PartialShape): Tensor => callAlike("EnsureShape", [x], { shape }),
);
