/** The inputs and outputs of a graph: which they are where nobody says, and their types. */
import { type DType, isDType } from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import type { PartialShape } from "../../abstract/shape.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import { findOp } from "../../ops/core/op.js";
import type { Argument } from "../../ops/core/signature.js";
import { AttrReader } from "../../proto/attr-proto.js";
import { quote } from "../../proto/names.js";
import { isKnownOp } from "../../proto/read-node.js";
import type { NodeDef, TensorProto } from "../../proto/schema.js";
import { flowOpOf, parseTensorName, type Port, writes } from "./body.js";
import { type ModelGraph, VARIABLE_OPS } from "./model-graph.js";

export interface Endpoint {
  /** The name in a signature's argument or result. */
  readonly key: string;
  /** The name in the graph. */
  readonly tensor: string;
  /** What a SavedModel's signature says of it. */
  readonly declared?: TensorType;
  /** Its value for a call that leaves it out. */
  readonly fallback?: TensorProto | null;
  /** What the user says of it. */
  readonly spec?: TensorType;
}

/** Up to this version of the format, a placeholder's scalar shape stood for an unknown one. */
const LAST_AMBIGUOUS_PRODUCER = 21;
/** What TensorFlow 2 calls the results of a function, which its frozen graph keeps. */
const FUNCTION_RESULT = /^Identity(_\d+)?$/;
/** These have no output, or none that was computed. */
const NO_RESULT = new Set(["NoOp", "Const", "Placeholder", "SaveV2", "Switch", ...VARIABLE_OPS]);

/** The nodes that no other reads, without what tracing and control flow leave lying about. */
export function defaultOutputs({ nodes }: ModelGraph): string[] {
  const nameIn = (input: string): string => parseTensorName(input.replace(/^\^/, ""))[0];
  const read = new Set([...nodes.values()].flatMap(({ input }) => input.map(nameIn)));
  const isPivot = ({ op, input }: NodeDef): boolean =>
    op === "Identity" && nodes.get(nameIn(input[0] ?? ""))?.op === "Switch";
  const sinks = [...nodes.values()].filter(({ name }) => !read.has(name));
  const results = sinks.filter(
    (node) => !NO_RESULT.has(node.op) && !writes(node) && !isPivot(node),
  );
  const isFrozenFunction = results.some(({ name }) => FUNCTION_RESULT.test(name));
  const candidates = [
    isFrozenFunction ? results.filter(({ name }) => !name.includes("/")) : [],
    results.filter((node) => flowOpOf(node) !== "Exit"),
    results,
    sinks.filter(({ op }) => op === "Const"),
  ];
  return candidates.find(({ length }) => length > 0)?.map(({ name }) => name) ?? [];
}

/** The type of a tensor that is fed. Only a placeholder, or the user, holds it to a shape. */
export function typeOfFeed(graph: ModelGraph, port: Port, endpoint: Endpoint): TensorType {
  const { spec, declared, tensor } = endpoint;
  if (spec) return spec;
  const dtype = dtypeOfOutput(port) ?? declared?.dtype ?? dtypeForReaders(graph, port);
  if (dtype === undefined) {
    throw invalid(
      `the graph does not tell the dtype of ${quote(tensor)}. ` +
        "State it, as in inputs: { name: tf.spec(shape, dtype) }.",
    );
  }
  const attrs = new AttrReader(port.node.attr);
  const recorded = attrs.list("_output_shapes", "shape")?.[port.index] ?? declared?.shape ?? null;
  if (port.node.op.startsWith("Placeholder")) return { dtype, shape: declaredShape(graph, attrs) };
  return { dtype, shape: recorded && recorded.map(() => null) };
}

function declaredShape({ producer }: ModelGraph, attrs: AttrReader): PartialShape {
  const shape = attrs.one("shape", "shape") ?? null;
  return shape?.length === 0 && producer <= LAST_AMBIGUOUS_PRODUCER ? null : shape;
}

function dtypeOfArgument(
  args: readonly Argument[],
  index: number,
  node: NodeDef,
): DType | undefined {
  // Only a list runs past the end, and most ops have their list first or alone.
  const arg = args[0]?.count ? args[0] : args[Math.min(index, args.length - 1)];
  if (arg === undefined || isDType(arg.type)) return arg?.type as DType | undefined;
  const attrs = new AttrReader(node.attr);
  if (arg.isMixedList) return attrs.list(arg.type, "type")?.[index - args.indexOf(arg)];
  return attrs.one(arg.type, "type") ?? (findOp(node.op).attrs[arg.type]?.defaultValue as DType);
}

function dtypeOfOutput({ node, index }: Port): DType | undefined {
  if (isKnownOp(node.op)) return dtypeOfArgument(findOp(node.op).outputs, index, node);
  const attrs = new AttrReader(node.attr);
  const isTyped = node.op.startsWith("Placeholder") || VARIABLE_OPS.has(node.op);
  return isTyped ? attrs.one("dtype", "type") : undefined;
}

/** The op that made the tensor may be one that tracefn lacks, so those that read it tell. */
function dtypeForReaders({ nodes }: ModelGraph, { node, index }: Port): DType | undefined {
  const names = [`${node.name}:${index}`, ...(index === 0 ? [node.name] : [])];
  for (const reader of nodes.values()) {
    const position = reader.input.findIndex((input) => names.includes(input));
    if (position < 0) continue;
    const dtype = isKnownOp(reader.op)
      ? dtypeOfArgument(findOp(reader.op).inputs, position, reader)
      : position === 0 && new AttrReader(reader.attr).one("T", "type");
    if (dtype) return dtype;
  }
  return new AttrReader(node.attr).one("T", "type");
}
