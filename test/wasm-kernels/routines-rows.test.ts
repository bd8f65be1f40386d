import { describe, test } from "@jest/globals";
import { checkRoutine, random, randomValues } from "./routine-tester.js";

const DTYPES = ["float32", "float64", "int32", "int64"] as const;

describe.each(DTYPES)("scan of %s", (dtype) => {
  test.each([
    [1, 1, 1],
    [3, 37, 1],
    [2, 0, 3],
    [2, 19, 7],
    [1, 9, 131],
    [4, 1, 2051],
  ])("runs along [%i, %i, %i]", (outer, length, inner) => {
    for (let mode = 0; mode < 8; mode++) {
      const [multiplies, exclusive, reverse] = [1, 2, 4].map((bit) => (mode & bit) > 0);
      const x = randomValues(outer * length * inner).map((v) =>
        multiplies ? (v % 3 ? v % 3 : 1) : v,
      );
      const totals = new Array(x.length);
      for (let line = 0; line < outer * inner; line++) {
        const start = (line - (line % inner)) * length + (line % inner);
        for (let i = 0, total = multiplies ? 1 : 0; i < length; i++) {
          const at = start + (reverse ? length - 1 - i : i) * inner;
          const next = multiplies ? total * x[at] : total + x[at];
          totals[at] = exclusive ? total : next;
          total = next;
        }
      }
      const combiner = multiplies ? "mul" : "add";
      checkRoutine(
        { name: "scan", dtype, outer, length, inner, combiner, exclusive, reverse },
        [{ dtype, values: x }],
        [{ dtype, values: totals }],
      );
    }
  });
});

const EXTREMES = {
  float32: [NaN, -NaN, Infinity, -Infinity, 0, -0, 2 ** -149, -0.5, 2 ** 127],
  float64: [NaN, -NaN, Infinity, -Infinity, 0, -0, 5e-324, 1 + 2 ** -52, 1, -1e308],
  int32: [-(2 ** 31), 2 ** 31 - 1, 0, -1],
  int64: [-(2n ** 63n), 2n ** 63n - 1n, 2n ** 53n, 2n ** 53n + 1n, 0n, -1n],
};

function compare(a, b) {
  if (a !== a || b !== b) return +(a !== a) - +(b !== b);
  return a < b ? -1 : a > b ? 1 : 0;
}

describe.each(DTYPES)("sort of %s", (dtype) => {
  function check(rows: (number | bigint)[][], k: number, descending: boolean) {
    const sign = descending ? -1 : 1;
    const orders = rows.map((row) =>
      [...row.keys()].sort((i, j) => sign * compare(row[i], row[j])).slice(0, k),
    );
    checkRoutine(
      { name: "sort", dtype, rows: rows.length, length: rows[0].length, k, descending },
      [{ dtype, values: rows.flat() }],
      [
        { dtype, values: orders.flatMap((order, row) => order.map((i) => rows[row][i])) },
        { dtype: "int32", values: orders.flat() },
      ],
    );
  }

  test.each([
    [1, 1],
    [5, 0],
    [9, 2],
    [31, 31],
    [81, 20],
    [301, 301],
    [301, 1],
    [1001, 13],
  ])("takes, of %i, the first %i, with ties and extremes", (length, k) => {
    const extremes = EXTREMES[dtype];
    const rows = [
      randomValues(length),
      randomValues(length, 2 ** 23),
      randomValues(length).map(() => extremes[random(0, extremes.length - 1)]),
      randomValues(length).map((_, i) => i),
    ];
    for (const descending of [false, true]) check(rows, k, descending);
  });

  test("sorts rows that are too long for the stack", () => {
    const length = dtype.endsWith("32") ? 32_769 : 16_385;
    check([randomValues(length, 300), randomValues(length)], 3000, true);
  });
});
