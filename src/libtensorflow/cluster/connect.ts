/** A client's connection to workers. */
import { setTimeout as delay } from "node:timers/promises";
import { describeValue, invalid, TraceFnError } from "../../abstract/errors.js";
import { apiMethod } from "../../abstract/public.js";
import type { TensorLike } from "../../ops/core/call.js";
import { forgetMeetings } from "../collectives.js";
import { library } from "../library.js";
import { nativeEngineNamed, setDevices } from "../provider.js";
import { Session } from "../session.js";
import { applySettings } from "../settings.js";
import { probe } from "./probe.js";
import { freePort } from "./server.js";
import { openSharedVariable } from "./shared-variable.js";
import {
  addressOf,
  CLIENT_JOB,
  type Member,
  memberAt,
  membersOf,
  serverDef,
  specOrDefault,
} from "./spec.js";
import type { Cluster, ClusterSpec, ConnectOptions, SharedVariable } from "./types.js";
import { awaitMembers, checkDurations, Watchdog } from "./watchdog.js";

const REMEDY = "Once it runs again, call the cluster's update().";
/** For so long gRPC remembers that an address refused it. */
const RECONNECT_MS = 1300;

type Settings = Required<Omit<ConnectOptions, "address" | "trustedNetwork">>;

class Connection implements Cluster {
  devices: readonly string[] = [];
  readonly #session = new Session();
  #members: readonly Member[] = [];
  #watchdog: Watchdog | undefined;

  constructor(
    private readonly self: Member,
    private readonly settings: Settings,
  ) {
    const session = this.#session;
    session.collectiveSeconds = settings.timeoutMs / 1000;
    session.status.explain = (error) =>
      this.#watchdog?.explain(error, REMEDY, session.lastDevice) ?? error;
  }

  /** The members must have answered just now. */
  async define(members: readonly Member[]): Promise<void> {
    const { timeoutMs, keepAliveMs, isolate } = this.settings;
    const watchdog = await Watchdog.start(members, timeoutMs);
    this.#watchdog?.stop();
    this.#watchdog = watchdog;

    const session = this.#session;
    // It may have been closed while this waited.
    if (!session.isOpen) watchdog.stop();
    const { c, context, status } = session;
    const def = serverDef(members, this.self, {
      ...applySettings(c),
      isolate_session_state: isolate,
    });
    const send =
      this.#members.length > 0 ? c.TFE_ContextUpdateServerDef : c.TFE_ContextSetServerDef;
    status.check(send(context, Math.ceil(keepAliveMs / 1000), def, def.length, status.pointer));
    this.#members = members;

    const names = session.deviceNames();
    this.devices = members.flatMap(({ name }) =>
      names.filter((x) => x.startsWith(`${name}/`)).sort(),
    );
    setDevices(session, this.devices);
    forgetMeetings(session);
  }

  async checkAlive(): Promise<Record<string, boolean>> {
    const ask = async (member: Member): Promise<[string, boolean]> => {
      return [member.name, (await probe(member, this.settings.timeoutMs)) !== undefined];
    };
    return Object.fromEntries(await Promise.all(this.#members.map(ask)));
  }

  async update(spec?: ClusterSpec): Promise<void> {
    this.#checkOpen();
    const members = spec === undefined ? this.#members : membersOf(spec);
    const deadline = performance.now() + this.settings.startupTimeoutMs;
    for (;;) {
      await awaitMembers(members, Math.max(1, Math.round(deadline - performance.now())));
      await delay(RECONNECT_MS);
      try {
        return await this.define(members);
      } catch (error) {
        const isEarly = error instanceof TraceFnError && error.code === "UNAVAILABLE";
        if (!isEarly || performance.now() > deadline) throw error;
      }
    }
  }

  @apiMethod("name, initial, { device }")
  sharedVariable(
    name: string,
    initial: TensorLike,
    options: { device?: string } = {},
  ): SharedVariable {
    this.#checkOpen();
    const device = nativeEngineNamed(options.device ?? this.devices[0]).name;
    if (this.devices.includes(device))
      return openSharedVariable(this.#session, device, name, initial);
    throw invalid(`${describeValue(device)} is not one of this cluster's devices.`);
  }

  #checkOpen(): void {
    if (!this.#session.isOpen)
      throw new TraceFnError("FAILED_PRECONDITION", "the cluster is closed.");
  }

  close(): void {
    this.#watchdog?.stop();
    this.devices = [];
    setDevices(this.#session, []);
    this.#session.close();
  }
}

export async function connect(
  spec: ClusterSpec | undefined,
  options: ConnectOptions,
): Promise<Cluster> {
  const {
    timeoutMs = 10_000,
    startupTimeoutMs = 60_000,
    keepAliveMs = 600_000,
    isolate = false,
  } = options;
  checkDurations({ timeoutMs, startupTimeoutMs, keepAliveMs });
  if (typeof isolate !== "boolean") throw invalid("isolate must be true or false.");
  const members = membersOf(specOrDefault(spec));
  const given =
    options.address === undefined ? undefined : memberAt(CLIENT_JOB, 0, options.address);
  library();
  const ownHost = await awaitMembers(members, startupTimeoutMs);
  const address = addressOf({
    host: given?.host ?? ownHost,
    port: await freePort(given?.port ?? 0),
  });
  const settings = { timeoutMs, startupTimeoutMs, keepAliveMs, isolate };
  const connection = new Connection(memberAt(CLIENT_JOB, 0, address), settings);
  try {
    await connection.define(members);
  } catch (error) {
    connection.close();
    throw error;
  }
  return connection;
}
