/** A task that runs the same program as the others, and meets them in collectives. */
import { currentContext } from "../../abstract/context.js";
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { describeValue, invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import { Tensor } from "../../abstract/tensor.js";
import { identity } from "../../ops/array/identity.js";
import type { Collective } from "../../runtime/engine.js";
import { COLLECTIVE_DTYPES, meeting, memberOf } from "../collectives.js";
import { invoke } from "../invocation.js";
import { nativeEngineNamed, setDevices } from "../provider.js";
import { Session } from "../session.js";
import { applySettings } from "../settings.js";
import { freePort } from "./server.js";
import { findSelf, membersOf, serverDef, specOrDefault } from "./spec.js";
import type { ClusterSpec, ClusterTask, JoinOptions } from "./types.js";
import { awaitMembers, checkDurations, Watchdog } from "./watchdog.js";

/** The one group of all the tasks. */
const GROUP_KEY = 1;

function operandOf(x: Tensor): EagerTensor {
  if (currentContext().parent !== null) {
    throw invalid("tasks meet only outside traces and tapes. Return the tensor, and pass it then.");
  }
  if (x instanceof Tensor && COLLECTIVE_DTYPES.includes(x.dtype)) return identity(x) as EagerTensor;
  const found = x instanceof Tensor ? x.dtype : describeValue(x);
  throw invalid(`it takes a tensor of ${COLLECTIVE_DTYPES.join(", ")}, not ${found}.`);
}

function taskOn(device: string, rank: number, size: number): ClusterTask {
  const [group, engine] = [meeting(size, GROUP_KEY), nativeEngineNamed(device)];
  const meet = (collective: Collective, x: Tensor): Tensor => {
    const input = operandOf(x);
    if (collective.kind === "gather" && input.rank === 0)
      throw invalid("a scalar has no first axis.");
    const isSource = collective.kind === "broadcast" && collective.source === rank;
    return size === 1
      ? input
      : invoke(memberOf(group, collective, engine.device(), input, isSource))[0];
  };
  return {
    rank,
    size,
    device,
    allReduce: api(
      "allReduce",
      "x, { reduction }",
      (x: Tensor, { reduction = "sum" }: { reduction?: "sum" | "mean" | "max" } = {}) => {
        if (["sum", "mean", "max"].includes(reduction))
          return meet({ kind: "reduce", reduction }, x);
        throw invalid(`reduction must be "sum", "mean" or "max", not ${describeValue(reduction)}.`);
      },
    ),
    allGather: api("allGather", "x", (x: Tensor) => meet({ kind: "gather" }, x)),
    broadcastFrom: api("broadcastFrom", "x, source", (x: Tensor, source: number) => {
      if (Number.isInteger(source) && source >= 0 && source < size)
        return meet({ kind: "broadcast", source }, x);
      throw invalid(`source must be a rank below ${size}, not ${describeValue(source)}.`);
    }),
  };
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
  status.explain = (error) => watchdog.explain(error, "Restart all the tasks.");
  session.collectiveSeconds = timeoutMs / 1000;
  const devices = session.deviceNames().filter((name) => name.startsWith(`${self.name}/`));
  setDevices(session, devices);
  const device = devices.find((name) => name.includes("GPU")) ?? devices[0];
  return taskOn(device, members.indexOf(self), members.length);
}
