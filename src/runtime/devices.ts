/** The public face of devices. */
import { currentContext } from "../abstract/context.js";
import { onDevice } from "../abstract/device-scope.js";
import { describeValue, invalid } from "../abstract/errors.js";
import { api } from "../abstract/public.js";
import { Tensor } from "../abstract/tensor.js";
import type { DeviceInfo } from "../kernel-ir/plan.js";
import { call } from "../ops/core/call.js";
import { customGradient } from "../transforms/custom-gradient.js";
import { allDevices, engineNamed } from "./engine.js";
import { MOVE } from "./placement.js";

/**
 * Runs `fn` with its ops and traced calls on the device of that name, such as `"gpu"`, and gives
 * its result. An async function stays there across its awaits.
 */
export const withDevice = api("withDevice", "name, fn", <T>(name: string, fn: () => T): T => {
  if (typeof fn !== "function") {
    throw invalid(`it takes a device's name and a function, not ${describeValue(fn)}.`);
  }
  return onDevice(engineNamed(name).name, fn);
});

/** The devices that work on this machine, the CPU first. Asking starts the drivers of the others. */
export const listDevices = api("listDevices", "", (): DeviceInfo[] => allDevices());

function move(x: Tensor, device: string): Tensor {
  const copy = (source: Tensor): Tensor => withDevice(device, () => call(MOVE, [source]));
  const [from, context] = [x.device, currentContext()];
  if (from === null || context.parent === null || context.isTracing) return copy(x);
  // A gradient returns to where the values came from. In a trace, only each call knows that.
  const to = customGradient((source: Tensor) => [copy(source), (dy) => move(dy, from)], {
    name: "to",
  });
  return onDevice(from, () => to(x));
}

declare module "../abstract/tensor.js" {
  interface Tensor {
    /** The same values on the device of that name. Gradients flow back through it. */
    to(device: string): Tensor;
  }
}

Object.defineProperty(Tensor.prototype, "to", {
  value: api("to", "device", function (this: Tensor, device: string): Tensor {
    return move(this, device);
  }),
  writable: true,
  configurable: true,
});
