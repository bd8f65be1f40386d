export { type BranchOptions, cond, switchCase } from "./cond.js";
export { mapFn, scan } from "./scan.js";
export { type LoopOptions, whileLoop } from "./while-loop.js";
