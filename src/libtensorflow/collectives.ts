/** TensorFlow's own collectives, across its devices. */
import { EagerTensor } from "../abstract/eager-tensor.js";
import { sameShape, sizeOf } from "../abstract/shape.js";
import type { Task } from "../abstract/task.js";
import type { Collective } from "../ops/collective/collectives.js";
import type { AttrEntries, Draft } from "../proto/schema.js";
import type { NativeDevice } from "./device.js";
import { type Invocation, invokeTogether } from "./invocation.js";
import { attrEntry, callable, type Session } from "./session.js";

/** Those that every collective has a kernel for. */
export const COLLECTIVE_DTYPES = ["float32", "float64", "int32", "int64"];

/** One device's part in a collective. */
export interface Participant {
  readonly device: NativeDevice;
  readonly input: EagerTensor;
  /** Whether it is the one that a broadcast comes from. */
  readonly isSource: boolean;
}

const integers = (shape: number[], ...values: readonly number[]): EagerTensor =>
  EagerTensor.of(Int32Array.from(values), "int32", shape);

/** FNV-1a, in 31 bits. */
function hashOf(text: string): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return hash >>> 1;
}

/** Where collectives meet. Members find each other by equal keys. */
export class Meeting {
  /** A key stands for one collective on one type, for good. */
  readonly #meanings = new Map<number, string>();
  readonly #inUse = new Set<number>();
  /** Keeping a key's tensor spares its copy to a worker on each call. */
  readonly #tensors = new Map<number, EagerTensor>();

  constructor(
    readonly size: number,
    private readonly groupKey: number,
  ) {}

  /** Runs the parts of this process. Only collectives with the same `channel` meet. */
  *hold(collective: Collective, parts: readonly Participant[], channel = ""): Task<EagerTensor[]> {
    const { dtype, shape } = parts[0].input.type;
    const instance = this.#reserve(JSON.stringify([collective, dtype, shape, channel]));
    const keys = [this.size, this.groupKey, instance].map((key) => this.#tensorOf(key));
    try {
      const invocations = parts.map((part) => invocationOf(collective, part, this.size, keys));
      return (yield* invokeTogether(invocations)).flat();
    } finally {
      this.#inUse.delete(instance);
    }
  }

  /**
   * Processes agree on a key because it follows from its meaning, so unlike calls never meet. Two
   * collectives under one key at once would get each other's tensors.
   */
  #reserve(meaning: string): number {
    for (let lane = 0; ; lane++) {
      const key = hashOf(`${meaning} ${lane}`);
      if (this.#inUse.has(key) || (this.#meanings.get(key) ?? meaning) !== meaning) continue;
      this.#meanings.set(key, meaning);
      this.#inUse.add(key);
      return key;
    }
  }

  #tensorOf(key: number): EagerTensor {
    return this.#tensors.get(key) ?? this.#tensors.set(key, integers([], key)).get(key)!;
  }
}

function invocationOf(
  collective: Collective,
  { device, input, isSource }: Participant,
  size: number,
  keys: readonly EagerTensor[],
): Invocation {
  const { dtype, shape } = input.type;
  const invocation = (
    op: string,
    inputs: EagerTensor[],
    own: Draft<AttrEntries>,
    result = shape,
  ): Invocation => {
    const timeout = attrEntry("timeout_seconds", "float", device.session.collectiveSeconds);
    const attrs = [attrEntry("T", "type", dtype), timeout, ...own];
    const resultTypes = [{ dtype, shape: result }];
    return { device, callable: callable(op, attrs, 1), inputs, written: new Set(), resultTypes };
  };
  const noTokens = attrEntry("Nordering_token", "int", 0);
  if (collective.kind === "reduce") {
    const { reduction } = collective;
    const merge = attrEntry("merge_op", "string", reduction === "max" ? "Max" : "Add");
    const final = attrEntry("final_op", "string", reduction === "mean" ? "Div" : "Id");
    return invocation("CollectiveReduceV2", [input, ...keys], [noTokens, merge, final]);
  }
  if (collective.kind === "gather") {
    const joined = shape.with(0, shape[0] * size);
    return invocation("CollectiveGatherV2", [input, ...keys], [noTokens], joined);
  }
  if (isSource) return invocation("CollectiveBcastSendV2", [input, ...keys], []);
  const [sizes, itsType] = [
    integers([shape.length], ...shape),
    attrEntry("Tshape", "type", "int32"),
  ];
  return invocation("CollectiveBcastRecvV2", [...keys, sizes], [itsType]);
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
  if (!known.has(key)) {
    // Workers remember a group beyond its client, so its key must differ from every other client's.
    const [random] = crypto.getRandomValues(new Uint32Array(1));
    known.set(key, new Meeting(devices.length, random >>> 1));
  }
  return known.get(key)!;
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
  const parts = devices.map((device, i) => ({ device, input: inputs[i], isSource: i === source }));
  return meetingOf(devices).hold(collective, parts);
}
