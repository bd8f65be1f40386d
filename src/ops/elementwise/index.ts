export * from "./activations.js";
export * from "./arithmetic.js";
export * from "./cast.js";
export * from "./comparison.js";
export * from "./math.js";
export * from "./select.js";
