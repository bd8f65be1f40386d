/** TensorFlow's own collectives, across its devices. */
import type { AttrValue } from "../abstract/attrs.js";
import { EagerTensor } from "../abstract/eager-tensor.js";
import { sameShape, sizeOf } from "../abstract/shape.js";
import type { Task } from "../abstract/task.js";
import type { AttrKind } from "../ops/core/attr.js";
import { writeAttr } from "../proto/attr-proto.js";
import type { Collective } from "../runtime/engine.js";
import type { NativeDevice } from "./device.js";
import { type Invocation, invokeTogether } from "./invocation.js";
import { callable, type Session } from "./session.js";

/** Those that every collective has a kernel for. */
export const COLLECTIVE_DTYPES = ["float32", "float64", "int32", "int64"];

/** Where collectives meet: members find each other by equal keys. */
export interface Meeting {
  readonly size: number;
  readonly groupKey: number;
  /** A key stands for one collective on one type, for good. */
  instanceKey(description: string): number;
}

export function meeting(size: number, groupKey: number): Meeting {
  const keys = new Map<string, number>();
  const instanceKey = (description: string): number =>
    keys.get(description) ?? keys.set(description, keys.size + 1).size;
  return { size, groupKey, instanceKey };
}

const meetings = new WeakMap<Session, Map<string, Meeting>>();

/** After a worker was replaced, the groups that it was in must be formed anew. */
export function forgetMeetings(session: Session): void {
  meetings.delete(session);
}

function meetingOf(devices: readonly NativeDevice[]): Meeting {
  const [{ session }] = devices;
  const known = meetings.get(session) ?? meetings.set(session, new Map()).get(session)!;
  const key = String(devices.map(({ fullName }) => fullName));
  // Workers remember a group beyond its client, so its key must differ from every other client's.
  const [random] = crypto.getRandomValues(new Uint32Array(1));
  if (!known.has(key)) known.set(key, meeting(devices.length, random >>> 1));
  return known.get(key)!;
}

const integers = (shape: number[], ...values: readonly number[]): EagerTensor =>
  EagerTensor.of(Int32Array.from(values), "int32", shape);

/** Keeping a key's tensor spares its copy to a worker on each call. */
const keyTensors = new WeakMap<Meeting, Map<number, EagerTensor>>();

function keyTensor(group: Meeting, key: number): EagerTensor {
  const known = keyTensors.get(group) ?? keyTensors.set(group, new Map()).get(group)!;
  return known.get(key) ?? known.set(key, integers([], key)).get(key)!;
}

/** What one member runs. `isSource` says whether it is the one that a broadcast comes from. */
export function memberOf(
  group: Meeting,
  collective: Collective,
  device: NativeDevice,
  input: EagerTensor,
  isSource: boolean,
): Invocation {
  const { dtype, shape } = input.type;
  const instance = group.instanceKey(JSON.stringify([collective, dtype, shape]));
  const keys = [group.size, group.groupKey, instance].map((key) => keyTensor(group, key));
  const invocation = (
    op: string,
    inputs: EagerTensor[],
    own: [string, AttrKind, AttrValue][],
    result = shape,
  ): Invocation => {
    const timeout = device.session.collectiveSeconds;
    const all: typeof own = [["T", "type", dtype], ["timeout_seconds", "float", timeout], ...own];
    const attrs = all.map(([key, kind, x]) => ({
      key,
      value: writeAttr({ kind, isList: false }, x),
    }));
    const resultTypes = [{ dtype, shape: result }];
    return { device, callable: callable(op, attrs, 1), inputs, written: new Set(), resultTypes };
  };
  const noTokens: [string, AttrKind, AttrValue] = ["Nordering_token", "int", 0];
  if (collective.kind === "reduce") {
    const { reduction } = collective;
    return invocation(
      "CollectiveReduceV2",
      [input, ...keys],
      [
        noTokens,
        ["merge_op", "string", reduction === "max" ? "Max" : "Add"],
        ["final_op", "string", reduction === "mean" ? "Div" : "Id"],
      ],
    );
  }
  if (collective.kind === "gather") {
    const joined = shape.with(0, shape[0] * group.size);
    return invocation("CollectiveGatherV2", [input, ...keys], [noTokens], joined);
  }
  if (isSource) return invocation("CollectiveBcastSendV2", [input, ...keys], []);
  const sizes = integers([shape.length], ...shape);
  return invocation("CollectiveBcastRecvV2", [...keys, sizes], [["Tshape", "type", "int32"]]);
}

/** TensorFlow ranks the members by their names, and gathers in that order. */
function areRanked(devices: readonly NativeDevice[]): boolean {
  const names = devices.map(({ fullName }) => fullName);
  return names.every((name, i) => !/\d\d/.test(name) && (i === 0 || names[i - 1] < name));
}

/** Undefined unless the devices are distinct and of one session, and the tensors of one type. */
export function collect(
  collective: Collective,
  inputs: readonly EagerTensor[],
  devices: readonly NativeDevice[],
): Task<EagerTensor[]> | undefined {
  const { dtype, shape } = inputs[0].type;
  const fit =
    devices.length > 1 &&
    new Set(devices.map(({ fullName }) => fullName)).size === devices.length &&
    devices.every(({ session }) => session === devices[0].session) &&
    COLLECTIVE_DTYPES.includes(dtype) &&
    sizeOf(shape) > 0 &&
    inputs.every(({ type }) => type.dtype === dtype && sameShape(type.shape, shape)) &&
    (collective.kind !== "gather" || (shape.length > 0 && areRanked(devices)));
  if (!fit) return undefined;
  const source = collective.kind === "broadcast" ? collective.source : undefined;
  const group = meetingOf(devices);
  const members = devices.map((x, i) => memberOf(group, collective, x, inputs[i], i === source));
  return (function* () {
    return (yield* invokeTogether(members)).flat();
  })();
}
