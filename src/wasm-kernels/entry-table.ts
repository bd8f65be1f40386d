import { Lru } from "../abstract/lru.js";
import { bandRunner } from "./bands/runner.js";
import { type EntryFunction, instantiate, splitEntries } from "./code.js";

const MAX_KERNELS = 512;

/** What a worker needs to make its own copy of the code. */
export interface CodeSource {
  readonly memory: WebAssembly.Memory;
  readonly routines: Uint8Array<ArrayBuffer>;
  readonly stackTop: number;
  /** 0 for a thread that owns its jobs. The others count from 1. */
  readonly thread: number;
}

/** Finds this thread's function for the id of an entry. `code` is asked only for a new kernel. */
export type EntryTable = (id: number, code: () => Uint8Array<ArrayBuffer>) => EntryFunction;

export function entryTable({ memory, routines: bytes, stackTop, thread }: CodeSource): EntryTable {
  const routines = Object.values(instantiate(new WebAssembly.Module(bytes), memory, stackTop));
  const kernels = new Lru<number, EntryFunction>(MAX_KERNELS);

  /** The engine shares machine code between equal modules, so this costs little. */
  function compile(code: Uint8Array<ArrayBuffer>): EntryFunction {
    const members = splitEntries(code)?.map(({ id, bytes }) => entryOf(id, () => bytes));
    if (members) return bandRunner(members, memory, thread);
    return instantiate(new WebAssembly.Module(code), memory).run;
  }

  function entryOf(id: number, code: () => Uint8Array<ArrayBuffer>): EntryFunction {
    return id >= 0 ? routines[id] : (kernels.get(id) ?? kernels.set(id, compile(code())));
  }
  return entryOf;
}
