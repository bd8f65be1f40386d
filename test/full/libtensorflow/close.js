import assert from "node:assert/strict";

export function assertClose(actual, expected, tolerance = 1e-5) {
  assert.deepEqual(actual.shape, expected.shape);
  const values = actual.dataSync();
  expected.dataSync().forEach((want, i) => {
    const isClose = Math.abs(values[i] - want) <= tolerance * (1 + Math.abs(want));
    assert(isClose, `element ${i} is ${values[i]}, not ${want}`);
  });
}
