/** TensorFlow's devices by name: "tensorflow", and its own full names. */
import { currentScope } from "../abstract/device-scope.js";
import { describeValue, TraceFnError } from "../abstract/errors.js";
import { api } from "../abstract/public.js";
import type { DeviceInfo } from "../kernel-ir/plan.js";
import type { Op } from "../ops/core/op.js";
import { engineNamed, type Provider } from "../runtime/engine.js";
import { NativeDevice } from "./device.js";
import { NativeEngine } from "./engine.js";
import { foreignOp } from "./foreign-ops.js";
import { deleteExecutors, hasLaunches } from "./launch.js";
import { library } from "./library.js";
import { residency } from "./room.js";
import { Session } from "./session.js";

export const DEFAULT_DEVICE = "tensorflow";

const LOCAL_JOB = "localhost";
const HOST = `/job:${LOCAL_JOB}/replica:0/task:0/device:CPU:0`;
const DEVICE_NAME =
  /^(?=.)(?:\/job:([A-Za-z][\w-]*))?(?:\/replica:0)?(?:\/task:(\d+))?(?:\/?(?:device:)?(CPU|GPU|cpu|gpu)(?::(\d+))?)?$/;

/** The usable devices. Of two with one name, the later has it. */
let devices: readonly NativeDevice[] = [];
const byName = new Map<string, NativeDevice>();
let local: Session | undefined;

function nameDevices(all: readonly NativeDevice[]): void {
  devices = all;
  byName.clear();
  for (const device of all) byName.set(device.name, device);
}

function replaceDevices(session: Session, own: readonly NativeDevice[]): void {
  nameDevices([...devices.filter((device) => device.session !== session), ...own]);
}

function devicesNamed(session: Session, names: readonly string[]): NativeDevice[] {
  return names.map((name) => new NativeDevice(session, name, name, name === HOST));
}

/**
 * Makes these the devices of a session. Each is a new home, even under an old name: its worker may
 * have restarted, and lost the copies that other tensors keep there.
 */
export function setDevices(session: Session, names: readonly string[]): void {
  replaceDevices(session, devicesNamed(session, names));
}

export function localSession(): Session {
  if (local) return local;
  local = new Session();
  const names = local.deviceNames().filter((name) => /device:[CG]PU:/.test(name));
  if (names.length === 1) local.onlyDevice = HOST;
  const best = names.find((name) => name.includes("GPU")) ?? HOST;
  const standard = new NativeDevice(local, DEFAULT_DEVICE, best, best === HOST);
  replaceDevices(local, [...devicesNamed(local, names), standard]);
  return local;
}

/** TensorFlow lets a name leave out any of its parts. A bare "gpu" is WebGPU's. */
function fullNameOf(name: string): string | undefined {
  const match = /^[/A-Z]/.test(name) ? DEVICE_NAME.exec(name) : null;
  if (match === null) return undefined;
  const [, job = LOCAL_JOB, task = 0, type = "CPU", index = 0] = match;
  return `/job:${job}/replica:0/task:${Number(task)}/device:${type.toUpperCase()}:${Number(index)}`;
}

function deviceNamed(name: string): NativeDevice {
  const known = byName.get(name);
  if (known) return known;
  const isLocal = name === DEFAULT_DEVICE || name.startsWith(`/job:${LOCAL_JOB}/`);
  if (isLocal) localSession();
  if (byName.has(name)) return byName.get(name)!;
  const remedy = isLocal ? "listDevices() names those there are." : "Use connectCluster() first.";
  throw new TraceFnError("NOT_FOUND", `TensorFlow has no device "${name}". ${remedy}`);
}

function describe({ name, fullName }: NativeDevice): DeviceInfo {
  const description = `libtensorflow ${library().version} on ${fullName.split("device:")[1]}`;
  return { name, description, isSoftware: false };
}

export const tensorFlowProvider: Provider = {
  list() {
    try {
      return [...new Set([deviceNamed(DEFAULT_DEVICE), ...byName.values()])].map(describe);
    } catch (error) {
      // Deno may lack the permission to look for the library.
      if (error instanceof TraceFnError || (error as Error).name === "NotCapable") return [];
      throw error;
    }
  },
  open(given) {
    const name = given === DEFAULT_DEVICE ? given : fullNameOf(given);
    if (name === undefined) return undefined;
    if (name !== given) return engineNamed(name);
    deviceNamed(name);
    return new NativeEngine(name, () => deviceNamed(name));
  },
};

export function nativeEngineNamed(name: string): NativeEngine {
  const engine = engineNamed(name);
  if (engine instanceof NativeEngine) return engine;
  throw new TraceFnError(
    "INVALID_ARGUMENT",
    `${describeValue(name)} is no device of TensorFlow's.`,
  );
}

/** Runs `action` while a session has its devices' names, even those that a later one has taken. */
export function withNamesOf<T>(session: Session, action: () => T): T {
  const before = devices;
  replaceDevices(
    session,
    before.filter((device) => device.session === session),
  );
  try {
    return action();
  } finally {
    const added = devices.filter((device) => !before.includes(device));
    nameDevices([...before, ...added]);
  }
}

/** An op that only TensorFlow has, if the code runs under one of its devices. */
export function foreignOpInScope(name: string): Op | undefined {
  const device = currentScope()?.device;
  const engine = device === undefined ? undefined : engineNamed(device);
  return engine instanceof NativeEngine ? foreignOp(engine.device().session, name) : undefined;
}

/**
 * Drops the kernels and XLA programs that TensorFlow has compiled, with this process's hold on its
 * devices. Tensors and variables keep their values, and the next op starts afresh.
 */
export const resetTensorFlow = api("resetTensorFlow", "", (): void => {
  if (hasLaunches()) {
    const reason = "an asynchronous call is still running on TensorFlow. Await it first.";
    throw new TraceFnError("FAILED_PRECONDITION", reason);
  }
  for (const { c, context } of new Set(devices.map(({ session }) => session))) {
    c.TFE_ContextClearCaches(context);
  }
  if (local === undefined) return;
  const { c, context } = local;
  residency.spillAll();
  setDevices(local, []);
  deleteExecutors(local);
  local.close();
  local = undefined;
  c.TFE_DeleteContext(context);
});
