/** `tracefn doctor`. */
import { configure, listDevices, tensor, trace, TraceFnError, withDevice } from "../../index.js";
import { CPU } from "../../abstract/device-scope.js";
import type { Tensor } from "../../abstract/tensor.js";
import { library } from "../../libtensorflow/library.js";
import { Failure } from "../failure.js";
import { print } from "../terminal.js";

interface Finding {
  readonly name: string;
  readonly works: boolean;
  /** What it is, or else why it does not work and what to install. */
  readonly detail: string;
}

/** Compiles and runs a function there, and throws unless the result is right. */
function exercise(device: string): void {
  const sumOfSquares = trace((x: Tensor) => x.square().add(1).sum());
  const result = withDevice(device, () => sumOfSquares(tensor([1, 2, 3]))).item();
  if (result !== 17) throw new Error(`it computed ${result} in place of 17.`);
}

function examine(name: string, describe: () => string): Finding {
  try {
    exercise(name);
    return { name, works: true, detail: describe() };
  } catch (error) {
    const detail = error instanceof TraceFnError ? error.reason : (error as Error).message;
    return { name, works: false, detail };
  }
}

function describeThreads(): string {
  const { threads } = configure();
  return `${threads} thread${threads === 1 ? "" : "s"}`;
}

function findings(): Finding[] {
  const listed = new Map(listDevices().map((device) => [device.name, device]));
  return [...new Set([CPU, "gpu", "tensorflow", ...listed.keys()])].map((name) =>
    examine(name, () => {
      const { description, isSoftware } = listed.get(name)!;
      if (name === CPU) return `${description}, ${describeThreads()}`;
      if (name === "tensorflow") return `${description}, from ${library().path}`;
      return isSoftware ? `${description}, which only imitates a GPU` : description;
    }),
  );
}

export default function doctor({ json }: { json?: boolean }): void {
  const all = findings();
  if (json) print(JSON.stringify(all, null, 2));
  for (const { name, works, detail } of json ? [] : all) {
    print(`${name}: ${works ? "works" : "does not work"}\n  ${detail}`);
  }
  // The other devices are optional.
  if (!all[0].works) throw new Failure("the CPU does not work.");
}
