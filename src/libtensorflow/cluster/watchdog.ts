/** Waits for tasks to come up, and names those that fail later. */
import { once } from "node:events";
import type { Worker } from "node:worker_threads";
import { describeValue, type ErrorCode, invalid, TraceFnError } from "../../abstract/errors.js";
import { startWorker } from "../../abstract/workers.js";
import { probe } from "./probe.js";
import { describeMembers, type Member } from "./spec.js";
import type { WatchdogData } from "./watchdog-worker.js";

const RETRY_MS = 200;
const ROLL_CALL_MS = 1000;
const MAX_TIMER_MS = 2 ** 31 - 1;

/** What the loss of a task can look like, to it or to its partners in a collective. */
// prettier-ignore
const SYMPTOMS: readonly ErrorCode[] = [
  "UNAVAILABLE", "DEADLINE_EXCEEDED", "ABORTED", "CANCELLED", "UNKNOWN", "INTERNAL", "FAILED_PRECONDITION",
];
const RESTARTED =
  /Unable to find a context_id|Unable to find the relevant tensor remote_handle|remote workers have been restarted/;

export function checkDurations(durations: Readonly<Record<string, unknown>>): void {
  for (const [name, ms] of Object.entries(durations)) {
    if (typeof ms === "number" && ms > 0 && ms <= MAX_TIMER_MS) continue;
    throw invalid(
      `${name} must be from 1 to ${MAX_TIMER_MS} milliseconds, not ${describeValue(ms)}.`,
    );
  }
}

/** Gives the address of this machine from which the first of them is reached. */
export async function awaitMembers(members: readonly Member[], timeoutMs: number): Promise<string> {
  const deadline = performance.now() + timeoutMs;
  const answers = await Promise.all(
    members.map(async (member) => {
      for (;;) {
        const answer = await probe(member, Math.max(RETRY_MS, deadline - performance.now()));
        if (answer !== undefined || performance.now() >= deadline) return answer;
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }),
  );
  const silent = members.filter((_, i) => answers[i] === undefined);
  if (silent.length === 0) return answers[0]!;
  throw new TraceFnError(
    "DEADLINE_EXCEEDED",
    `${describeMembers(silent)} did not answer within ${timeoutMs} ms. ` +
      "Start it, as with `tracefn worker`, or raise startupTimeoutMs.",
  );
}

export class Watchdog {
  private constructor(
    private readonly worker: Worker,
    private readonly data: WatchdogData,
  ) {}

  static async start(members: readonly Member[], timeoutMs: number): Promise<Watchdog> {
    const state = new Int32Array(new SharedArrayBuffer(4 * (members.length + 1)));
    const workerData: WatchdogData = { members, timeoutMs, state };
    const worker = startWorker("libtensorflow/cluster/watchdog-worker", workerData);
    worker.ref();
    await once(worker, "message");
    worker.unref();
    return new Watchdog(worker, workerData);
  }

  stop(): void {
    void this.worker.terminate();
  }

  /** Replaces gRPC's words for the loss of a task by its name and the remedy. */
  explain(error: TraceFnError, remedy: string, device = "a worker"): TraceFnError {
    if (RESTARTED.test(error.reason)) {
      const reason = `${device} has restarted, and lost its tensors. ${remedy}`;
      return new TraceFnError("UNAVAILABLE", reason, { cause: error });
    }
    const silent = SYMPTOMS.includes(error.code) ? this.#silentMembers() : [];
    if (silent.length === 0) return error;
    const code = error.code === "DEADLINE_EXCEEDED" ? error.code : "UNAVAILABLE";
    const reason = `${describeMembers(silent)} does not answer. ${remedy}`;
    return new TraceFnError(code, reason, { cause: error });
  }

  #silentMembers(): Member[] {
    const { members, state } = this.data;
    const rollCalls = Atomics.load(state, members.length);
    this.worker.postMessage(ROLL_CALL_MS);
    Atomics.wait(state, members.length, rollCalls, 2 * ROLL_CALL_MS);
    return members.filter((_, i) => Atomics.load(state, i) === 1);
  }
}
