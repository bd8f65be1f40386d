/** Every tile and way of loading of the product shaders. Each takes lavapipe seconds to compile. */
import { expect, test } from "@jest/globals";
import { reduce } from "../../src/kernel-ir/compute.js";
import { chooseTiling, TILES } from "../../src/webgpu/shaders/tiling.js";
import { axis, convolutions, product, small, withEpilogue } from "../support/shader-operands.js";
import { ADAPTERS, type Row, testShaders } from "../support/shaders.js";

const SIZES = [
  [1001, 21, 1001],
  [1000, 20, 1100],
  [1, 300, 5000],
  [3, 20, 20_001],
  [20_001, 20, 1],
  [2, 70_001, 7],
  [2100, 5, 1030],
  [250, 1000, 130],
  [68, 132, 36],
];

test("the sizes reach every tile", () => {
  const reached = SIZES.map(([m, k, n]) => {
    const { rows, columns } = chooseTiling({ batches: 1, m, n, k }, ADAPTERS.hardware);
    return [rows, columns];
  });
  expect(reached).toEqual(expect.arrayContaining([...TILES]));
});

const rowsOf = (name, cases, build): Row[] =>
  cases.map((x, i) => [`${name} ${JSON.stringify(x)}`, () => build(x, i)]);

const ROWS: Row[] = [
  ...rowsOf("a product of", SIZES, (sizes, i) => {
    const result = product(sizes, { transposed: [i % 2 === 1, i % 4 >= 2] });
    return i % 3 === 0 ? result : withEpilogue(result);
  }),
  ...rowsOf(
    "batches, transposed as",
    [
      [false, false],
      [true, false],
      [false, true],
      [true, true],
    ],
    (transposed) => withEpilogue(product([44, 52, 60], { batches: [[2, 1], [3]], transposed })),
  ),
  ["a product of int32", () => product([45, 50, 61], { dtype: "int32" })],
  ...rowsOf(
    "the convolutions of",
    [
      [4, axis(15, 3, 2, 1), axis(14, 4, 3, 1), [16, 24, 1]],
      [5, axis(16, 3, 1, 2, 2), axis(17, 2, 1, 0), [6, 10, 2]],
    ],
    ([batch, y, x, channels]) => convolutions(batch, y, x, channels).map(withEpilogue),
  ),
  ...rowsOf(
    "sums of rows of",
    [
      [3, 4096],
      [300, 100],
    ],
    (shape) => reduce("add", small(shape), [1]),
  ),
];

testShaders(ROWS, [
  ["Dawn", "hardware"],
  ["Deno", "hardware without subgroups"],
  ["Dawn", "software"],
]);
