/** The math functions in WGSL are held to the CPU's bounds, wherever no subnormal is involved. */
import { beforeAll, describe, expect, test } from "@jest/globals";
import { constant, map } from "../../src/kernel-ir/compute.js";
import { apply } from "../../src/kernel-ir/scalar.js";
import {
  accuracyTable,
  agree,
  drawCalls,
  inaccurate,
  specialCalls,
  standardValue,
} from "../kernel-ir/math/requirements.js";
import { onCpu, onShaders } from "../support/shaders.js";

const LEAST_NORMAL = 2 ** -126;
const isSubnormal = (x) => x !== 0 && Math.abs(x) < LEAST_NORMAL;

function applied(name, calls) {
  const columns = calls[0].map((_, i) =>
    constant(
      calls.map((args) => args[i]),
      "float32",
      [calls.length],
    ),
  );
  return map(columns, (...args) => apply(name, ...args));
}

function withoutSubnormals(name, calls) {
  const [results] = onCpu([applied(name, calls)]);
  return calls.filter((args, i) => ![...args, results[i]].some(isSubnormal));
}

const ROWS = Object.entries(accuracyTable("float32")).map(([name, [bound, ...ranges]], index) => ({
  name,
  index,
  bound,
  drawn: withoutSubnormals(name, drawCalls(ranges, "float32")),
  special: withoutSubnormals(name, specialCalls(name, "float32", 2 * LEAST_NORMAL)),
}));

let results;
beforeAll(() => {
  const plans = ROWS.map(({ name, drawn, special }) => [
    applied(name, drawn),
    applied(name, special),
  ]);
  results = onShaders(plans);
});

describe.each(ROWS)("$name", ({ name, index, bound, drawn, special }) => {
  test("is accurate", () => {
    expect(inaccurate(name, "float32", bound, drawn, results[index][0])).toEqual([]);
  });

  test("has C's special values", () => {
    const isWrong = (args, i) => !agree(results[index][1][i], standardValue(name, "float32", args));
    expect(special.filter(isWrong)).toEqual([]);
  });
});
