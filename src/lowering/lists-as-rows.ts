/**
 * A loop that only reads the items of a list, or only sets them, can take that list as one tensor
 * with a row for each item. Its turn then needs no op of the host.
 */
import type { Attrs } from "../abstract/attrs.js";
import { type DType, isDense } from "../abstract/dtype.js";
import { EagerTensor } from "../abstract/eager-tensor.js";
import { isKnown } from "../abstract/shape.js";
import { sameType } from "../abstract/tensor-type.js";
import { findOp } from "../ops/core/op.js";
import {
  constantNode,
  type Edge,
  type GraphParts,
  interpret,
  type Node,
} from "../tracing/graph.js";

const GET = "TensorListGetItem";
const SET = "TensorListSetItem";

/** `turn` gives the next value of each of its parameters, in order. Those that qualify turn dense. */
export function listsAsRows(turn: GraphParts): GraphParts {
  const uses = usesOfLists(turn);
  const parameters = turn.parameters.map((parameter, place) => {
    const { dtype, contents } = parameter.type;
    const item = dtype === "variant" ? contents?.[0] : undefined;
    const qualifies =
      item && isDense(item.dtype) && isUsedByItem(uses, parameter, turn.results[place]);
    return qualifies ? { name: parameter.name, ...anyOf(item.dtype) } : parameter;
  });
  const nodes: Node[] = [];
  const constant = (values: number[], shape: number[]): Edge => {
    nodes.push(constantNode(EagerTensor.of(Int32Array.from(values), "int32", shape)));
    return nodes[nodes.length - 1].outputs[0];
  };
  const results = interpret<Edge>(turn, parameters, (node, inputs) => {
    const [rows, index, item] = inputs;
    if (![GET, SET].includes(node.op.name) || !isDense(rows.type.dtype)) {
      nodes.push({ ...node, inputs });
      return node.outputs;
    }
    const add = (op: string, inputs: readonly Edge[], output: Edge, attrs: Attrs = {}): Edge => {
      nodes.push({ op: findOp(op), inputs, attrs, outputs: [output], position: node.position });
      return output;
    };
    const axis = constant([0], []);
    if (node.op.name === GET) {
      return [add("GatherV2", [rows, index, axis], node.outputs[0], { batch_dims: 0 })];
    }
    const point = add("Reshape", [index, constant([1, 1], [2])], anyOf("int32"));
    const row = add("ExpandDims", [item, axis], anyOf(item.type.dtype));
    return [
      add("TensorScatterUpdate", [rows, point, row], anyOf(rows.type.dtype), {
        bad_indices_policy: "",
      }),
    ];
  });
  return { name: turn.name, parameters, nodes, results };
}

function anyOf(dtype: DType): Edge {
  return { type: { dtype, shape: null } };
}

/** The nodes that read a list, and how many of the results it is. */
interface Use {
  readonly readers: Node[];
  results: number;
}

function usesOfLists({ nodes, results }: GraphParts): Map<Edge, Use> {
  const uses = new Map<Edge, Use>();
  const useOf = (edge: Edge): Use | undefined =>
    edge.type.dtype === "variant"
      ? (uses.get(edge) ?? uses.set(edge, { readers: [], results: 0 }).get(edge))
      : undefined;
  for (const node of nodes)
    for (const edge of new Set(node.inputs)) useOf(edge)?.readers.push(node);
  for (const use of results.map(useOf)) if (use) use.results++;
  return uses;
}

/** Whether the turn reads items of `list` and hands it on, or makes `next` by setting items in it. */
function isUsedByItem(uses: ReadonlyMap<Edge, Use>, list: Edge, next: Edge): boolean {
  const readersOf = (edge: Edge): Node[] => uses.get(edge)?.readers ?? [];
  const countOf = (edge: Edge): number => uses.get(edge)?.results ?? 0;
  if (countOf(next) !== 1) return false;
  if (list === next) return readersOf(list).every(isPlainRead);
  for (let version = list; version !== next;) {
    const [writer, ...others] = readersOf(version);
    const isSet = writer?.op.name === SET && writer.inputs[0] === version;
    if (!isSet || others.length > 0 || countOf(version) > 0) return false;
    [version] = writer.outputs;
  }
  return readersOf(next).length === 0;
}

/** Its `element_shape` must ask for nothing that the list's type does not promise. */
function isPlainRead({ op, inputs: [list, , hint], outputs: [item] }: Node): boolean {
  return (
    op.name === GET && isKnown(hint.type.values) && sameType(item.type, list.type.contents![0])
  );
}
