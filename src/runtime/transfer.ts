/** Brings what a plan reads to the plan's device. */
import type { Cell, EagerTensor } from "../abstract/eager-tensor.js";
import type { Storage } from "../abstract/storage.js";
import type { Device, Executable, Plan } from "../kernel-ir/plan.js";

/** `storage` itself, or its copy on `device`, which it keeps for the next time and lends. */
function bring(storage: Storage, device: Device): Storage {
  if (storage.home === device.home) return storage;
  return storage.derived(device, () => device.store(storage.view()));
}

/** What a plan reads for an input: the tensor's bytes, or those of the variable's value. */
function storageOf(input: EagerTensor): Storage {
  return (input.type.dtype === "resource" ? (input.payload as Cell).value : input).storage;
}

export function storageOn(device: Device, input: EagerTensor): Storage {
  return bring(storageOf(input), device);
}

export function runOn(
  device: Device,
  executable: Executable,
  inputs: readonly EagerTensor[],
): Storage[] {
  const storages = inputs.map(storageOf);
  if (storages.every(({ home }) => home === device.home)) return executable.run(storages);
  // The extra reference keeps a variable's new value from being written over a copy that is lent.
  const copies = storages.map((storage) => bring(storage, device).retain());
  try {
    return executable.run(copies);
  } finally {
    for (const copy of copies) copy.release();
  }
}

export function withConstantsOn(device: Device, plan: Plan): Plan {
  const buffers = plan.buffers.map((buffer) =>
    buffer.kind === "constant" && buffer.storage.home !== device.home
      ? { ...buffer, storage: bring(buffer.storage, device).retain() }
      : buffer,
  );
  return { ...plan, buffers };
}
