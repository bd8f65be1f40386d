/** With one device, no node leaves it. */
export * from "../../runtime/detours.js";

export function detoursOf(): undefined {}
