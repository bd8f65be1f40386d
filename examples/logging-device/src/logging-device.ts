import { registerDevice, type Tensor } from "tracefn";

/** Registers a device that computes on `inner`, and tells `log` of every op, call and copy. */
export function loggingDevice(name: string, inner: string, log: (line: string) => void): string {
  return registerDevice<Tensor>(name, {
    copyIn(tensor) {
      log(`copy in: ${tensor}`);
      return tensor;
    },

    copyOut(tensor) {
      log(`copy out: ${tensor}`);
      return tensor;
    },

    specOf: (tensor) => tensor,

    // As a generator, it leaves the event loop free during an asynchronous call.
    *execute(op, inputs) {
      const [results] = yield* op.runOnEach([inner], [inputs]);
      log(`${op.functionName ?? op.name}(${inputs.join(", ")}) → ${results.join(", ")}`);
      return results;
    },
  }).name;
}
