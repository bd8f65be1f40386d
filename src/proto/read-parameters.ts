/** The arguments of a `FunctionDef` as parameters. */
import type { DType } from "../abstract/dtype.js";
import { unimplemented } from "../abstract/errors.js";
import type { TensorType } from "../abstract/tensor-type.js";
import { AttrReader } from "./attr-proto.js";
import { quote, within } from "./names.js";
import type { ArgDef, FunctionDef } from "./schema.js";
import { readDType, readShape } from "./type-proto.js";

export function dtypeOfArgument(arg: ArgDef): DType {
  const place = (): string => `the argument ${quote(arg.name)}`;
  return within(place, () => {
    if (!(arg.type_attr || arg.number_attr || arg.type_list_attr)) return readDType(arg.type);
    throw unimplemented("its dtype is left to an attribute. Export a concrete function.");
  });
}

function heldBy(arg: ArgDef, attrs: AttrReader): TensorType[] | undefined {
  const [handle] = arg.handle_data;
  if (handle) return [{ dtype: readDType(handle.dtype), shape: readShape(handle.shape) }];
  const dtype = attrs.list("_handle_dtypes", "type")?.[0];
  return dtype && [{ dtype, shape: attrs.list("_handle_shapes", "shape")?.[0] ?? null }];
}

/** All that the file says of the arguments. Each call of an entry is checked against it. */
export function recordedTypes({ signature, attr, arg_attr }: FunctionDef): TensorType[] {
  const shapes = new AttrReader(attr).list("_input_shapes", "shape");
  const entries = new Map(arg_attr.map(({ key, value }) => [key ?? 0, value?.attr]));
  return signature.input_arg.map((arg, i) => {
    const dtype = dtypeOfArgument(arg);
    const attrs = new AttrReader(entries.get(i) ?? []);
    if (dtype === "resource") return { dtype, shape: [], contents: heldBy(arg, attrs) };
    return { dtype, shape: attrs.list("_output_shapes", "shape")?.[0] ?? shapes?.[i] ?? null };
  });
}

/**
 * The dtypes alone. Nothing holds the callers of a nested function to its recorded shapes, which
 * may be those of a loop's first turn; each call site infers the shapes that it really passes.
 */
export function shapelessTypes({ signature }: FunctionDef): TensorType[] {
  return signature.input_arg.map((arg) => ({ dtype: dtypeOfArgument(arg), shape: null }));
}
