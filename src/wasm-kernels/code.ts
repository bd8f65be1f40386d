/** Compiled code, as each thread instantiates it. */

/** Every kernel and routine has this form: it does the items from `begin` up to `end`. */
export type EntryFunction = (args: number, begin: number, end: number) => void;

export const STACK_BYTES = 2 ** 20;

/** The functions of a kernel's module, which needs no stack, or of the routines' module. */
export function instantiate(
  module: WebAssembly.Module,
  memory: WebAssembly.Memory,
  stackTop = 0,
): Record<string, EntryFunction> {
  const global = (value: number, mutable = false): WebAssembly.Global =>
    new WebAssembly.Global({ value: "i32", mutable }, value);
  const sideModuleImports = stackTop > 0 && {
    __stack_pointer: global(stackTop, true),
    __memory_base: global(0),
    __table_base: global(0),
    __indirect_function_table: new WebAssembly.Table({ element: "anyfunc", initial: 0 }),
  };
  const { exports } = new WebAssembly.Instance(module, { env: { memory, ...sideModuleImports } });
  return exports as Record<string, EntryFunction>;
}

/** A function, with what another thread needs to find its own copy. */
export interface Entry {
  readonly run: EntryFunction;
  /** For a routine, its place among the module's exports. Kernels count down from -1. */
  readonly id: number;
  /** A kernel's module, or the `joinEntries` of a band job's members. */
  readonly bytes?: Uint8Array;
}

/** Starts the bytes of several entries. A module starts with a 0. */
const JOINED = 1;

/** The words `JOINED` and a count, an id and a length for each entry, and then their modules. */
export function joinEntries(entries: readonly Entry[]): Uint8Array {
  const table = entries.flatMap(({ id, bytes }) => [id, bytes?.length ?? 0]);
  const header = new Uint8Array(Int32Array.of(JOINED, entries.length, ...table).buffer);
  const parts = [header, ...entries.flatMap(({ bytes }) => bytes ?? [])];
  const joined = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  parts.reduce((at, part) => (joined.set(part, at), at + part.length), 0);
  return joined;
}

/** Undoes `joinEntries`. Undefined for the bytes of one module. */
export function splitEntries(
  joined: Uint8Array<ArrayBuffer>,
): { id: number; bytes: Uint8Array<ArrayBuffer> }[] | undefined {
  if (joined[0] !== JOINED) return undefined;
  const header = new Int32Array(joined.buffer, 0, joined.length >> 2);
  let at = 4 * (2 + 2 * header[1]);
  return Array.from({ length: header[1] }, (_, i) => ({
    id: header[2 + 2 * i],
    bytes: joined.slice(at, (at += header[3 + 2 * i])),
  }));
}
