/** The case table, for the checked mode and for other unusual states of the heap. */
import { expect, test } from "@jest/globals";
import { readdirSync } from "node:fs";
import * as tf from "../../src/index.js";
import { machine } from "../../src/wasm-kernels/device.js";
import { type Case, hasGradient, resultsOf, weightedGradient } from "./case.js";
import { expectClose } from "./expect.js";

/** No multiples of a vector, and on both sides of a turn of four vectors. */
const RAGGED_BATCHES = [3, 7, 19];

/** Makes three threads share every launch that can be shared, however small. */
export function shareEverything() {
  const { pool } = machine();
  const run = pool.run.bind(pool);
  tf.configure({ threads: 3 });
  pool.run = (entry, args, items, itemCost) => run(entry, args, items, itemCost && 1e5);
}

function checkRow(row: Case, batch: number) {
  const { fn, inputs, tolerance } = row;
  const eager = resultsOf(fn(...inputs));
  if (row.want !== undefined) expectClose(eager[0], row.want, tolerance);
  resultsOf(tf.trace(fn)(...inputs)).forEach((y, i) => expectClose(y, eager[i], tolerance));
  if (hasGradient(row)) {
    const gradient = weightedGradient(row);
    const traced = tf.trace(gradient)(...inputs);
    gradient(...inputs).forEach((dx, i) => expect(traced[i].shape).toEqual(dx.shape));
  }
  if (inputs.length === 0) return;
  const stacked = tf.stack(new Array(batch).fill(inputs[0]));
  const batched = tf.vmap((x: tf.Tensor) => resultsOf(fn(...inputs.with(0, x))));
  for (const run of [batched, tf.trace(batched)]) {
    run(stacked).forEach((y, i) => expectClose(y.at(-1), eager[i], tolerance));
  }
}

/** Every `step`-th row: eager, traced, differentiated, and in a batch of a ragged size. */
export async function testCheckedCases(step: number) {
  const rows: Case[] = [];
  for (const file of readdirSync(new URL("../cases/", import.meta.url))) {
    rows.push(...(await import(`../cases/${file}`)).cases);
  }
  rows.forEach((row, i) => {
    if (i % step === 0) test(row.name, () => checkRow(row, RAGGED_BATCHES[(i / step) % 3]));
  });
}
