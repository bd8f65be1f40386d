/** A thread of the pool. It never returns to its event loop. */
import { workerData } from "node:worker_threads";
import { Lru } from "../abstract/lru.js";
import { bandRunner } from "./bands/runner.js";
import { type EntryFunction, instantiate, splitEntries } from "./code.js";
import {
  awaitChange,
  CODE,
  CODE_BYTES,
  ENTRY,
  HEAP_PAGES,
  runChunks,
  UNCLAIMED,
  type WorkerData,
} from "./pool-protocol.js";

const MAX_KERNELS = 1024;

const { control, memory, routines: routineBytes, stackTop, thread } = workerData as WorkerData;
const routines = Object.values(instantiate(new WebAssembly.Module(routineBytes), memory, stackTop));
const kernels = new Lru<number, EntryFunction>(MAX_KERNELS);
let heapPages = 0;

function readCode(): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(control[CODE_BYTES]);
  bytes.set(new Uint8Array(memory.buffer, control[CODE] >>> 0, bytes.length));
  return bytes;
}

/** The engine shares machine code between equal modules, so this costs little. */
function compile(code: Uint8Array<ArrayBuffer>): EntryFunction {
  const members = splitEntries(code)?.map(({ id, bytes }) => entryOf(id, () => bytes));
  if (members) return bandRunner(members, memory, thread);
  return instantiate(new WebAssembly.Module(code), memory).run;
}

function entryOf(id: number, code: () => Uint8Array<ArrayBuffer>): EntryFunction {
  return id >= 0 ? routines[id] : (kernels.get(id) ?? kernels.set(id, compile(code())));
}

function findEntry(): EntryFunction {
  if (control[HEAP_PAGES] !== heapPages) {
    // Growing by nothing makes this thread take note of what another one has grown.
    heapPages = memory.grow(0);
  }
  return entryOf(control[ENTRY], readCode);
}

for (;;) {
  awaitChange(control, UNCLAIMED, 0);
  runChunks(control, findEntry);
}
