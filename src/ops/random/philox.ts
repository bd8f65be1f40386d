/** TensorFlow's random streams, as kernel IR. */
import { byteWidth, type DenseDType } from "../../abstract/dtype.js";
import { sizeOf } from "../../abstract/shape.js";
import { arithmeticDType, callRoutine, convert, map, uniform } from "../../kernel-ir/compute.js";
import type { RandomRoutine } from "../../kernel-ir/routine.js";
import type { ArrayType, Value } from "../../kernel-ir/value.js";
import { iota, slice } from "../../kernel-ir/views.js";

/** Where a stream starts: a uint64 key, and a counter of two uint64 with the low half first. */
export type Stream = readonly [key: Value, counter: Value];

export type Distribution = (stream: Stream, type: ArrayType) => Value;

function draw(draws: RandomRoutine["draws"]): Distribution {
  return (stream, { dtype: wanted, shape }) => {
    const dtype = arithmeticDType(wanted);
    const routine = { name: "random", draws, dtype, count: sizeOf(shape) } as const;
    return callRoutine(routine, stream, [{ dtype, shape }])[0];
  };
}

export const bits = draw("bits");
export const normal = draw("normal");
export const truncatedNormal = draw("truncated");

const MANTISSA_BITS: Partial<Record<DenseDType, number>> = {
  float16: 10,
  bfloat16: 7,
  float32: 23,
};

/** Floats in [0, 1): each is a random mantissa. */
export const unitInterval: Distribution = (stream, { dtype, shape }) => {
  if (dtype === "float64") {
    return map([bits(stream, { dtype: "uint64", shape })], (pair) => {
      const mantissa = pair.and(0xfffff).shl(32).or(pair.shr(32));
      return mantissa
        .or(0x3ffn << 52n)
        .bitcast(dtype)
        .sub(1);
    });
  }
  const steps = 2 ** MANTISSA_BITS[dtype]!;
  return map([bits(stream, { dtype: "int32", shape })], (word) =>
    word
      .and(steps - 1)
      .cast("float32")
      .mul(1 / steps),
  );
};

/** Integers from `low` up to, but without, `high`. */
export function integers(
  stream: Stream,
  { dtype, shape }: ArrayType,
  low: Value,
  high: Value,
): Value {
  const unsigned = byteWidth(dtype) === 8 ? "uint64" : "uint32";
  return map([bits(stream, { dtype: unsigned, shape }), low, high], (word, from, to) =>
    word.rem(to.sub(from).cast(unsigned)).cast(dtype).add(from),
  );
}

const SCRAMBLING_KEY = 0x02461e29_3ec8f720n;

/** Scrambles a seed of two integers, so that similar seeds give unrelated streams. */
export function streamOf(seed: Value): Stream {
  const start: Stream = [uniform(SCRAMBLING_KEY, "uint64", [1]), convert(seed, "int64")];
  const mixed = bits(start, { dtype: "uint64", shape: [2] });
  const counter = map([mixed, iota([2], 0)], (half, i) => i.eq(0).select(0, half));
  return [slice(mixed, [0], [1]), counter];
}
