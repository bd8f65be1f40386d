/** One `NodeDef` as a node. */
import type { Attrs, AttrValue } from "../abstract/attrs.js";
import { type DType, isDType } from "../abstract/dtype.js";
import { invalid, TraceFnError } from "../abstract/errors.js";
import type { TensorType } from "../abstract/tensor-type.js";
import { completeAttrs } from "../ops/core/attr.js";
import { bindInputs, inferOutputs } from "../ops/core/inference.js";
import { findOp, hasOp, type Op } from "../ops/core/op.js";
import { type Argument, type Bindings, spread } from "../ops/core/signature.js";
import { type Edge, type Graph, graphsOf, type Node } from "../tracing/graph.js";
import { AttrReader } from "./attr-proto.js";
import { listOf, quote } from "./names.js";
import type { FunctionDef, NodeDef } from "./schema.js";

/** Bounds what one small number in a file can make us allocate. */
const MAX_OUTPUTS = 2 ** 16;

/** The functions that have been read so far, by their names in the file. */
export type Callees = ReadonlyMap<string, { readonly def: FunctionDef; readonly graph: Graph }>;

/** Ops that start with an underscore are tracefn's own, and trust their inputs. */
export function isKnownOp(name: string): boolean {
  return hasOp(name) && !name.startsWith("_");
}

/** The names in those attributes of a node that its op takes functions in. */
export function functionsNamedBy(def: NodeDef): string[] {
  return Object.entries(findOp(def.op).attrs)
    .filter(([, { kind }]) => kind === "func")
    .flatMap(([name, form]) => new AttrReader(def.attr).get(name, form) ?? []) as string[];
}

/** A node may name a function of the library in place of an op. */
export function readNode(def: NodeDef, inputs: readonly Edge[], callees: Callees): Node {
  const callee = isKnownOp(def.op) ? undefined : callees.get(def.op)?.graph;
  const op = findOp(callee ? "StatefulPartitionedCall" : def.op);
  const given = new AttrReader(callee ? [] : def.attr);
  const attrs = callee ? { f: callee } : readAttrs(op, given, callees);
  const types = inputs.map(({ type }) => type);
  const bindings = bindInputs(op, types);
  checkBindings(bindings, given);
  const declared = declaredDTypes(op, { ...attrs, ...bindings }, given);
  const outputs = outputTypes({ op, attrs }, types, declared).map((type) => ({ type }));
  return { op, inputs, attrs, outputs, position: def.position };
}

/** For each output of a node, the name that references to it use. */
export function outputNames(def: NodeDef, { op, outputs }: Node, callees: Callees): string[] {
  const args =
    isKnownOp(def.op) || !callees.has(def.op)
      ? spread(op.outputs, outputs.length)
      : callees.get(def.op)!.def.signature.output_arg;
  return args.map(({ name }) => name);
}

export function readAttrs(
  op: Pick<Op, "attrs">,
  given: AttrReader,
  callees: Callees = new Map(),
): Attrs {
  const resolve = (name: AttrValue): AttrValue =>
    Array.isArray(name) ? (name.map(resolve) as Graph[]) : callees.get(name as string)!.graph;
  const values = Object.entries(op.attrs).map(([name, form]) => {
    const value = given.get(name, form);
    return [name, form.kind === "func" && value !== undefined ? resolve(value) : value];
  });
  return completeAttrs(op.attrs, Object.fromEntries(values));
}

/** The attributes that follow from the inputs may be absent, but must not say otherwise. */
function checkBindings(bindings: Bindings, given: AttrReader): void {
  for (const [name, bound] of Object.entries(bindings)) {
    const kind = typeof bound === "number" ? "int" : "type";
    const stated = given.get(name, { kind, isList: Array.isArray(bound) });
    if (stated === undefined || String(stated) === String(bound)) continue;
    throw invalid(
      `the attribute ${quote(name)} is ${show(stated)}, but the inputs give ${show(bound)}.`,
    );
  }
}

function show(value: unknown): string {
  return Array.isArray(value) ? `[${listOf(value, String)}]` : String(value);
}

export function checkOutputCount(count: number): void {
  if (count < 0 || count > MAX_OUTPUTS) throw invalid(`a node cannot have ${count} outputs.`);
}

/** The dtype of each output, unless an attribute that decides them is absent. */
function declaredDTypes(op: Op, known: Attrs, given: AttrReader): DType[] | undefined {
  const dtypesOf = ({ type, count, isMixedList }: Argument): DType[] | undefined => {
    if (isMixedList) return (known[type] as DType[] | undefined) ?? given.list(type, "type");
    const dtype = isDType(type) ? type : ((known[type] as DType) ?? given.one(type, "type"));
    const length = count ? ((known[count] as number) ?? given.one(count, "int")) : 1;
    checkOutputCount(length);
    return dtype && length !== undefined ? new Array<DType>(length).fill(dtype) : undefined;
  };
  const lists = op.outputs.map(dtypesOf);
  return lists.every((list) => list !== undefined) ? lists.flat() : undefined;
}

/** Shapes and values that do not fit are an error only if the node runs, as in TensorFlow. */
function outputTypes(
  node: Pick<Node, "op" | "attrs">,
  inputs: readonly TensorType[],
  declared: readonly DType[] | undefined,
): TensorType[] {
  const shapeless = (dtype: DType): TensorType => ({ dtype, shape: null });
  let types: TensorType[];
  try {
    types = inferOutputs(node.op, inputs, node.attrs);
  } catch (error) {
    if (!(error instanceof TraceFnError)) throw error;
    if (declared && graphsOf(node).length === 0) return declared.map(shapeless);
    // What fails without any shape, such as a call with the wrong dtypes, could never run.
    const vague = inputs.map(({ dtype }) => shapeless(dtype));
    types = inferOutputs(node.op, vague, node.attrs).map(({ dtype }) => shapeless(dtype));
  }
  const dtypes = types.map(({ dtype }) => dtype);
  if (declared === undefined || String(declared) === String(dtypes)) return types;
  throw invalid(`the outputs are declared as ${show(declared)}, but are ${show(dtypes)}.`);
}
