import "./convolution-ops.js";
import "./pooling-ops.js";

export * from "./convolution.js";
export type { Padding, PerAxis } from "./options.js";
export * from "./pooling.js";
