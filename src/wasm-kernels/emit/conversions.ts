/** The instructions of casts between integers, float32 and float64. */
import { byteWidth, type DenseDType, isFloat } from "../../abstract/dtype.js";
import {
  extractLane,
  fromLanes,
  isWide,
  scalarType,
  shuffleWords,
  signOf,
  type Vectors,
} from "./lanes.js";

/** Brings a 32-bit lane back into the range of a narrower dtype. */
export function wrap(vectors: Vectors, dtype: DenseDType): Vectors {
  const spare = `(i32.const ${32 - 8 * byteWidth(dtype)})`;
  if (byteWidth(dtype) >= 4 || dtype === "bool") return vectors;
  return [`(i32x4.shr_${signOf(dtype)} (i32x4.shl ${vectors[0]} ${spare}) ${spare})`];
}

export function convert(x: Vectors, from: DenseDType, to: DenseDType): Vectors {
  const [source, target] = [scalarType(from), scalarType(to)];
  const integer = isFloat(from) ? to : from;
  // A narrow unsigned integer is also a valid int32, whose instructions are faster.
  const sign = byteWidth(integer) < 4 ? "s" : signOf(integer);
  const widen = (instruction: string): Vectors => [
    `(${instruction} ${x[0]})`,
    `(${instruction} ${shuffleWords(x[0], x[0], [2, 3, 2, 3])})`,
  ];
  const narrow = (instruction: string): Vectors => [
    shuffleWords(`(${instruction} ${x[0]})`, `(${instruction} ${x[1]})`, [0, 1, 4, 5]),
  ];
  const converted = ((): Vectors => {
    switch (`${source} ${target}`) {
      case "f32 f64":
        return widen("f64x2.promote_low_f32x4");
      case "f64 f32":
        return narrow("f32x4.demote_f64x2_zero");
      case "i32 f32":
        return [`(f32x4.convert_i32x4_${sign} ${x[0]})`];
      case "i32 f64":
        return widen(`f64x2.convert_low_i32x4_${sign}`);
      case "f32 i32":
        return [`(i32x4.trunc_sat_f32x4_${sign} ${x[0]})`];
      case "f64 i32":
        return narrow(`i32x4.trunc_sat_f64x2_${sign}_zero`);
      case "i32 i64":
        return widen(`i64x2.extend_low_i32x4_${sign}`);
      case "i64 i32":
        return [shuffleWords(x[0], x[1], [0, 2, 4, 6])];
    }
    if (source === target) return x;
    const verb = isWide(to) && !isFloat(to) ? "trunc_sat" : "convert";
    return fromLanes(
      to,
      (lane) => `(${target}.${verb}_${source}_${sign} ${extractLane(x, from, lane)})`,
    );
  })();
  return wrap(converted, to);
}
