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
  /** A kernel's module. */
  readonly bytes?: Uint8Array;
}
