export * from "./variable.js";
