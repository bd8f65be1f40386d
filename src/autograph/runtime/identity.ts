/** An object that a tensor chose is a copy, so nothing may ask which of its sources it is. */
import { Tensor } from "../../abstract/tensor.js";
import { copies } from "./layout.js";
import { isObject, refuse } from "./state.js";

function refuseIdentity(): never {
  return refuse(
    "a tensor decides which object this is, so its identity is not known while tracing. " +
      "Keep a boolean beside it, or compare the values with equal().",
  );
}

export function checkIdentityIsKnown(a: unknown, b: unknown): void {
  if (a === b || !isObject(a) || !isObject(b) || !(copies.has(a) || copies.has(b))) return;
  const areTensors = a instanceof Tensor && b instanceof Tensor;
  // A copy of an object without a prototype has the usual one.
  const [first, second] = [a, b].map((x): unknown => Object.getPrototypeOf(x) ?? Object.prototype);
  if (areTensors || first === second) refuseIdentity();
}

/** A map or a set compares its keys by identity. */
export function checkKeys(keys: Iterable<unknown>): void {
  for (const key of keys) if (isObject(key) && copies.has(key)) refuseIdentity();
}
