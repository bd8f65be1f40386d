import { type GraphParts, liveNodes } from "../tracing/graph.js";
import { mergeCommonSubexpressions } from "./common-subexpressions.js";
import { type Evaluate, foldConstants } from "./fold-constants.js";
import { inline } from "./inline.js";
import type { Pass } from "./rewrite.js";

function removeDeadCode(graph: GraphParts): GraphParts {
  return { ...graph, nodes: liveNodes(graph.nodes, graph.results) };
}

/** The passes that hold for every shape. None uses algebra, which would change NaN or zeros. */
export function optimize(graph: GraphParts, evaluate: Evaluate): GraphParts {
  const passes: Pass[] = [
    // First, so that the others see across calls.
    inline,
    // Before folding, so that nothing unused is computed.
    removeDeadCode,
    foldConstants(evaluate),
    // After folding, which makes equal constants of different expressions.
    mergeCommonSubexpressions,
    removeDeadCode,
  ];
  return passes.reduce((current, pass) => pass(current), graph);
}
