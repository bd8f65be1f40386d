/**
 * Finds the tasks that can run together, band of rows by band of rows, so that what one writes is
 * still in the cache when the next reads it. That changes no bit of any result.
 */
import type { PlanBuffer } from "../../kernel-ir/plan.js";
import type { RowLaunch, Task } from "../launches.js";
import { greatestCommonDivisor as gcd } from "../routines/window.js";
import { rowsOf } from "./rows.js";
import { type Banding, chooseBanding, timeApart, totalCost, type Work } from "./timing.js";

/** Bounds a job's arguments and code, and the time that finding it takes. */
const MAX_MEMBERS = 32;
/** How many of the latest groups a task may join. */
const WINDOW = 8;
/** In nanoseconds. Cheaper work stays in the cache, and on one thread, as it is. */
const LEAST_COST = 8_000;
/** The guesses are no better than this share of a job's time, and in doubt bands save memory. */
const TOLERANCE = 0.1;
/** Rows this long, such as whole images, fit no cache, and keep later steps from finer bands. */
const MAX_ROW_BYTES = 2 ** 19;

/** What a group does with one buffer. */
interface Use {
  readonly writes: boolean;
  /** How many rows all of the group's touches keep to. */
  readonly rows: number;
  readonly tasks: number;
}

/** Tasks that run as one job. */
export interface Group {
  readonly tasks: readonly Task[];
  readonly uses: ReadonlyMap<number, Use>;
  /** Absent for a task that runs alone. */
  readonly job?: Job;
}

export interface Job extends Work, Banding {
  /** How much sooner it is done than its members alone would be. */
  readonly gain: number;
}

function alone(task: Task, memory: Memory): Group {
  const uses = new Map<number, Use>();
  for (const touch of task.touches) {
    const buffer = memory.homeOf(touch.buffer);
    const use = { writes: touch.writes, rows: rowsOf(touch, memory.bytesOf(buffer)), tasks: 1 };
    uses.set(buffer, { ...both(use, uses.get(buffer)), tasks: 1 });
  }
  return { tasks: [task], uses };
}

/** Undefined unless the two can be one job, and gain by it. */
function joined(first: Group, next: Group, memory: Memory, threads: number): Group | undefined {
  const tasks = [...first.tasks, ...next.tasks];
  const members = tasks.map(({ byRows }) => byRows);
  if (tasks.length > MAX_MEMBERS || !members.every((member) => member !== undefined))
    return undefined;
  const uses = new Map(first.uses);
  for (const [buffer, use] of next.uses) uses.set(buffer, both(use, uses.get(buffer)));
  let rows = members.reduce((common, { items }) => gcd(common, items), 0);
  const passed = new Map<number, number>();
  for (const [buffer, use] of uses) {
    if (!use.writes || use.tasks === 1) continue;
    rows = gcd(rows, use.rows);
    passed.set(buffer, memory.bytesOf(buffer));
  }
  if (rows < 2 || members.some((member) => member.itemCost === 0)) return undefined;
  const isCoarse = [...uses].some(
    ([buffer, { writes }]) => writes && memory.bytesOf(buffer) > rows * MAX_ROW_BYTES,
  );
  if (isCoarse) return undefined;
  const work = { members, rows, passed };
  const banding = chooseBanding(work, threads);
  const gain = timeApart(work, threads) - banding.time;
  const pays = gain > Math.max(0, first.job?.gain ?? 0) - TOLERANCE * banding.time;
  return pays ? { tasks, uses, job: { ...work, ...banding, gain } } : undefined;
}

/** Whether the two must keep their order. Nothing passes a check, which guards what follows. */
function conflict(a: Group, b: Group): boolean {
  if ([a, b].some(({ tasks }) => tasks[0].launches[0]?.kind === "check")) return true;
  for (const [buffer, { writes }] of a.uses) {
    const use = b.uses.get(buffer);
    if (use && (writes || use.writes)) return true;
  }
  return false;
}

function both(use: Use, other: Use | undefined): Use {
  if (other === undefined) return use;
  const { writes, rows, tasks } = other;
  return { writes: writes || use.writes, rows: gcd(rows, use.rows), tasks: tasks + use.tasks };
}

/** The buffers of a plan. A variable's old value and its new one may be the same memory. */
class Memory {
  readonly #successors = new Map<number, number>();

  constructor(private readonly buffers: readonly PlanBuffer[]) {
    buffers.forEach((buffer, index) => {
      if (buffer.kind === "result" && buffer.replaces !== undefined) {
        this.#successors.set(buffer.replaces, index);
      }
    });
  }

  homeOf(buffer: number): number {
    return this.#successors.get(buffer) ?? buffer;
  }

  /** It is 0 for what is only read, which may be read in any order. */
  bytesOf(index: number): number {
    const buffer = this.buffers[index];
    return "bytes" in buffer ? buffer.bytes : 0;
  }
}

/** In an order in which they can run. */
export function groupTasks(
  tasks: readonly Task[],
  buffers: readonly PlanBuffer[],
  threads: number,
): Group[] {
  const memory = new Memory(buffers);
  const groups: Group[] = [];

  /** Adds `next` to the group with which it shares most. That moves last if `next` needs a later one. */
  const joinsEarlier = (next: Group): boolean => {
    const needed = groups.slice(-WINDOW).filter((group) => conflict(next, group));
    const sharedBytes = ({ uses }: Group): number =>
      [...next.uses.keys()].reduce((sum, x) => sum + (uses.has(x) ? memory.bytesOf(x) : 0), 0);
    for (const group of needed.toReversed().sort((a, b) => sharedBytes(b) - sharedBytes(a))) {
      const at = groups.lastIndexOf(group);
      const mustMove = group !== needed.at(-1);
      if (mustMove && groups.slice(at + 1).some((later) => conflict(group, later))) continue;
      const larger = joined(group, next, memory, threads);
      if (larger === undefined) continue;
      groups.splice(at, 1);
      groups.splice(mustMove ? groups.length : at, 0, larger);
      return true;
    }
    return false;
  };

  const candidates = tasks.flatMap(({ byRows }) => byRows ?? []);
  const isTiny = (launch: RowLaunch): boolean => totalCost([launch]) * MAX_MEMBERS < LEAST_COST;
  const isSmall = totalCost(candidates) < LEAST_COST || candidates.every(isTiny);
  for (const task of tasks) {
    const next = alone(task, memory);
    if (isSmall || !joinsEarlier(next)) groups.push(next);
  }
  return groups.flatMap((group) =>
    group.job && totalCost(group.job.members) < LEAST_COST
      ? group.tasks.map((task) => alone(task, memory))
      : group,
  );
}
