/** Writes a checkpoint. */
import { EagerTensor } from "../../abstract/eager-tensor.js";
import { randomState } from "../../ops/random/state.js";
import type { Variable } from "../../ops/state/variable.js";
import type { OptimizerState } from "../../training/optimizer.js";
import { replaceBundle } from "../bundle/writer.js";
import { stat } from "../file-system/files.js";
import { join } from "../file-system/path.js";
import type { Snapshot } from "../snapshot.js";
import type { Holder } from "./holders.js";
import { noteAsLatest } from "./location.js";
import {
  listOf,
  ObjectLayout,
  RANDOM_STATE_KEY,
  SAVE_COUNTER,
  type Trackable,
} from "./object-graph.js";
import { ITERATIONS, layoutOf, RATE, TARGETS } from "./optimizer-layout.js";

function int64(name: string, value: number): Trackable {
  return {
    variable: { name, value: EagerTensor.of(BigInt64Array.of(BigInt(value)), "int64", []) },
  };
}

function objectGraphOf(holders: readonly Holder[], values: Snapshot): Trackable {
  const variables = new Map<Variable, Trackable>();
  for (const [variable, value] of values) {
    variables.set(variable, { variable: { name: variable.name, value } });
  }

  const childrenOfOptimizer = (state: OptimizerState): Map<string, Trackable> => {
    const { rule, iterations, rate, slots } = state;
    const targets = listOf([...slots.keys()].map((target) => variables.get(target)!));
    const children = new Map<string, Trackable>([
      [ITERATIONS[0], int64(iterations.name, values.get(iterations)!.item())],
      [TARGETS, { ...targets, isBorrower: true }],
    ]);
    if (rate) children.set(RATE[0], variables.get(rate)!);
    for (const slot of rule.slots) {
      const { list, isNegated } = layoutOf(rule, slot);
      const items = Array.from(slots.values(), ({ [slot]: own }): Trackable => {
        if (!isNegated) return variables.get(own)!;
        return { variable: { name: own.name, value: values.get(own)!.neg() as EagerTensor } };
      });
      children.set(list, listOf(items));
    }
    return children;
  };

  const edges = new Map(
    holders.map((holder) => {
      const { optimizer } = holder;
      return [holder, optimizer ? childrenOfOptimizer(optimizer) : new Map<string, Trackable>()];
    }),
  );
  const objects = new Map(
    Array.from(edges, ([holder, children]) => [
      holder,
      holder.variable ? variables.get(holder.variable)! : { children },
    ]),
  );
  for (const [holder, children] of edges) {
    for (const [name, child] of holder.children) children.set(name, objects.get(child)!);
  }
  const [root] = holders;
  if (!root.children.has(SAVE_COUNTER)) edges.get(root)!.set(SAVE_COUNTER, int64(SAVE_COUNTER, 1));
  return objects.get(root)!;
}

export async function writeCheckpoint(
  path: string,
  holders: readonly Holder[],
  values: Snapshot,
): Promise<string> {
  const isFolder = /[\\/]$/.test(path) || (await stat(path))?.isDirectory;
  const prefix = isFolder ? join(path, "ckpt") : path;
  const content = new ObjectLayout(objectGraphOf(holders, values)).content();
  await replaceBundle(prefix, content.set(RANDOM_STATE_KEY, values.get(randomState())!));
  await noteAsLatest(prefix);
  return prefix;
}
