/** Chooses the routines of a module. It goes by the ops alone, and so holds for every size. */
import { type DType, isDense, isFloat } from "../abstract/dtype.js";
import { arithmeticDType } from "../kernel-ir/compute.js";
import type { Routine } from "../kernel-ir/routine.js";
import { staticMask } from "../ops/core/inference.js";
import type { Node } from "../tracing/graph.js";
import { filterSuitsWinograd } from "../wasm-kernels/routines/winograd.js";
import { statementsFor } from "./link.js";

/** The exports of `native/emscripten/` that each routine may run, by the start of their names. */
const ENTRIES: Readonly<Record<Routine["name"], RegExp>> = {
  matmul: /^matmul/,
  convolution: /^(convolve|matmul)/,
  depthwise: /^depthwise/,
  pool: /^(sum|max)_pool/,
  scan: /^scan/,
  sort: /^sort/,
  random: /^random/,
  suppression: /^suppression/,
};

/** These serve ops of any dtype as well: they count and order positions, and draw bits. */
const FOR_ANY_DTYPE = /^((scan|sort)_int32|(sort|suppression)_float32|random_bits)/;

/** What the routines compute in for the node's tensors. */
function dtypesOf({ op, inputs, outputs }: Node): DType[] {
  const isStatic = staticMask(op, inputs.length);
  const edges = [...inputs.filter((_, i) => !isStatic[i]), ...outputs];
  return edges.flatMap(({ type: { dtype } }): DType[] => {
    if (!isDense(dtype)) return [];
    return isFloat(dtype) ? [arithmeticDType(dtype)] : ["int32", "int64"];
  });
}

const isSize = (size: number | null | undefined): size is number => typeof size === "number";

/** A family of ops shares its lowering, though each op runs only some of the family's entries. */
function isRuledOut(entry: string, { op, inputs, attrs }: Node): boolean {
  if (/gradient|winners/.test(entry) && !/Grad|Backprop|Argmax/.test(op.name)) return true;
  if (/^(Max|Avg)Pool(V2)?$/.test(op.name))
    return entry.startsWith(op.name[0] === "M" ? "sum" : "max");
  if (op.name === "Conv2D" && entry.includes("winograd")) {
    const [height, width, ...channels] = inputs[1].type.shape ?? [];
    return !filterSuitsWinograd([height, width].filter(isSize), channels.filter(isSize));
  }
  if (op.name !== "Conv2D" || !entry.startsWith("depthwise")) return false;
  // Only a convolution in groups can turn out to be depthwise.
  const [channels, taken] = [attrs.data_format === "NCHW" ? 1 : 3, 2].map(
    (axis, i) => inputs[i].type.shape?.[axis] ?? NaN,
  );
  return channels === taken || taken > 1;
}

/** Those of the routines that the op's own code mentions. */
function patternsOf(op: string): RegExp[] {
  const pieces = statementsFor([op]).flatMap((statement) => [statement, ...statement.methods]);
  const names = new Set(pieces.flatMap(({ names }) => names));
  return Object.entries(ENTRIES).flatMap(([name, pattern]) => (names.has(name) ? pattern : []));
}

function entriesOf(node: Node, own: readonly RegExp[], exports: readonly string[]): string[] {
  if (own.length === 0) return [];
  const dtypes = dtypesOf(node);
  return exports.filter((entry) => {
    const matches = (pattern: RegExp): boolean => pattern.test(entry);
    // An entry that no routine claims is a helper, which any may use.
    const isReached = own.some(matches) || !Object.values(ENTRIES).some(matches);
    const isOfDType = matches(FOR_ANY_DTYPE) || dtypes.some((x) => entry.endsWith(`_${x}`));
    return isReached && isOfDType && !isRuledOut(entry, node);
  });
}

/** Those of `exports` that the nodes could run. */
export function routinesFor(nodes: readonly Node[], exports: readonly string[]): Set<string> {
  const ops = new Set(nodes.map(({ op }) => op.name));
  const patterns = new Map(Array.from(ops, (op) => [op, patternsOf(op)]));
  return new Set(nodes.flatMap((node) => entriesOf(node, patterns.get(node.op.name)!, exports)));
}
