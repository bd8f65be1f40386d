export * from "./resize.js";
export * from "./suppression.js";
