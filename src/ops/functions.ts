/** Registers every op, and exports the public functions: a family's index exports nothing else. */
import "./core/op.js";

export * from "./array/index.js";
export * from "./collective/index.js";
export * from "./debug/index.js";
export * from "./elementwise/index.js";
export * from "./image/index.js";
export * from "./indexing/index.js";
export * from "./linalg/index.js";
export * from "./list/index.js";
export * from "./nn/index.js";
export * from "./random/index.js";
export * from "./reduction/index.js";
export * from "./state/index.js";
export * from "./window/index.js";
