export type { DropoutOptions, NormalOptions, UniformOptions } from "./distributions.js";
export * from "./stateful.js";
export * from "./stateless.js";
