import { describe, expect, test } from "@jest/globals";
import { decodeHalf, encodeHalf } from "../../../src/abstract/half.js";
import * as tf from "../../../src/index.js";
import { ORACLE, ulpError } from "./oracle.js";
import {
  accuracyTable,
  agree,
  drawCalls,
  inaccurate,
  SPECIAL,
  specialCalls,
  standardValue,
  times,
} from "./requirements.js";

/** Runs a function's kernel on a list of arguments, or of lists of them. */
function run(name, dtype, calls) {
  const rows = calls.map((args) => [args].flat());
  const columns = rows[0].map((_, i) =>
    tf.tensor(
      rows.map((args) => args[i]),
      { dtype },
    ),
  );
  return tf[name](...columns).toArray();
}

describe.each(["float32", "float64"] as const)("%s", (dtype) => {
  test.each(Object.entries(accuracyTable(dtype)))("%s is accurate", (name, [bound, ...ranges]) => {
    const calls = drawCalls(ranges, dtype);
    expect(inaccurate(name, dtype, bound, calls, run(name, dtype, calls))).toEqual([]);
  });

  test.each(Object.keys(ORACLE))("%s has C's special values", (name) => {
    const calls = specialCalls(name, dtype, dtype === "float32" ? 2 ** -149 : Number.MIN_VALUE);
    const results = run(name, dtype, calls);
    expect(calls.filter((args, i) => !agree(results[i], standardValue(name, dtype, args)))).toEqual(
      [],
    );
  });

  test("pow is exact where the result is a float", () => {
    const limit = dtype === "float32" ? 2n ** 24n : 2n ** 53n;
    const rows = [];
    for (let base = 2n; base < 40n; base++) {
      for (let n = 1n; base ** n <= limit; n++) rows.push([-base, n, (-base) ** n].map(Number));
      rows.push([base * base, 0.5, base].map(Number));
    }
    expect(
      run(
        "pow",
        dtype,
        rows.map(([x, y]) => [x, y]),
      ),
    ).toEqual(rows.map((row) => row[2]));
  });

  test.each([
    ["tanh", 20],
    ["erf", 6],
  ])("%s reaches 1 and never passes it", (name, end) => {
    expect(
      Math.max(
        ...run(
          name,
          dtype,
          times(20_000, (i) => (end * i) / 10_000),
        ),
      ),
    ).toBe(1);
    expect(run(name, dtype, [end, -end])).toEqual([1, -1]);
  });
});

test("float64 exp(1) is Math.E", () => {
  expect(run("exp", "float64", [1])).toEqual([Math.E]);
});

test("the float64 nearest to a multiple of π/2 keeps its digits", () => {
  const x = 6381956970095103 * 2 ** 797;
  expect(ulpError(run("cos", "float64", [x])[0], ORACLE.cos(x), "float64")).toBeLessThan(1);
});

describe.each(["float16", "bfloat16"] as const)("%s", (dtype) => {
  const values = times(2 ** 16, (bits) => decodeHalf(bits, dtype));

  test("every value widens exactly", () => {
    const widened = tf.tensor(values, { dtype }).cast("float32").dataSync();
    expect(values.filter((x, i) => !Object.is(widened[i], x))).toEqual([]);
  });

  test("ties and their neighbours round to the nearest even value", () => {
    const ties = values.slice(1).map((x, i) => (x + values[i]) / 2);
    const inputs = [...SPECIAL, 65519, 65520, 3.4e38, 1e-45]
      .concat(ties.flatMap((tie) => [tie, tie * (1 - 2 ** -23), tie * (1 + 2 ** -23)]))
      .map(Math.fround);
    const narrowed = tf.tensor(Float32Array.from(inputs)).cast(dtype).toArray();
    expect(inputs.filter((x, i) => !Object.is(narrowed[i], values[encodeHalf(x, dtype)]))).toEqual(
      [],
    );
  });
});
