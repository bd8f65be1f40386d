/** A module runs the built-in passes alone, and verifies none. */
import type { runPasses as original } from "../../lowering/pass-runner.js";

export * from "../../lowering/pass-runner.js";

export const runPasses: typeof original = (graph, pipeline) =>
  pipeline.reduce((current, pass) => ("run" in pass ? pass.run(current) : current), graph);
