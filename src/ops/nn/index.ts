import "./fused-batch-norm.js";

export * from "./attention.js";
export * from "./bias.js";
export * from "./normalization.js";
export * from "./softmax.js";
