import { expect } from "@jest/globals";
import * as tf from "../../src/index.js";

/** Expects equal dtypes, shapes and elements; floats within `tolerance * (1 + |want|)`. */
export function expectClose(actual: tf.Tensor, expected, tolerance = 1e-5) {
  const wanted =
    expected instanceof tf.Tensor ? expected : tf.tensor(expected, { dtype: actual.dtype });
  expect([actual.dtype, actual.shape]).toEqual([wanted.dtype, wanted.shape]);
  const [got, want] = [actual.dataSync(), wanted.dataSync()];
  const slack = (i) => (actual.dtype.includes("float") ? tolerance * (1 + Math.abs(want[i])) : 0);
  const isClose = (value, i) =>
    value === want[i] ||
    Object.is(value, want[i]) ||
    (Number.isFinite(want[i]) && Math.abs(value - want[i]) <= slack(i));
  const index = got.findIndex((value, i) => !isClose(value, i));
  if (index >= 0) expect({ index, value: got[index] }).toEqual({ index, value: want[index] });
}

/** Expects a `TraceFnError` with this code, whose message holds each of `parts`. */
export function expectError(action: () => unknown, code: string, ...parts: (string | RegExp)[]) {
  let error;
  try {
    action();
  } catch (thrown) {
    error = thrown;
  }
  if (error !== undefined && !(error instanceof tf.TraceFnError)) throw error;
  expect([error?.code, error?.message]).toEqual([code, expect.any(String)]);
  for (const part of parts) expect(error.message).toMatch(part);
  return error as tf.TraceFnError;
}
