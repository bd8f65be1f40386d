/** Ops that fail on purpose. They count as effects, so that a trace never prunes or moves them. */
import { FLOATS } from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import { labelled } from "../../abstract/format.js";
import { api } from "../../abstract/public.js";
import { formatShape, sizeOf } from "../../abstract/shape.js";
import { Tensor } from "../../abstract/tensor.js";
import { map } from "../../kernel-ir/compute.js";
import { attr } from "../core/attr.js";
import { stacked } from "../core/batching.js";
import { call, callMany, type TensorLike, toTensor } from "../core/call.js";
import { defineOp } from "../core/op.js";
import { likeFirst, scalarValue } from "../core/shape-rules.js";
import { messageOf } from "./message.js";

defineOp({
  name: "Assert",
  inputs: { condition: "bool", data: "list(T)" },
  outputs: {},
  attrs: { summarize: attr.int(3) },
  effect: "writes",
  infer([condition]) {
    scalarValue(condition, "the condition");
    return [];
  },
  run([condition, ...data], { summarize }) {
    if (condition.item<boolean>()) return [];
    const parts = data.map((tensor) => tensor.formatValues(summarize));
    throw invalid(parts.reduce(labelled, "assertion failed:"));
  },
  batch: ([condition, ...data], { run }) =>
    run([condition.tensor.all(), ...data.map(({ tensor }) => tensor)]),
});

/**
 * Fails with INVALID_ARGUMENT unless every element of `condition` is true. The message is made of
 * text and tensors, as for `print`.
 */
export const assert = api(
  "assert",
  "condition, ...message",
  (condition: TensorLike, ...message: unknown[]): void => {
    const holds = toTensor(condition);
    // Each tensor is an input of its own, so that it is formatted only if the assertion fails.
    const data = (message.length > 0 ? message : ["the condition is false."]).map((part) =>
      part instanceof Tensor ? part : messageOf([part]),
    );
    callMany("Assert", [holds.rank === 0 || holds.dtype !== "bool" ? holds : holds.all(), ...data]);
  },
);

defineOp({
  name: "CheckNumerics",
  inputs: { tensor: "T" },
  outputs: { output: "T" },
  attrs: { message: attr.string() },
  types: { T: FLOATS },
  effect: "writes",
  infer: likeFirst,
  lower([x], { attrs: { message }, check }) {
    if (sizeOf(x.shape) === 0) return [x];
    const isFinite = map([x], (element) => element.abs().lt(Infinity));
    check(isFinite, (position, [tensor]) => {
      const found = `${tensor.dataSync()[position]} at position ${position}`;
      return `${message || "the tensor"} has ${found} of ${formatShape(x.shape)}.`;
    });
    return [x];
  },
  gradient: (dy, { attrs: { message } }) => [
    () => checkNumerics(dy, `the gradient of ${message || "the tensor"}`),
  ],
  batch: stacked,
});

/**
 * Gives `x`, or fails with INVALID_ARGUMENT if it or its gradient holds NaN or an infinity.
 * `name` is what the error calls it.
 */
export const checkNumerics = api("checkNumerics", "x, name", (x: TensorLike, name = ""): Tensor =>
  call("CheckNumerics", [toTensor(x)], { message: name }),
);
