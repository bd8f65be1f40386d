/** The collectives of a parallel device: its components' own, or else copies and ordinary ops. */
import { onDevice } from "../../abstract/device-scope.js";
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { invalid } from "../../abstract/errors.js";
import { formatShape, shapesAgree } from "../../abstract/shape.js";
import type { Task } from "../../abstract/task.js";
import type { Tensor } from "../../abstract/tensor.js";
import {
  ALL_GATHER,
  type Collective,
  describeCollective,
  REPLICA_ID,
} from "../../ops/collective/collectives.js";
import { fromValues } from "../../ops/core/from-values.js";
import { inferOutputs } from "../../ops/core/inference.js";
import { findOp } from "../../ops/core/op.js";
import { concat } from "../../ops/functions.js";
import type { Attrs } from "../../abstract/attrs.js";
import { engineNamed } from "../engine.js";
import type { DeviceOp } from "./device.js";

export function* runCollective(
  { name, attrs }: DeviceOp,
  parts: readonly Tensor[],
  devices: readonly string[],
  moved: (x: Tensor, device: string) => Tensor,
): Task<readonly Tensor[]> {
  if (name === REPLICA_ID)
    return devices.map((device, id) => moved(fromValues(id, "int32"), device));
  // The rule leaves open what may differ between replicas.
  const [wanted, ...others] = parts.map(
    ({ type }) => inferOutputs(findOp(name), [type], attrs as Attrs)[0],
  );
  if (!others.every(({ shape }) => shapesAgree(shape, wanted.shape))) {
    const shapes = parts.map(({ type }) => formatShape(type.shape)).join(", ");
    const axes = name === ALL_GATHER ? " after the first axis" : "";
    throw invalid(`the replicas' shapes must be the same${axes}, but are ${shapes}.`);
  }
  const collective = describeCollective(name, attrs as Attrs, devices.length);
  const native = engineNamed(devices[0]).collect?.(collective, parts as EagerTensor[], devices);
  if (native) return yield* native;
  const result =
    collective.kind === "broadcast"
      ? parts[collective.source]
      : onDevice(devices[0], () =>
          combine(
            collective,
            parts.map((x) => moved(x, devices[0])),
          ),
        );
  return devices.map((device) => moved(result, device));
}

function combine(collective: Collective, parts: Tensor[]): Tensor {
  if (collective.kind !== "reduce") return concat(parts, 0);
  const { reduction } = collective;
  const total = parts.reduce((a, b) => (reduction === "max" ? a.maximum(b) : a.add(b)));
  return reduction === "mean" ? total.div(parts.length) : total;
}
