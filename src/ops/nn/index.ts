export * from "./bias.js";
export * from "./normalization.js";
export * from "./softmax.js";
