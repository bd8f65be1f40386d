/** In a module, every pass is on for good. */
export * from "../../lowering/switches.js";

export const passRevision = 0;

export function isOn(): boolean {
  return true;
}
