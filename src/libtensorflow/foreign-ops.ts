/** Records for the ops that libtensorflow has and tracefn lacks, made from their definitions. */
import type { Attrs } from "../abstract/attrs.js";
import { ALL_DTYPES, type DType, isDType } from "../abstract/dtype.js";
import { invalid, unimplemented } from "../abstract/errors.js";
import type { TensorType } from "../abstract/tensor-type.js";
import { attr, type AttrDeclaration } from "../ops/core/attr.js";
import type { Op } from "../ops/core/op.js";
import { type Argument, bind } from "../ops/core/signature.js";
import { AttrReader } from "../proto/attr-proto.js";
import type { ArgDef } from "../proto/schema.js";
import { readDType } from "../proto/type-proto.js";
import { messages, type OpDef } from "./messages.js";
import type { Session } from "./session.js";

const MAX_OUTPUTS = 2 ** 16;

const DECLARATIONS: Readonly<Record<string, (() => AttrDeclaration) | undefined>> = {
  bool: attr.bool,
  int: attr.int,
  float: attr.float,
  string: attr.string,
  type: () => attr.type(ALL_DTYPES),
  shape: attr.shape,
  tensor: attr.tensor,
  func: attr.func,
  "list(int)": attr.ints,
  "list(float)": attr.floats,
  "list(string)": attr.strings,
  "list(type)": attr.types,
  "list(shape)": attr.shapes,
  "list(func)": attr.funcs,
};

let definitions: Map<string, OpDef> | undefined;
const records = new Map<string, Op>();

function readDefinitions(session: Session): Map<string, OpDef> {
  const buffer = session.c.TF_GetAllOpList();
  // A TF_Buffer starts with the address and the length of its bytes.
  const [address, length] = new BigUint64Array(session.bytesAt(buffer, 16).buffer);
  const { op } = messages.decode("OpList", session.bytesAt(address, Number(length)))!;
  session.c.TF_DeleteBuffer(buffer);
  return new Map(op.map((def) => [def.name, def]));
}

function argumentOf({ name, type, type_attr, number_attr, type_list_attr }: ArgDef): Argument {
  return {
    name,
    type: type_list_attr || type_attr || readDType(type),
    count: number_attr || undefined,
    isMixedList: type_list_attr !== "",
  };
}

function declare({ name, type, default_value }: OpDef["attr"][number]): AttrDeclaration {
  const declaration = DECLARATIONS[type]?.();
  if (!declaration) throw unimplemented(`tracefn cannot pass its attribute "${name}", a ${type}.`);
  const reader = new AttrReader(default_value ? [{ key: name, value: default_value }] : []);
  return { ...declaration, defaultValue: reader.get(name, declaration) };
}

/** Only running the op tells the shapes. */
function outputTypes(outputs: readonly Argument[], known: Attrs): TensorType[] {
  const dtypes = outputs.flatMap(({ type, count }) => {
    const dtype = isDType(type) ? type : (known[type] as DType | DType[]);
    if (count === undefined) return dtype;
    const length = known[count] as number;
    if (length < 0 || length > MAX_OUTPUTS) throw invalid(`it cannot have ${length} outputs.`);
    return new Array<DType>(length).fill(dtype as DType);
  });
  return dtypes.map((dtype) => ({ dtype, shape: null }));
}

function recordOf({ name, input_arg, output_arg, attr: attrs, is_stateful }: OpDef): Op {
  const [inputs, outputs] = [input_arg.map(argumentOf), output_arg.map(argumentOf)];
  const implied = new Set(inputs.flatMap(({ type, count }) => [type, count]));
  const own = attrs.filter((each) => !implied.has(each.name));
  return {
    name,
    inputs,
    outputs,
    attrs: Object.fromEntries(own.map((each) => [each.name, declare(each)])),
    types: Object.fromEntries(inputs.map(({ type }) => [type, ALL_DTYPES])),
    effect: is_stateful ? "writes" : "none",
    infer: (types, given) => outputTypes(outputs, { ...given, ...bind(inputs, types) }),
    run() {
      throw unimplemented('only libtensorflow has this op. Run it under withDevice("tensorflow").');
    },
  };
}

export function foreignOp(session: Session, name: string): Op | undefined {
  const def = (definitions ??= readDefinitions(session)).get(name);
  if (def === undefined || name.startsWith("_")) return undefined;
  return records.get(name) ?? records.set(name, recordOf(def)).get(name);
}
