/** A thread of the pool. It never returns to its event loop. */
import { workerData } from "node:worker_threads";
import type { EntryFunction } from "./code.js";
import { entryTable } from "./entry-table.js";
import {
  awaitChange,
  CODE,
  CODE_BYTES,
  ENTRY,
  HEAP_PAGES,
  IS_WORN,
  runChunks,
  UNCLAIMED,
  type WorkerData,
} from "./pool-protocol.js";

/** This thread makes too little garbage for the collector to run, so it never frees a kernel's code. */
const KERNELS_IN_A_LIFE = 1000;

const { control, isBusy, memory } = workerData as WorkerData;
const entryOf = entryTable(workerData as WorkerData);
let [heapPages, kernels] = [0, 0];

function readCode(): Uint8Array<ArrayBuffer> {
  if (++kernels > KERNELS_IN_A_LIFE) control[IS_WORN] = 1;
  const bytes = new Uint8Array(control[CODE_BYTES]);
  bytes.set(new Uint8Array(memory.buffer, control[CODE] >>> 0, bytes.length));
  return bytes;
}

function findEntry(): EntryFunction {
  if (control[HEAP_PAGES] > heapPages) {
    // Growing by nothing makes this thread take note of what another one has grown.
    heapPages = memory.grow(0);
  }
  return entryOf(control[ENTRY], readCode);
}

for (;;) {
  awaitChange(control, UNCLAIMED, 0);
  Atomics.store(isBusy, 0, 1);
  runChunks(control, findEntry);
  Atomics.store(isBusy, 0, 0);
}
