/**
 * Finds the tasks that can run together, band of rows by band of rows, so that what one writes is
 * still in the cache when the next reads it. That changes no bit of any result.
 */
import type { PlanBuffer } from "../../kernel-ir/plan.js";
import type { Task } from "../launches.js";
import { greatestCommonDivisor as gcd } from "../routines/window.js";
import { rowsOf } from "./rows.js";

/** Bounds a job's arguments and code, and the time that finding it takes. */
const MAX_MEMBERS = 32;
/** How many of the latest groups a task may join. */
const WINDOW = 8;
/** In nanoseconds. Cheaper work stays in the cache, and on one thread, as it is. */
const LEAST_COST = 8_000;
/** A group must fall into a band for each such cost, up to a few a thread, or threads would idle. */
const COST_OF_A_BAND = 40_000;
const ENOUGH_BANDS_A_THREAD = 3;
/** How much of the threads' time is used at least, when the rows do not divide among them. */
const LEAST_BALANCE = 0.92;
/** How much those bands may add to the work. */
const MAX_OVERHEAD = 0.2;

const ONE_PIECE = { items: 1, itemCost: 0, leastItems: 1, bandCost: 0 };

/** What a group does with one buffer. */
interface Use {
  readonly writes: boolean;
  /** How many rows all of the group's touches keep to. */
  readonly rows: number;
  readonly tasks: number;
}

export class Group {
  /** How many rows every member falls into. */
  readonly rows: number;
  /** The size of each buffer that passes from one member to another. */
  readonly passed = new Map<number, number>();
  /** In nanoseconds: the work, and what each band adds to it. */
  readonly cost: number = 0;
  readonly bandCost: number = 0;
  /** With more bands than this, some member would run badly. */
  readonly mostBands: number = Infinity;

  constructor(
    readonly tasks: readonly Task[],
    private readonly uses: ReadonlyMap<number, Use>,
    private readonly memory: Memory,
  ) {
    let rows = 0;
    for (const { byRows } of tasks) {
      const { items, itemCost, leastItems, bandCost } = byRows ?? ONE_PIECE;
      this.bandCost += bandCost;
      rows = gcd(rows, items);
      this.cost += items * itemCost;
      this.mostBands = Math.min(this.mostBands, Math.floor(items / leastItems));
    }
    for (const [buffer, use] of uses) {
      if (!use.writes || use.tasks === 1) continue;
      rows = gcd(rows, use.rows);
      this.passed.set(buffer, memory.bytesOf(buffer));
    }
    this.rows = rows;
    this.mostBands = Math.min(this.mostBands, rows);
  }

  static of(task: Task, memory: Memory): Group {
    const uses = new Map<number, Use>();
    for (const touch of task.touches) {
      const buffer = memory.homeOf(touch.buffer);
      const use = { writes: touch.writes, rows: rowsOf(touch, memory.bytesOf(buffer)), tasks: 1 };
      uses.set(buffer, { ...both(use, uses.get(buffer)), tasks: 1 });
    }
    return new Group([task], uses, memory);
  }

  followedBy(next: Group): Group {
    const uses = new Map(this.uses);
    for (const [buffer, use] of next.uses) uses.set(buffer, both(use, uses.get(buffer)));
    return new Group([...this.tasks, ...next.tasks], uses, this.memory);
  }

  /** Whether the two must keep their order. Nothing passes a check, which guards what follows. */
  conflictsWith(other: Group): boolean {
    if (this.#isCheck || other.#isCheck) return true;
    for (const [buffer, { writes }] of this.uses) {
      const use = other.uses.get(buffer);
      if (use && (writes || use.writes)) return true;
    }
    return false;
  }

  runsWellOn(threads: number): boolean {
    const { tasks, rows, cost, bandCost, mostBands } = this;
    const wanted = Math.max(2, Math.floor(cost / COST_OF_A_BAND));
    const needed = Math.min(wanted, ENOUGH_BANDS_A_THREAD * threads);
    const busy = Math.min(wanted, threads);
    return (
      tasks.length <= MAX_MEMBERS &&
      mostBands >= needed &&
      rows >= LEAST_BALANCE * busy * Math.ceil(rows / busy) &&
      needed * bandCost <= MAX_OVERHEAD * Math.max(cost, LEAST_COST)
    );
  }

  get #isCheck(): boolean {
    return this.tasks[0].launches[0]?.kind === "check";
  }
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

/** In an order in which they can run. A group of one task is no band job. */
export function groupTasks(
  tasks: readonly Task[],
  buffers: readonly PlanBuffer[],
  threads: number,
): Group[] {
  const memory = new Memory(buffers);
  const groups: Group[] = [];
  for (const task of tasks) {
    const alone = Group.of(task, memory);
    if (!joinEarlier(groups, alone, threads)) groups.push(alone);
  }
  return groups.flatMap((group) =>
    group.cost < LEAST_COST ? group.tasks.map((task) => Group.of(task, memory)) : group,
  );
}

/** Adds `next` to a group whose data it shares. That moves last if `next` needs a later one too. */
function joinEarlier(groups: Group[], next: Group, threads: number): boolean {
  let mustMove = false;
  for (let i = groups.length - 1; i >= 0 && i >= groups.length - WINDOW; i--) {
    const group = groups[i];
    if (!next.conflictsWith(group)) continue;
    const isStuck = mustMove && groups.slice(i + 1).some((later) => group.conflictsWith(later));
    const joined = isStuck ? undefined : group.followedBy(next);
    if (joined?.runsWellOn(threads)) {
      groups.splice(i, 1);
      groups.splice(mustMove ? groups.length : i, 0, joined);
      return true;
    }
    mustMove = true;
  }
  return false;
}
