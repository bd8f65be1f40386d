import "./bulk-ops.js";
import "./item-ops.js";
import "./optional.js";

export * from "./tensor-list.js";
