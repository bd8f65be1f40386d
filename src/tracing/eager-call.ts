/** `configure({ runEagerly })`: a traced function as the plain function that it was made of. */
import { currentContext, MutableTensor } from "../abstract/context.js";
import { leavesOf, mapLeaves } from "../abstract/nest.js";
import { Tensor } from "../abstract/tensor.js";
import { call } from "../ops/core/call.js";
import { conform, refuseSpecs, type SpecStructure } from "./arguments.js";
import { refusePromise } from "./record.js";

let isOn = false;

/** Changes the setting if `value` is given, and returns it. */
export function setRunEagerly(value = isOn): boolean {
  return (isOn = value);
}

/** `concrete()` still traces, and then gives the graph that it always gives. */
export function runsEagerly(): boolean {
  return isOn && !currentContext().isTracing;
}

/** The function gets what its trace would: copies of structures, and tensors for its signature. */
export function callEagerly(
  name: string,
  fn: CallableFunction,
  signature: readonly SpecStructure[],
  given: readonly unknown[],
): unknown {
  const slots = conform(signature, given, name);
  const free = withOwnHandles(given.slice(signature.length)) as unknown[];
  refuseSpecs([...slots, ...leavesOf(free)], name);
  let next = 0;
  const fitted = mapLeaves(signature, () => ownHandle(slots[next++] as Tensor)) as unknown[];
  const returned: unknown = fn(...fitted, ...free);
  refusePromise(returned, name);
  return withOwnHandles(returned);
}

/** Neither side of a traced call can dispose of the other's tensors. */
function withOwnHandles(structure: unknown): unknown {
  return mapLeaves(structure, (leaf) => {
    if (!(leaf instanceof Tensor) || leaf instanceof MutableTensor) return leaf;
    return Object.assign(ownHandle(leaf), { isWeak: leaf.isWeak });
  });
}

/** An op, so that a tape follows it. It also reads a variable. */
function ownHandle(tensor: Tensor): Tensor {
  return call("Identity", [tensor]);
}
