import { makePlan } from "../../src/lowering/schedule.js";
import { optimize } from "../../src/lowering/optimize.js";
import { isSegment, partition } from "../../src/lowering/partition.js";
import { specialize } from "../../src/lowering/specialize.js";
import * as tf from "../../src/index.js";

const evaluate = ({ op, attrs }, inputs) => tf.currentContext().execute(op.name, inputs, attrs);

/** The optimised graph of `fn`, for these arguments. */
export function optimizedGraph(fn, ...args) {
  return optimize(tf.trace(fn).concrete(...args).closure.graph, evaluate);
}

/** The plan of a function of tensors that lowers to one segment. */
export function planOf(fn, ...args) {
  const graph = optimizedGraph(fn, ...args);
  const [segment, ...others] = partition(graph).stages;
  if (others.length > 0 || !isSegment(segment)) throw new Error("more than one segment");
  const inputs = segment.inputs.map((edge) => args[graph.parameters.indexOf(edge)]);
  const { results, checks, origins } = specialize(segment, inputs, evaluate);
  return makePlan(results, checks, [], origins);
}
