/** Shared libraries, through koffi. */
import type * as Koffi from "koffi";
import { TraceFnError } from "../abstract/errors.js";
import { load } from "../proto/wire.js";
import type { Bound, Signatures } from "./c-api.js";

/** XLA's compiler overflows a smaller stack. */
const STACK_BYTES = 2 ** 24;

let loaded: typeof Koffi | undefined;

export function koffi(): typeof Koffi {
  if (loaded) return loaded;
  try {
    loaded = load("koffi") as typeof Koffi;
  } catch (cause) {
    const reason = "libtensorflow is reached through the package koffi. Run `npm install koffi`.";
    throw new TraceFnError("UNAVAILABLE", reason, { cause });
  }
  try {
    loaded.config({ sync_stack_size: STACK_BYTES, async_stack_size: STACK_BYTES });
  } catch {
    // The program has used koffi already, which fixes its settings.
  }
  return loaded;
}

/** Gives a library's function by its name and types, and throws if there is none. */
export type Linker = (name: string, result: string, parameters: string[]) => unknown;

/** A null path is the process itself. */
export function openLibrary(path: string | null): Linker {
  const library = koffi().load(path);
  return (name, result, parameters) => library.func(name, result, parameters);
}

/** Sets a variable in the environment that C code sees. */
export function setVariable(libc: Linker, name: string, value: string): void {
  bind({ setenv: ["int", "str", "str", "int"] } as const, libc).setenv(name, value, 1);
}

/** Each function is looked up when it is first used, so a library may lack those that are not. */
export function bind<Table extends Signatures>(table: Table, link: Linker): Bound<Table> {
  const bound = {};
  for (const [name, signature] of Object.entries(table)) {
    const get = (): unknown => {
      const [result, ...parameters] = signature.map((type) => type.replace("pointer", "void *"));
      const value = link(name, result, parameters);
      Object.defineProperty(bound, name, { value });
      return value;
    };
    Object.defineProperty(bound, name, { get, configurable: true });
  }
  return bound as Bound<Table>;
}
