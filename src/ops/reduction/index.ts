export * from "./arg-extreme.js";
export type { ReductionOptions } from "./family.js";
export * from "./norms.js";
export * from "./product.js";
export * from "./reductions.js";
export * from "./scan.js";
export * from "./segment.js";
export * from "./sort.js";
