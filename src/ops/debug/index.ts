export * from "./checks.js";
export * from "./print.js";
