export * from "./arg-extreme.js";
export type { ReductionOptions } from "./family.js";
export * from "./reductions.js";
