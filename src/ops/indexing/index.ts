export * from "./gather.js";
export * from "./one-hot.js";
export * from "./scatter.js";
export * from "./slice.js";
export * from "./strided-slice.js";
