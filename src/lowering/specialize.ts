/** Lowers a segment to kernel IR, for the shapes of one call. */
import { type DenseDType, isDense } from "../abstract/dtype.js";
import { type Cell, type ConcreteType, EagerTensor } from "../abstract/eager-tensor.js";
import { encodeElements } from "../abstract/elements.js";
import { internal, invalid, TraceFnError } from "../abstract/errors.js";
import { formatShape, isKnown, sameShape, sequence, sizeOf, stridesOf } from "../abstract/shape.js";
import { formatType, type TensorType } from "../abstract/tensor-type.js";
import { convert, map, reduce, uniform } from "../kernel-ir/compute.js";
import { PASSED } from "../kernel-ir/plan.js";
import type { ArrayType, Value } from "../kernel-ir/value.js";
import { positions } from "../kernel-ir/views.js";
import {
  inferOutputs,
  MAX_TRACKED_VALUES,
  staticMask,
  typeOfConstant,
} from "../ops/core/inference.js";
import type { Explanation, Lowering } from "../ops/core/op.js";
import { effectOf, type Edge, type Node } from "../tracing/graph.js";
import type { Evaluate } from "./fold-constants.js";
import { Origins } from "./origins.js";
import type { Segment } from "./partition.js";
import { isOn } from "./switches.js";

/** Kernels count elements in an int32. */
const MAX_ELEMENTS = PASSED - 1;

export interface Specialized {
  /** The segment's outputs, and then the new value of each variable in `assigned`. */
  readonly results: readonly Value[];
  /** The inputs that are handles of variables which the segment writes. */
  readonly assigned: readonly number[];
  /** For each check, the position of its first fault. They are in program order. */
  readonly checks: readonly Value[];
  readonly explanations: readonly Explanation[];
  readonly origins: Origins;
  /** What became of each edge, for showing which nodes fuse. */
  readonly known: ReadonlyMap<Edge, Known>;
}

/** What is known of an edge. The `value` of a variable's handle is what the variable now holds. */
interface Known {
  readonly type: TensorType;
  value: Value;
  readonly constant?: EagerTensor;
}

/** For each input, the first input that is a handle of the same variable; else its own index. */
export function aliasesOf(inputs: readonly EagerTensor[]): number[] {
  const first = new Map<unknown, number>();
  return inputs.map(({ dtype, payload }, index) => {
    if (dtype === "resource" && !first.has(payload)) first.set(payload, index);
    return first.get(payload) ?? index;
  });
}

/**
 * Reads and writes of variables become plain data flow: a plan is pure, and its caller stores the
 * final values. Without `evaluate`, nothing is folded.
 */
export function specialize(
  segment: Segment,
  inputs: readonly EagerTensor[],
  evaluate?: Evaluate,
): Specialized {
  const aliases = aliasesOf(inputs);
  const given = inputs.map((x, i) => knownInput(x, i, segment.staticEdges.has(segment.inputs[i])));
  const initial = given.map(valueOf);
  const known = new Map<Edge, Known>(segment.inputs.map((edge, i) => [edge, given[aliases[i]]]));
  const knownOf = (edge: Edge): Known => {
    if (!known.has(edge)) known.set(edge, knownConstant(segment.constants.get(edge)!));
    return known.get(edge)!;
  };
  const checks: Value[] = [];
  const explanations: Explanation[] = [];
  const check: Lowering<unknown>["check"] = (ok, explain) => {
    checks.push(firstFault(ok));
    explanations.push(explain);
  };

  const origins = new Origins();
  segment.nodes.forEach((node, place) => {
    const operands = node.inputs.map(knownOf);
    const [read, checksBefore] = [operands.map(valueOf), checks.length];
    const types = inputTypes(node, operands);
    const outputs = inferOutputs(node.op, types, node.attrs);
    const isWanted = node.outputs.some((edge) => segment.staticEdges.has(edge));
    const folded = fold(node, operands, outputs, isWanted, evaluate);
    const results = folded?.map(knownConstant) ?? lower(node, operands, types, outputs, check);
    node.outputs.forEach((edge, i) => known.set(edge, results[i]));
    if (folded) return;
    // A write changes the value of its operand.
    const made = [...results, ...operands].map(valueOf).concat(checks.slice(checksBefore));
    origins.claim(place, read, made);
  });

  const assigned = sequence(0, inputs.length).filter((i) => given[i].value !== initial[i]);
  const finals = [...segment.outputs.map(knownOf), ...assigned.map((i) => given[i])];
  return { results: finals.map(valueOf), assigned, checks, explanations, origins, known };
}

function valueOf({ value }: Known): Value {
  return value;
}

function knownInput(tensor: EagerTensor, index: number, isStatic: boolean): Known {
  const { type } = tensor.dtype === "resource" ? (tensor.payload as Cell).value : tensor;
  const value: Value = { kind: "input", index, dtype: type.dtype as DenseDType, shape: type.shape };
  if (isStatic) return { type: typeOfConstant(tensor), value, constant: tensor.alias() };
  return { type: tensor.type, value };
}

function knownConstant(constant: EagerTensor): Known {
  const { dtype, shape } = constant.type as ArrayType;
  const value: Value =
    isDense(dtype) && sizeOf(shape) <= 1
      ? uniform(constant.elements("a constant")[0] ?? 0, dtype, shape)
      : { kind: "constant", dtype, shape, storage: constant.storage };
  return { type: typeOfConstant(constant), value, constant };
}

/** The types of a node's inputs, with all the elements of the static ones, however many. */
function inputTypes({ op }: Node, operands: readonly Known[]): TensorType[] {
  const mask = op.staticInputs && staticMask(op, operands.length);
  return operands.map(({ type, constant }, i) =>
    mask?.[i] && !isKnown(type.values) ? typeOfConstant(constant!, true) : type,
  );
}

/** Computes now what the shapes have settled, if a shape depends on it or it is small. */
function fold(
  node: Node,
  operands: readonly Known[],
  outputs: readonly TensorType[],
  isWanted: boolean,
  evaluate: Evaluate | undefined,
): EagerTensor[] | undefined {
  const isNeeded = isWanted || !node.op.lower;
  if (effectOf(node) !== "none" || !(isNeeded || isOn("folding"))) return undefined;
  if (outputs.every(({ values }) => isKnown(values))) {
    return (outputs as readonly (ArrayType & ConcreteType)[]).map(({ dtype, shape, values }) =>
      EagerTensor.of(encodeElements(values as number[], dtype), dtype, shape),
    );
  }
  const constants = operands.map(({ constant }) => constant);
  const isSmall = outputs.every(({ shape }) => sizeOf(shape)! <= MAX_TRACKED_VALUES);
  return (isWanted || isSmall) && constants.every((x) => !!x)
    ? evaluate?.(node, constants)
    : undefined;
}

function lower(
  { op, attrs }: Node,
  operands: readonly Known[],
  types: readonly TensorType[],
  outputTypes: readonly TensorType[],
  check: Lowering<unknown>["check"],
): Known[] {
  const outputs = outputTypes.map(toArrayType);
  const valuesOf = (index: number): number[] => types[index].values as number[];
  // Such an op is folded, unless its shape rule's values are beyond its dtype.
  if (!op.lower)
    throw invalid(`its values are too large for ${outputs[0].dtype}. Use smaller sizes.`);
  const lowered = op.lower(operands.map(valueOf), { attrs, outputs, valuesOf, check });
  if (op.accessesVariable && op.effect === "writes") {
    operands[0].value = conformTo(operands[0].value, lowered[outputs.length], op.name);
  }
  return outputs.map((type, i) => ({ type, value: conformTo(type, lowered[i], op.name) }));
}

function toArrayType(type: TensorType): ArrayType {
  const { dtype, shape } = type;
  if (!isDense(dtype) || !isKnown(shape)) throw internal(`a shape rule gave ${formatType(type)}`);
  if (sizeOf(shape) <= MAX_ELEMENTS) return { dtype, shape };
  throw new TraceFnError(
    "RESOURCE_EXHAUSTED",
    `the result ${formatType(type)} has more than ${MAX_ELEMENTS} elements. Work in smaller batches.`,
  );
}

/** Rounds or wraps a result that was computed in a wider dtype. */
function conformTo({ dtype, shape }: ArrayType, value: Value, op: string): Value {
  if (sameShape(value.shape, shape)) return convert(value, dtype);
  throw internal(`${op} computes ${formatShape(value.shape)} but infers ${formatShape(shape)}`);
}

function firstFault(ok: Value): Value {
  const { shape } = ok;
  const position = positions({ shape, offset: 0, strides: stridesOf(shape) });
  const faults = map([ok, position], (isOk, at) => isOk.select(PASSED, at));
  return reduce("min", faults, sequence(0, shape.length));
}
