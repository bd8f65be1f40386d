export * from "node:os";
export { coreCount as availableParallelism } from "../runtime/platform.js";
