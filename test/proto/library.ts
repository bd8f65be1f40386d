/** Libraries written by hand, as another producer might write them. */
import { decode, encode, fromText } from "../../src/proto/wire.js";

export const [FLOAT, INT32, BOOL, RESOURCE] = [1, 3, 10, 20];

export const entries = (map = {}) => Object.entries(map).map(([key, value]) => ({ key, value }));
export const text = (value: string) => ({ s: fromText(value) });
export const shapeProto = (sizes: number[]) => ({ dim: sizes.map((size) => ({ size })) });

export function node(name: string, op: string, input: string[] = [], attrs = {}) {
  return { name, op, input, attr: entries(attrs) };
}

export function constant(name: string, values: number[], dtype = FLOAT, shape = [values.length]) {
  const list = dtype === FLOAT ? { float_val: values } : { int_val: values };
  const tensor = { dtype, tensor_shape: shapeProto(shape), ...list };
  return node(name, "Const", [], { value: { tensor }, dtype: { type: dtype } });
}

export function callOf(name: string, callee: string, input: string[], outputs = [FLOAT]) {
  const attrs = { f: { func: { name: callee } }, Tout: { list: { type: outputs } } };
  return node(name, "PartitionedCall", input, attrs);
}

/** A function from `args` (a float `x` unless given) to the float that `result` refers to. */
export function functionDef(
  name: string,
  nodes: object[],
  result: string,
  { args = { x: FLOAT } as object, controls = [] as string[], ...rest } = {},
) {
  return {
    signature: {
      name,
      input_arg: Object.entries(args).map(([name, type]) => ({ name, type })),
      output_arg: [{ name: "y", type: FLOAT }],
      control_output: controls,
    },
    node_def: nodes,
    ret: entries({ y: result }),
    control_ret: controls.map((key) => ({ key, value: key })),
    ...rest,
  };
}

export const library = (...functions) => encode("Library", { function: functions });
export const functionsIn = (bytes: Uint8Array) => decode("Library", bytes)!.function;
