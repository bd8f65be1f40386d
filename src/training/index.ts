export { clipByGlobalNorm, globalNorm } from "./clipping.js";
export * from "./initializers.js";
export * from "./losses.js";
export type { Optimizer, OptimizerOptions } from "./optimizer.js";
export * from "./optimizers.js";
export * from "./schedules.js";
export { variablesOf } from "./variables.js";
