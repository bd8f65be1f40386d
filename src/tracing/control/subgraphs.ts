/** What recording a branch or a loop needs: a condition, and graphs with one list of parameters. */
import { describeValue, invalid } from "../../abstract/errors.js";
import { formatType } from "../../abstract/tensor-type.js";
import { Tensor } from "../../abstract/tensor.js";
import { toTensor } from "../../ops/core/call.js";
import type { Closure } from "../concrete-function.js";
import { Graph, type Parameter } from "../graph.js";

/** A bool tensor with one element, or a JavaScript boolean. */
export type Condition = Tensor | boolean;

/** `x` as a scalar. If and While would take any other tensor as true unless it is empty. */
export function asScalar(x: Tensor, name: string, remedy: string): Tensor {
  if (x.type.shape?.some((size) => size !== null && size !== 1)) {
    throw invalid(`${name} must have one element, but is ${formatType(x.type)}. ${remedy}`);
  }
  return x.rank === 0 ? x : x.reshape([]);
}

export function toCondition(condition: unknown, name: string): Tensor {
  if (typeof condition === "boolean") return toTensor(condition);
  if (condition instanceof Tensor && condition.dtype === "bool") {
    return asScalar(condition, name, "Reduce it with all() or any(), or select with where().");
  }
  const given = condition instanceof Tensor ? formatType(condition.type) : describeValue(condition);
  throw invalid(`${name} must be a bool tensor, but is ${given}. Compare it, as in x.notEqual(0).`);
}

export function checkCallback(fn: unknown, name: string): void {
  if (typeof fn === "function") return;
  throw invalid(`${name} must be a function, such as () => x, but is ${describeValue(fn)}.`);
}

/** TensorFlow names an op differently when none of its graphs has an effect. */
export function opNameFor(op: string, graphs: readonly Graph[]): string {
  return graphs.every(({ effect }) => effect === "none") ? `Stateless${op}` : op;
}

/**
 * The graphs of closures that take the same `args`, each with a parameter for everything that any
 * of them captured, and the inputs that go with those parameters.
 */
export function shareCaptures(
  closures: readonly Closure[],
  args: readonly Tensor[],
): { graphs: Graph[]; inputs: Tensor[] } {
  const captured = closures.map((closure) => {
    const { parameters } = closure.graph;
    const pairs = closure.inputsFor(args).map((tensor, i) => [tensor, parameters[i]] as const);
    return new Map<Tensor, Parameter>(pairs.slice(args.length));
  });
  const all = new Map(captured.flatMap((own) => [...own]));
  const graphs = closures.map(({ graph, parameters }, i) => {
    const shared = [...all].map(([tensor, other]) => captured[i].get(tensor) ?? { ...other });
    return new Graph({ ...graph, parameters: [...parameters, ...shared] });
  });
  return { graphs, inputs: [...args, ...all.keys()] };
}
