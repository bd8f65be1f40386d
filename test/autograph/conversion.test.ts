/** One file to jest, which would otherwise load the TypeScript compiler for each part. */
import "./control-flow.js";
import "./guards.js";
import "./programs.js";
