/**
 * Node brings the system's libstdc++, and a process has one library of each name. A libtensorflow
 * that needs a newer one therefore gets a linker namespace of its own, with its own libc. glibc only.
 */
import type { Pointer } from "./c-api.js";
import { bind, koffi, type Linker, openLibrary, setVariable } from "./ffi.js";

const LOADER = {
  dlmopen: ["pointer", "int64", "str", "int"],
  dlinfo: ["int", "pointer", "int", "pointer"],
  dlsym: ["pointer", "pointer", "str"],
  dlerror: ["str"],
} as const;

const THREAD_KEYS = {
  pthread_key_create: ["int", "pointer", "pointer"],
  pthread_key_delete: ["int", "int"],
} as const;

const [NEW_NAMESPACE, RTLD_NOW, RTLD_DI_LMID] = [-1, 2, 1];
/** The slots for thread-specific values that lie in a thread's own record. */
const INLINE_KEYS = 32;

/** Takes the free keys below `end`, and gives them. */
function takeKeys(libc: Linker, end: number): number[] {
  const { pthread_key_create } = bind(THREAD_KEYS, libc);
  const [key, taken] = [new Uint32Array(1), [] as number[]];
  while (key[0] < end - 1 && pthread_key_create(key, null) === 0) taken.push(key[0]);
  return taken;
}

/** Both libcs number a thread's slots from zero, so each is kept out of the other's half. */
function divideThreadKeys(host: Linker, guest: Linker): void {
  const { pthread_key_delete } = bind(THREAD_KEYS, host);
  const taken = takeKeys(host, INLINE_KEYS);
  const border = Math.max(INLINE_KEYS / 2, taken[0]);
  for (const key of taken) if (key < border) pthread_key_delete(key);
  takeKeys(guest, border);
}

/**
 * The new libc borrows the host's list of variables, which the host frees when it adds one. Adding
 * one here first makes it take a copy.
 */
function copyEnvironment(guest: Linker): void {
  setVariable(guest, "TRACEFN_IN_OWN_NAMESPACE", "1");
}

export function openInOwnNamespace(path: string): Linker {
  const host = openLibrary(null);
  // All are looked up now, since a lookup clears the loader's last error.
  const { dlmopen, dlinfo, dlsym, dlerror } = bind(LOADER, host);
  const orThrow = (pointer: Pointer): Pointer => {
    if (!pointer) throw new Error(dlerror());
    return pointer;
  };
  const linkerOf = (library: Pointer): Linker => {
    return (name, result, parameters) =>
      koffi().decode(orThrow(dlsym(library, name)), koffi().proto(result, parameters));
  };
  const libc = orThrow(dlmopen(NEW_NAMESPACE, "libc.so.6", RTLD_NOW));
  const namespace = new BigInt64Array(1);
  dlinfo(libc, RTLD_DI_LMID, namespace);
  divideThreadKeys(host, linkerOf(libc));
  copyEnvironment(linkerOf(libc));
  return linkerOf(orThrow(dlmopen(Number(namespace[0]), path, RTLD_NOW)));
}
