import { type GraphParts, liveNodes } from "../tracing/graph.js";
import { mergeCommonSubexpressions } from "./common-subexpressions.js";
import { type Evaluate, foldConstants } from "./fold-constants.js";
import { inline } from "./inline.js";
import { type NamedPass, runPasses } from "./pass-runner.js";

function removeDeadCode(graph: GraphParts): GraphParts {
  const nodes = liveNodes(graph.nodes, graph.results);
  return nodes.length < graph.nodes.length ? { ...graph, nodes } : graph;
}

/** The passes that hold for every shape. None uses algebra, which would change NaN or zeros. */
export function optimize(graph: GraphParts, evaluate: Evaluate): GraphParts {
  const inlining: NamedPass = { name: "inlining", run: inline };
  const pruning: NamedPass = { name: "pruning", run: removeDeadCode };
  // What a user's pass puts in may call traced functions, and leaves the old nodes unused.
  const tidying = [inlining, pruning];
  return runPasses(graph, [
    // First, so that the others see across calls.
    inlining,
    // Before folding, so that nothing unused is computed.
    pruning,
    { phase: "inlined", tidying },
    { name: "folding", run: foldConstants(evaluate) },
    // After folding, which makes equal constants of different expressions.
    { name: "merging", run: mergeCommonSubexpressions },
    pruning,
    { phase: "optimized", tidying },
  ]);
}
