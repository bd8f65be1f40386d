/** A task that runs the same program as the others, and meets them in collectives. */
import { TraceFnError } from "../../abstract/errors.js";
import { addPeers, collectivesOf } from "../../ops/collective/collectives.js";
import { nativeEngineNamed, setDevices } from "../provider.js";
import { Session } from "../session.js";
import { applySettings } from "../settings.js";
import { ClusterPeers } from "./peers.js";
import { freePort } from "./server.js";
import { findSelf, membersOf, serverDef, specOrDefault } from "./spec.js";
import type { ClusterSpec, ClusterTask, JoinOptions } from "./types.js";
import { awaitMembers, checkDurations, Watchdog } from "./watchdog.js";

const REMEDY = "Restart all the tasks.";

/** All the tasks answer, so one of them has not made the call. */
function explainAbsence(error: TraceFnError, timeoutMs: number): TraceFnError {
  if (error.code !== "DEADLINE_EXCEEDED" || error.cause) return error;
  const reason =
    `not every task made this call, with the same dtype and shape, within ${timeoutMs} ms. ` +
    "Raise timeoutMs if some are only slower. " +
    REMEDY;
  return new TraceFnError(error.code, reason, { cause: error });
}

export async function join(
  spec: ClusterSpec | undefined,
  options: JoinOptions,
): Promise<ClusterTask> {
  const { timeoutMs = 10_000, startupTimeoutMs = 60_000 } = options;
  checkDurations({ timeoutMs, startupTimeoutMs });
  const members = membersOf(specOrDefault(spec));
  const self = findSelf(members, options.job, options.task);
  const session = new Session();
  const { c, context, status } = session;
  await freePort(self.port);
  const def = serverDef(members, self, applySettings(c));
  status.check(c.TFE_EnableCollectiveOps(context, def, def.length, status.pointer));
  await awaitMembers(members, startupTimeoutMs);

  const watchdog = await Watchdog.start(members, timeoutMs);
  status.explain = (error) => explainAbsence(watchdog.explain(error, REMEDY), timeoutMs);
  session.collectiveSeconds = timeoutMs / 1000;
  const devices = session.deviceNames().filter((name) => name.startsWith(`${self.name}/`));
  setDevices(session, devices);
  const device = devices.find((name) => name.includes("GPU")) ?? devices[0];
  const [rank, size] = [members.indexOf(self), members.length];
  const peers = new ClusterPeers(nativeEngineNamed(device).device(), rank, size);
  return { rank, size, device, ...collectivesOf(addPeers(peers)) };
}
