import { isDense } from "../abstract/dtype.js";
import { sequence } from "../abstract/shape.js";
import { callNode } from "../tracing/call.js";
import type { Graph } from "../tracing/graph.js";
import type { Evaluate } from "./fold-constants.js";
import { listsAsRows } from "./lists-as-rows.js";
import { optimize } from "./optimize.js";
import { isSegment, partition, type Segment } from "./partition.js";

/** One turn of a loop as one segment: its body, and then its test of what the body gave. */
export interface LoopTurn {
  /**
   * Its first inputs are the values that change. Its outputs are their next values, and the test.
   * It takes and gives lists as the tensors of their rows.
   */
  readonly segment: Segment;
  /** For each input of the segment, its place among the loop's values. */
  readonly places: readonly number[];
}

/** Undefined for a loop that needs the host on each turn. */
export function lowerLoopTurn(cond: Graph, body: Graph, evaluate: Evaluate): LoopTurn | undefined {
  const step = callNode(body, body.parameters);
  const test = callNode(cond, step.outputs);
  const results = [...step.outputs, ...test.outputs];
  const turn = listsAsRows(optimize({ ...body, nodes: [step, test], results }, evaluate));
  const { parameters } = turn;

  const all = sequence(0, parameters.length);
  const changing = all.filter((i) => !parameters[i].constant && turn.results[i] !== parameters[i]);
  const outputs = [...changing, parameters.length].map((i) => turn.results[i]);
  const [stage, ...others] = partition({ ...turn, results: outputs }).stages;
  if (stage === undefined || others.length > 0 || !isSegment(stage)) return undefined;
  if (!outputs.every(({ type }) => isDense(type.dtype))) return undefined;

  const read = new Set([...stage.inputs, ...outputs]);
  const places = [
    ...changing,
    ...all.filter((i) => read.has(parameters[i]) && !changing.includes(i)),
  ];
  return { segment: { ...stage, inputs: places.map((i) => parameters[i]), outputs }, places };
}
