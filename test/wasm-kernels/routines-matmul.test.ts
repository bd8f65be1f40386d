import { describe, expect, test } from "@jest/globals";
import { sizeOf, stridesOf } from "../../src/abstract/shape.js";
import type { MatMulRoutine } from "../../src/kernel-ir/routine.js";
import { scheduleRoutine } from "../../src/wasm-kernels/routines/index.js";
import { checkRoutine, random, randomValues, runRoutine } from "./routine-tester.js";

type Order = "rows" | "columns" | "gaps" | "repeated";

function operand(batch: number[], rows: number, columns: number, order: Order) {
  const [row, column] = {
    rows: [columns, 1],
    columns: [1, rows],
    gaps: [2 * columns + 1, 2],
    repeated: [0, 1],
  }[order];
  const span = rows * columns === 0 ? 0 : (rows - 1) * row + (columns - 1) * column + 1;
  const strides = stridesOf(batch).map((stride, axis) => (batch[axis] > 1 ? stride * span : 0));
  return { strides: { batch: strides, row, column }, size: sizeOf(batch) * span };
}

function product(dtype, [m, k, n]: number[], orders: Order[], batches: number[][] = [[], []]) {
  const [a, b] = [operand(batches[0], m, k, orders[0]), operand(batches[1], k, n, orders[1])];
  const batchShape = batches[0].map((size, axis) => Math.max(size, batches[1][axis]));
  const routine: MatMulRoutine = {
    name: "matmul",
    dtype,
    batchShape,
    m,
    n,
    k,
    a: a.strides,
    b: b.strides,
  };
  return { routine, sizes: [a.size, b.size] };
}

function naive({ batchShape, m, n, k, a, b }: MatMulRoutine, x: number[], y: number[]) {
  const result: number[] = [];
  for (let batch = 0; batch < sizeOf(batchShape); batch++) {
    const index = stridesOf(batchShape).map((s, axis) => Math.floor(batch / s) % batchShape[axis]);
    const [p, q] = [a, b].map((side) =>
      index.reduce((at, i, axis) => at + i * side.batch[axis], 0),
    );
    for (let i = 0; i < m; i++) {
      for (let j = 0; j < n; j++) {
        let sum = 0;
        for (let l = 0; l < k; l++)
          sum += x[p + i * a.row + l * a.column] * y[q + l * b.row + j * b.column];
        result.push(sum);
      }
    }
  }
  return result;
}

function check({ routine, sizes }: ReturnType<typeof product>) {
  const { dtype } = routine;
  const [x, y] = sizes.map((size) => randomValues(size));
  const inputs = [x, y].map((values) => ({ dtype, values }));
  checkRoutine(routine, inputs, [{ dtype, values: naive(routine, x, y) }]);
}

const ORDERS: Order[] = ["rows", "columns", "rows", "columns", "gaps", "repeated"];
const DENSE_ORDERS: Order[][] = [
  ["rows", "rows"],
  ["rows", "columns"],
  ["columns", "rows"],
  ["columns", "columns"],
];

describe.each(["float32", "float64", "int32", "int64"] as const)("matmul of %s", (dtype) => {
  test("takes any small sizes, strides and broadcast batches", () => {
    const entries = new Set<string>();
    for (let i = 0; i < 150; i++) {
      const sizes = [0, 1, 2].map(() => (random(0, 2) ? random(0, 9) : random(10, 40)));
      const shape = Array.from({ length: random(0, 3) }, () => random(1, 3));
      const batches = [0, 1].map(() => shape.map((size) => (random(0, 2) ? size : 1)));
      const example = product(
        dtype,
        sizes,
        [0, 1].map(() => ORDERS[random(0, 5)]),
        batches,
      );
      check(example);
      for (const { entry } of scheduleRoutine(example.routine).passes) entries.add(entry);
    }
    expect(entries.size).toBe(4);
  });

  test.each([
    [37, 261, 135],
    [517, 9, 33],
    [1, 7, 2051],
    [1030, 21, 1],
    [3, 1031, 19],
    [13, 4099, 11],
    [5, 1030, 199],
  ])("crosses blocks and tiles at %i x %i x %i", (...sizes) => {
    for (const orders of DENSE_ORDERS) check(product(dtype, sizes, orders));
  });
});

describe("matmul", () => {
  test("cuts a long depth into parts for each product of a batch", () => {
    for (const orders of DENSE_ORDERS)
      check(product("float32", [2, 20_001, 5], orders, [[2], [1]]));
  });

  test.each([
    ["int32", 2 ** 30 + 1, 4 * 9],
    ["int64", 2n ** 62n + 1n, 4n * 9n],
  ] as const)("wraps %s", (dtype, large, sum) => {
    const { routine } = product(dtype, [9, 9, 9], ["rows", "rows"]);
    const filled = (value) => ({ dtype, values: new Array(81).fill(value) });
    checkRoutine(routine, [filled(large), filled(4)], [filled(sum)]);
  });

  test("keeps a NaN or an infinity to its own row and column", () => {
    for (const m of [2, 11]) {
      for (const orders of DENSE_ORDERS) {
        const { routine, sizes } = product("float32", [m, 9, 7], orders);
        const [x, y] = sizes.map((size) => randomValues(size));
        [x[0], y[y.length - 1]] = [NaN, Infinity];
        const [a, b, c] = [x, y, naive(routine, x, y)].map((values) => ({
          dtype: routine.dtype,
          values,
        }));
        checkRoutine(routine, [a, b], [c]);
      }
    }
  });

  test.each([
    ["dots", 1, "columns"],
    ["direct", 2, "rows"],
    ["streaming", 193, "repeated"],
    ["packed", 2, "gaps"],
  ] as const)("keeps a long sum accurate with the %s method", (method, n, order) => {
    const k = 100_000;
    const { routine, sizes } = product("float32", [1, k, n], ["rows", order]);
    expect(scheduleRoutine(routine).passes[0].entry).toContain(method);
    const inputs = sizes.map((size, i) => ({
      dtype: routine.dtype,
      values: new Array(size).fill(i ? 1 : 0.1),
    }));
    // One running float32 sum is off by 1.4e-4.
    for (const [sum] of runRoutine(routine, inputs, "float32", n)) {
      expect(Math.abs(sum / (k * 0.1) - 1)).toBeLessThan(5e-6);
    }
  });
});
