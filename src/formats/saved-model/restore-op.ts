/** Reads off a graph's restore op which entry of the checkpoint each variable gets. It runs nothing. */
import { Strings } from "../../abstract/eager-tensor.js";
import { unimplemented } from "../../abstract/errors.js";
import { functionsNamedBy } from "../../proto/read-node.js";
import type { NodeDef } from "../../proto/schema.js";
import { type Body, CONTROL, GraphBody, parseTensorName, type Port } from "../graph/body.js";
import { type ModelGraph, VARIABLE_OPS, variableNameOf } from "../graph/model-graph.js";
import { survey } from "../graph/survey.js";

export interface StoredValue {
  readonly key: string;
  /** Empty, or for part of the entry as in "10 4 0,5:-": its shape, and a range on each axis. */
  readonly slice: string;
}

/** All that matters here about a tensor. */
interface Meaning {
  /** A `Const`, or a variable. */
  readonly node?: NodeDef;
  readonly stored?: StoredValue;
}

/** By `variableNameOf`. */
export function storedValuesOf(graph: ModelGraph, restoreOp: string): Map<string, StoredValue> {
  const found = new Map<string, StoredValue>();
  const stringsOf = ({ node }: Meaning = {}): readonly string[] => {
    const payload = node?.op === "Const" && graph.constantOf(node).payload;
    return payload instanceof Strings ? payload.values : [];
  };

  const step = (node: NodeDef, inputs: readonly Meaning[]): readonly Meaning[] => {
    if (node.op === "Const" || VARIABLE_OPS.has(node.op)) return [{ node }];
    switch (node.op) {
      case "Identity":
      case "IdentityN":
      case "Cast":
        return inputs;
      case "RestoreV2": {
        const slices = stringsOf(inputs[2]);
        return stringsOf(inputs[1]).map((key, i) => ({ stored: { key, slice: slices[i] ?? "" } }));
      }
      case "Restore":
      case "RestoreSlice":
        throw unimplemented("its variables are in TensorFlow 0's format. Save the model again.");
      case "Assign":
      case "AssignVariableOp": {
        const [variable, stored] = [inputs[0]?.node, inputs[1]?.stored];
        if (variable && stored) found.set(variableNameOf(variable), stored);
        return inputs;
      }
      case "PartitionedCall":
      case "StatefulPartitionedCall":
        return functionsNamedBy(node).flatMap((name) => {
          const callee = graph.functionNamed(name);
          const args = callee.parameters.map((source, i) => [source, [inputs[i] ?? {}]] as const);
          return follow(callee, callee.targets, new Map(args));
        });
      default:
        return [];
    }
  };

  const follow = (
    body: Body,
    targets: readonly Port[],
    meanings = new Map<NodeDef, readonly Meaning[]>(),
  ): Meaning[] => {
    const meaningOf = ({ node, index }: Port): Meaning => meanings.get(node)?.[index] ?? {};
    for (const node of body.ancestorsOf(targets)) {
      if (!meanings.has(node)) meanings.set(node, step(node, body.dataOf(node).map(meaningOf)));
    }
    return targets.filter(({ index }) => index !== CONTROL).map(meaningOf);
  };

  const body = new GraphBody(graph.nodes);
  const targets = [body.portOf(`^${parseTensorName(restoreOp)[0]}`)];
  // It bounds the recursion.
  survey(graph, body, targets);
  follow(body, targets);
  return found;
}
