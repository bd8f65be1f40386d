/** The machine's GPUs by name: "gpu", "gpu:1" and so on. */
import { TraceFnError } from "../abstract/errors.js";
import type { DeviceInfo } from "../kernel-ir/plan.js";
import { Channel } from "./channel.js";
import { GpuDevice } from "./device.js";
import type { AdapterDescription } from "./protocol.js";

const opened: GpuDevice[] = [];
let maxBytes = Infinity;
/** The worker that found the adapters goes on to serve the first one that is opened. */
let spare: Channel | undefined;
let found: AdapterDescription[] | undefined;

function adapters(): AdapterDescription[] {
  return (found ??= (spare ??= new Channel()).ask("list"));
}

export function listGpus(): DeviceInfo[] {
  try {
    return adapters().map(({ description, isSoftware }, i) => {
      return { name: i === 0 ? "gpu" : `gpu:${i}`, description, isSoftware };
    });
  } catch (error) {
    if (error instanceof TraceFnError && error.code === "UNAVAILABLE") return [];
    throw error;
  }
}

/** Undefined for a name that is no GPU's. */
export function openGpu(name: string): GpuDevice | undefined {
  const match = /^gpu(?::([1-9]\d*))?$/.exec(name);
  const index = Number(match?.[1] ?? 0);
  const adapter = match ? adapters()[index] : undefined;
  if (adapter === undefined) return undefined;
  const channel = spare ?? new Channel();
  channel.ask("open", index);
  spare = undefined;
  const device = new GpuDevice(name, channel, adapter);
  device.pool.limit = maxBytes;
  opened.push(device);
  return device;
}

/** Changes how much memory each GPU may hold, if a limit is given, and returns it. */
export function limitGpuMemory(bytes: number | undefined): number {
  maxBytes = bytes ?? maxBytes;
  for (const { pool } of opened) pool.limit = maxBytes;
  return maxBytes;
}
