export * from "./creation.js";
export * from "./identity.js";
export * from "./join.js";
export * from "./pad.js";
export type { Paddings } from "./paddings.js";
export * from "./reshape.js";
export * from "./shapes.js";
export * from "./split.js";
