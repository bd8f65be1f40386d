import { broadcastShapes } from "../../abstract/shape.js";
import type { Tensor } from "../../abstract/tensor.js";
import { mapStored } from "../../kernel-ir/compute.js";
import { call, type TensorLike, toTensor, toTensors } from "../core/call.js";
import { unbroadcast } from "../core/gradients.js";
import { defineOp } from "../core/op.js";

defineOp({
  name: "SelectV2",
  inputs: { condition: "bool", t: "T", e: "T" },
  outputs: { output: "T" },
  infer: ([condition, x, y]) => [
    broadcastShapes(condition.shape, broadcastShapes(x.shape, y.shape)),
  ],
  lower: (inputs) => [mapStored(inputs, (condition, x, y) => condition.select(x, y))],
  gradient: (dz, { inputs: [condition, x, y] }) => [
    null,
    () => unbroadcast(where(condition, dz, 0), x),
    () => unbroadcast(where(condition, 0, dz), y),
  ],
});

/** `x` where `condition` holds and `y` elsewhere. All three broadcast. */
export function where(condition: TensorLike, x: TensorLike, y: TensorLike): Tensor {
  return call("SelectV2", [toTensor(condition, "bool"), ...toTensors([x, y])]);
}
