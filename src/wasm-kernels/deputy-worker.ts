/** The deputy. It has a pool of its own, so that its caller's ops never wait for its jobs. */
import { parentPort, workerData } from "node:worker_threads";
import { STACK_BYTES } from "./code.js";
import { attempt, type DeputyData, type Errand, type Order } from "./deputy-protocol.js";
import { type EntryTable, entryTable } from "./entry-table.js";
import { PAGE_BYTES } from "./heap.js";
import type { Launcher } from "./launcher.js";
import { Pool } from "./pool.js";

const { memory, routines, cores } = workerData as DeputyData;
const spareBlocks: number[] = [];
let buffer = memory.buffer;

const heap = {
  memory,
  size: 0,
  bytesAt: (address: number, length: number) => new Uint8Array(buffer, address, length),
  wordsAt: (address: number, length: number) => new Int32Array(buffer, address, length),
};

interface Equipment extends Launcher {
  readonly pool: Pool;
  readonly entryOf: EntryTable;
}

function setUp(): Equipment {
  const reserveForGood = (): number => spareBlocks.pop()!;
  const [argsAddress, stackTop] = [reserveForGood(), reserveForGood() + STACK_BYTES];
  return {
    heap,
    argsAddress,
    args: heap.wordsAt(argsAddress, STACK_BYTES / 4),
    pool: new Pool(heap, { reserveForGood }, () => routines, cores),
    entryOf: entryTable({ memory, routines, stackTop, thread: 0 }),
  };
}

let own: Equipment | undefined;

function prepare(order: Order): [Errand, Launcher] {
  // Growing by nothing makes this thread take note of what another one has grown.
  if (order.heapBytes > heap.size) {
    heap.size = memory.grow(0) * PAGE_BYTES;
    buffer = memory.buffer;
  }
  const { pool, entryOf } = (own ??= setUp());
  pool.threads = order.threads;
  const launches = order.launches.map((launch) => {
    if (launch.kind === "check") return launch;
    const { id, bytes } = launch.entry;
    const run = entryOf(id, () => bytes as Uint8Array<ArrayBuffer>);
    return { ...launch, entry: { id, bytes, run } };
  });
  return [{ ...order, launches }, own];
}

parentPort!.on("message", (order: Order) => {
  spareBlocks.push(...order.blocks);
  attempt(order.status, () => prepare(order));
  parentPort!.postMessage(null);
});
