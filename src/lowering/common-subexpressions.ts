import { isDense } from "../abstract/dtype.js";
import { idOf } from "../abstract/identity.js";
import { typeKey } from "../abstract/tensor-type.js";
import { attrsKey } from "../ops/core/attr.js";
import { constantOf, type Edge, effectOf, type GraphParts, type Node } from "../tracing/graph.js";
import { keep, rewriteNodes } from "./rewrite.js";

/** Larger constants are merged only when they are one and the same tensor. */
const MAX_COMPARED_BYTES = 256;

/** Computes only once what pure nodes compute from the same inputs. */
export function mergeCommonSubexpressions(graph: GraphParts): GraphParts {
  const seen = new Map<string, readonly Edge[]>();
  return rewriteNodes(graph, (node, nodes) => {
    if (effectOf(node) !== "none") return keep(node, nodes);
    const key = nodeKey(node);
    if (!seen.has(key)) seen.set(key, keep(node, nodes));
    return seen.get(key)!;
  });
}

function nodeKey(node: Node): string {
  const constant = constantOf(node);
  if (constant === undefined) {
    return `${node.op.name}(${node.inputs.map(idOf).join()})${attrsKey(node.attrs)}${node.device}`;
  }
  const { type, payload, storage } = constant;
  const isSmall = isDense(type.dtype) && storage.byteLength <= MAX_COMPARED_BYTES;
  return typeKey(type) + (isSmall ? storage.view().join() : `#${idOf(payload)}`);
}
