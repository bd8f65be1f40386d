/** Pooling and its gradients, for every dtype, on the pool routine. */
import { byteWidth, type DenseDType, isFloat } from "../abstract/dtype.js";
import { sequence, type Shape } from "../abstract/shape.js";
import { arithmeticDType, callRoutine, constant, convert, lookup, map } from "./compute.js";
import type { PoolRoutine, WindowAxis } from "./routine.js";
import type { Value } from "./value.js";

export interface Pool {
  readonly input: Shape;
  readonly output: Shape;
  readonly window: Omit<PoolRoutine, "name" | "dtype" | "computes">;
}

export function max(pool: Pool, x: Value): Value {
  return run(pool, "max", x);
}

export function maxGradient(pool: Pool, x: Value, gradient: Value): Value {
  return run(pool, "maxGradient", gradient, winners(pool, x));
}

/** For each window, the element of `values` that lies where the maximum of `x` does. */
export function atMaxima(pool: Pool, x: Value, values: Value): Value {
  return lookup(values, convert(winners(pool, x), "int32"));
}

export function average(pool: Pool, x: Value): Value {
  return divideByCounts(pool, run(pool, "sum", x));
}

export function averageGradient(pool: Pool, gradient: Value): Value {
  return run(pool, "sumGradient", divideByCounts(pool, gradient));
}

function run(pool: Pool, computes: PoolRoutine["computes"], x: Value, ...rest: Value[]): Value {
  const dtype = routineDType(x.dtype);
  const positions = byteWidth(dtype) === 8 ? "int64" : "int32";
  const shape = computes.endsWith("Gradient") ? pool.input : pool.output;
  const routine = { name: "pool", dtype, computes, ...pool.window } as const;
  const result = { dtype: computes === "winners" ? positions : dtype, shape } as const;
  return callRoutine(routine, [convert(x, dtype), ...rest], [result])[0];
}

/** One that keeps the order of the values, except for uint64. */
function routineDType(dtype: DenseDType): DenseDType {
  if (isFloat(dtype)) return arithmeticDType(dtype);
  return byteWidth(dtype) === 8 || dtype === "uint32" ? "int64" : "int32";
}

function winners(pool: Pool, x: Value): Value {
  const flip = (): Value => map([x], (value) => value.cast("int64").xor(-(2n ** 63n)));
  return run(pool, "winners", x.dtype === "uint64" ? flip() : x);
}

/** Divides each output by the number of inputs in its window. */
function divideByCounts({ window }: Pool, sums: Value): Value {
  const dtype = arithmeticDType(sums.dtype);
  const [down, across] = [window.y, window.x].map(countInputs);
  const counts = [
    constant(down, dtype, [down.length, 1, 1]),
    constant(across, dtype, [across.length, 1]),
  ];
  return map([sums, ...counts], (sum, height, width) => sum.div(height.mul(width)));
}

/** A count for each output, or just one if they are all equal. */
function countInputs({ input, output, size, stride, padding }: WindowAxis): number[] {
  const counts = sequence(0, output).map((at) => {
    const start = at * stride - padding;
    return Math.min(input, start + size) - Math.max(0, start);
  });
  return counts.every((count) => count === counts[0]) ? [counts[0] ?? 1] : counts;
}
