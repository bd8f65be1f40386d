/** The WGSL of each primitive. Arguments are names or constants, and so cheap to repeat. */
import { byteWidth, type DenseDType, isBigInt } from "../../abstract/dtype.js";
import { internal } from "../../abstract/errors.js";
import type { Scalar, ScalarOp } from "../../kernel-ir/scalar.js";
import { constant, fromBits, isSigned, toBits, typeOf } from "./values.js";

type Instructions = Partial<Record<ScalarOp, string>>;

export function instructionFor(node: Scalar, args: readonly string[]): string {
  const { op } = node;
  const [a, b, c] = args;
  const { dtype } = node.args[0];
  if (op === "select") return `select(${c}, ${b}, ${a})`;
  if (op === "cast") return convert(a, dtype, node.dtype);
  if (op === "bitcast") return fromBits(node.dtype, toBits(dtype, a));
  const table = { f32: onFloats, bool: onBools, vec2u: onPairs, i32: onWords, u32: onWords };
  const instruction = table[typeOf(dtype)](args, node)[op];
  if (instruction === undefined) throw internal(`WGSL has no instruction for ${op} of ${dtype}`);
  const mayOverflow = node.dtype !== "bool" && byteWidth(dtype) < 4;
  return mayOverflow ? fromBits(dtype, toBits(dtype, `(${instruction})`)) : instruction;
}

function onFloats(args: readonly string[], node: Scalar): Instructions {
  const [a, b, c] = args;
  const doubtful = args.filter((_, i) => {
    const { op, value } = node.args[i];
    return op !== "literal" || Number.isNaN(value);
  });
  const hasNaN = `(${[...new Set(doubtful)].map((x) => `isNotANumber(${x})`).join(" | ") || false})`;
  const rounded = (name: string): string => `withSignOf(${name}(${a}), ${a})`;
  // WGSL may take either of 0 and -0, and the CPU takes the first.
  const extreme = (name: string): string =>
    `select(select(${name}(${a}, ${b}), ${a}, ${a} == ${b}), notANumber(), ${hasNaN})`;
  return {
    add: `pin(${a} + ${b})`,
    // A compiler takes x - x and x + -x for 0, however it comes by the two.
    sub: `pin(${a} - ${doubtful.includes(b) ? `pin(${b})` : b})`,
    neg: `pin(bitcast<f32>(bitcast<u32>(${a}) ^ 0x80000000u))`,
    mul: `pin(${a} * ${b})`,
    div: `divideFloats(${a}, ${b})`,
    rem: `remainderOfFloats(${a}, ${b})`,
    mulAdd: `pin(fma(${a}, ${b}, ${c}))`,
    abs: `bitcast<f32>(magnitudeBits(${a}))`,
    min: extreme("min"),
    max: extreme("max"),
    sqrt: `squareRoot(${a})`,
    floor: rounded("floor"),
    ceil: rounded("ceil"),
    trunc: rounded("trunc"),
    round: rounded("round"),
    eq: `(${a} == ${b}) & !${hasNaN}`,
    ne: a === b ? hasNaN : `(${a} != ${b}) | ${hasNaN}`,
    lt: `(${a} < ${b}) & !${hasNaN}`,
    le: `(${a} <= ${b}) & !${hasNaN}`,
  };
}

function onBools([a, b]: readonly string[]): Instructions {
  const [and, or, differ] = [`${a} & ${b}`, `${a} | ${b}`, `${a} != ${b}`];
  return { and, or, min: and, max: or, xor: differ, ne: differ, eq: `${a} == ${b}`, not: `!${a}` };
}

/** What is written alike for integers of every width. */
function onIntegers(a: string, b: string, dtype: DenseDType): Instructions {
  const kind = kindOf(dtype);
  return {
    ...{ floor: a, ceil: a, trunc: a, round: a },
    ...{ and: `${a} & ${b}`, or: `${a} | ${b}`, xor: `${a} ^ ${b}`, not: `~${a}` },
    ...{ div: `divide${kind}(${a}, ${b})`, rem: `remainder${kind}(${a}, ${b})` },
  };
}

/** How the library's functions name the integers that hold a dtype. */
function kindOf(dtype: DenseDType): string {
  return `${isSigned(dtype) ? "Int" : "Uint"}${isBigInt(dtype) ? 64 : 32}`;
}

function onWords([a, b, c]: readonly string[], { args: [{ dtype }] }: Scalar): Instructions {
  const count = `(${toBits(dtype, b)} & 31u)`;
  return {
    ...onIntegers(a, b, dtype),
    ...{ add: `${a} + ${b}`, sub: `${a} - ${b}`, mul: `${a} * ${b}`, mulAdd: `${a} * ${b} + ${c}` },
    ...{ neg: `${constant(0, dtype)} - ${a}`, min: `min(${a}, ${b})`, max: `max(${a}, ${b})` },
    ...{ eq: `${a} == ${b}`, ne: `${a} != ${b}`, lt: `${a} < ${b}`, le: `${a} <= ${b}` },
    ...{ shl: `${a} << ${count}`, shr: `${a} >> ${count}` },
    abs: isSigned(dtype) ? `bitcast<i32>(abs32(${a}))` : a,
  };
}

function onPairs([a, b, c]: readonly string[], { args: [{ dtype }] }: Scalar): Instructions {
  const less = (x: string, y: string): string => `less${kindOf(dtype)}(${x}, ${y})`;
  return {
    ...onIntegers(a, b, dtype),
    add: `add64(${a}, ${b})`,
    sub: `subtract64(${a}, ${b})`,
    mul: `multiply64(${a}, ${b})`,
    mulAdd: `add64(multiply64(${a}, ${b}), ${c})`,
    neg: `subtract64(vec2u(), ${a})`,
    abs: isSigned(dtype) ? `abs64(${a})` : a,
    min: `select(${a}, ${b}, ${less(b, a)})`,
    max: `select(${a}, ${b}, ${less(a, b)})`,
    eq: `all(${a} == ${b})`,
    ne: `any(${a} != ${b})`,
    lt: less(a, b),
    le: `!${less(b, a)}`,
    shl: `shiftLeft64(${a}, ${b}.x)`,
    shr: `shiftRight${isSigned(dtype) ? "Signed" : ""}64(${a}, ${b}.x)`,
  };
}

function convert(x: string, from: DenseDType, to: DenseDType): string {
  const [source, result] = [typeOf(from), typeOf(to)];
  if (result === "bool") {
    if (source === "f32") return `magnitudeBits(${x}) != 0u`;
    return source === "vec2u" ? `any(${x} != vec2u())` : `${x} != ${constant(0, from)}`;
  }
  if (source === "bool") return `select(${constant(0, to)}, ${constant(1, to)}, ${x})`;
  if (result === "f32") return source === "vec2u" ? `${from}ToFloat(${x})` : `pin(f32(${x}))`;
  if (source === "f32") {
    if (byteWidth(to) >= 4) return `floatTo${kindOf(to)}(${x})`;
    return convert(`floatToInt32(${x})`, "int32", to);
  }
  if (result !== "vec2u") return fromBits(to, source === "vec2u" ? `${x}.x` : toBits(from, x));
  return { i32: `extend64(${x})`, u32: `vec2u(${x}, 0u)`, vec2u: x }[source];
}
