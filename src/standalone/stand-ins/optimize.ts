import { optimize as original } from "../../lowering/optimize.js";
import { code } from "../runtime/code.js";

/** The command has optimised the entry, and doing so again would only hold up the first result. */
export const optimize: typeof original = (graph, ...rest) =>
  graph === code.entry ? graph : original(graph, ...rest);
