import { optimize } from "../../lowering/optimize.js";
import { code } from "../runtime/code.js";

/** The command has optimised the entry, so a module with no other graph lacks the passes. */
const unlessEntry: typeof optimize = (graph, ...rest) =>
  graph === code.entry ? graph : optimize(graph, ...rest);

export { unlessEntry as optimize };
