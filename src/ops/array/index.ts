export * from "./creation.js";
export * from "./identity.js";
export * from "./reshape.js";
export * from "./shapes.js";
