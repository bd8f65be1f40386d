/** What the user hears of where ops run: the policy, and the report. */
import type { Attrs } from "../abstract/attrs.js";
import { byteWidth, type DType, isDense, isFloat } from "../abstract/dtype.js";
import { Cell, type EagerTensor } from "../abstract/eager-tensor.js";
import { describeValue, invalid, TraceFnError, warn } from "../abstract/errors.js";
import { Lru } from "../abstract/lru.js";
import { api } from "../abstract/public.js";
import { sizeOf } from "../abstract/shape.js";
import { atPosition, here } from "../abstract/source-position.js";
import { formatType } from "../abstract/tensor-type.js";
import type { Detour } from "../lowering/place.js";
import type { Op } from "../ops/core/op.js";
import { calleeOf } from "../tracing/call.js";
import type { Node } from "../tracing/graph.js";

/** The op of `t.to()`. Its copy is asked for, so no policy objects to it. */
export const MOVE = "Snapshot";

const POLICIES = ["silent", "warn", "error"] as const;

export type DevicePolicy = (typeof POLICIES)[number];

/** Integers of at most this size are shapes, counters and seeds, which cross without a word. */
const MAX_BOOKKEEPING_BYTES = 64;

let policy: DevicePolicy = "silent";
const warned = new Lru<string, true>(1024);

export function checkPolicy(value: unknown): void {
  if (value === undefined || POLICIES.includes(value as DevicePolicy)) return;
  throw invalid(`devicePolicy must be "silent", "warn" or "error", not ${describeValue(value)}.`);
}

/** Changes the policy if one is given, and returns it. */
export function setPolicy(value: DevicePolicy | undefined): DevicePolicy {
  return (policy = value ?? policy);
}

function object(op: string, problem: string, remedy: string): void {
  const reason = `${problem}, and devicePolicy is "${policy}". ${remedy}`;
  const error = new TraceFnError("FAILED_PRECONDITION", reason, { op });
  if (policy === "error") throw error;
  if (!warned.get(error.message)) warn(error.message);
  warned.set(error.message, true);
}

/** Whether an op that is sent to `device` computes there with an input, and does not just move it. */
function needsInput(
  device: string,
  { op, attrs }: Pick<Node, "op" | "attrs">,
  index: number,
): boolean {
  if (op.name === MOVE || (op.name === "AssignVariableOp" && index === 0)) return false;
  const callee = calleeOf(op.name, attrs);
  if (callee === undefined) return true;
  const parameter = callee.parameters[index];
  return callee.nodes.some(
    (node) =>
      (node.device ?? device) === device &&
      node.inputs.some((input, i) => input === parameter && needsInput(device, node, i)),
  );
}

/** Applies the policy to the inputs of an op that the user's code runs on `device`. */
export function checkInputsAreOn(
  device: string,
  op: Op,
  inputs: readonly EagerTensor[],
  attrs: Attrs = {},
): void {
  if (policy === "silent") return;
  for (const [index, input] of inputs.entries()) {
    const { dtype, shape } = (input.payload instanceof Cell ? input.payload.value : input).type;
    if (input.isLiteral || input.device === device || !isDense(dtype)) continue;
    if (!isFloat(dtype) && sizeOf(shape) * byteWidth(dtype) <= MAX_BOOKKEEPING_BYTES) continue;
    if (input.storage.isOfTrace || !needsInput(device, { op, attrs }, index)) continue;
    const what = `${input.dtype === "resource" ? "a variable" : "an input"}`;
    object(
      op.name,
      `${what} (${formatType({ dtype, shape })}) must be copied from "${input.device}" to "${device}"`,
      `Make it under withDevice(), or move it with to("${device}").`,
    );
  }
}

/** One line of a placement report: the runs of one op from one place in the code. */
export interface OpPlacement {
  /** TensorFlow's name. */
  readonly op: string;
  /** That of its first result, or of its last input if it has none. */
  readonly dtype: DType;
  readonly device: string;
  /** Why it left the device of the code around it, if it did. */
  readonly reason: string | undefined;
  /** The `file:line:column` of the user's code. */
  readonly location: string | undefined;
  readonly count: number;
}

export interface PlacementReport {
  readonly ops: readonly OpPlacement[];
  /** How many ops ran on each device, and which ones left theirs and why. */
  toString(): string;
}

let recording: Map<string, OpPlacement> | undefined;
let currentReason: string | undefined;

export function isRecording(): boolean {
  return recording !== undefined;
}

export function notePlacement(device: string, nodes: readonly Node[]): void {
  for (const { op, inputs, outputs, position: location = here() } of recording ? nodes : []) {
    const dtype = (outputs[0] ?? inputs.at(-1))?.type.dtype;
    if (dtype === undefined) continue;
    const key = [op.name, dtype, device, currentReason, location].join();
    const count = (recording!.get(key)?.count ?? 0) + 1;
    recording!.set(key, { op: op.name, dtype, device, reason: currentReason, location, count });
  }
}

/** Runs `action`, which computes `first` and what follows it on another device. */
export function takeDetour<T>(
  { device, reason, isForced }: Detour,
  first: Pick<Node, "op" | "position">,
  action: () => T,
): T {
  if (isForced && policy !== "silent") {
    atPosition(first.position, () =>
      object(
        first.op.name,
        `it must run on "${device}" because ${reason}`,
        `Avoid that, or ask for it with withDevice("${device}", …).`,
      ),
    );
  }
  const outer = currentReason;
  currentReason = reason;
  try {
    return action();
  } finally {
    currentReason = outer;
  }
}

export function recordingInto<T>(lines: typeof recording, action: () => T): T {
  const outer = recording;
  recording = lines;
  try {
    return action();
  } finally {
    recording = outer;
  }
}

/** Calls `fn`, which must not be async, and says on which device each of its ops ran, and why. */
export const reportPlacement = api(
  "reportPlacement",
  "fn",
  (fn: () => unknown): PlacementReport => {
    if (typeof fn !== "function") throw invalid(`it takes a function, not ${describeValue(fn)}.`);
    const lines = new Map<string, OpPlacement>();
    if (recordingInto(lines, fn) instanceof Promise) {
      throw invalid("the function is async, and a report ends at its first await. Await outside.");
    }
    const ops = [...lines.values()];
    return Object.defineProperty({ ops }, "toString", { value: () => formatReport(ops) });
  },
);

function formatReport(ops: readonly OpPlacement[]): string {
  const totals = new Map<string, number>();
  for (const { device, count } of ops) totals.set(device, (totals.get(device) ?? 0) + count);
  const summary = [...totals].map(([device, count]) => `${count} on ${device}`).join(", ");
  const detours = ops
    .filter(({ reason }) => reason !== undefined)
    .map(({ op, dtype, device, reason, location, count }) => {
      const times = count > 1 ? ` ×${count}` : "";
      return `  ${op} (${dtype})${times} on ${device}: ${reason}${location ? ` (${location})` : ""}`;
    });
  return [`Ops run: ${summary || "none"}`, ...detours].join("\n");
}
