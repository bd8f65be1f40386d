/** In a module only the library calls its own functions, so their arguments need no checks. */
export * from "../../abstract/public.js";

export function api<F>(_name: string, _parameters: string, fn: F): F {
  return fn;
}

export function checkArguments(): void {}
