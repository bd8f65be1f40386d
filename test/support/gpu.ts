import { expect } from "@jest/globals";
import { readdirSync } from "node:fs";
import * as tf from "../../src/index.js";
import { type Case, resultsOf } from "./case.js";
import { expectClose } from "./expect.js";

export const onGpu = (action) => tf.withDevice("gpu", action);

/** The only reasons for an op to leave the GPU. Anything else is a shader that is missing. */
const EXCUSES = /float64|suppression|counts the turns/;

export function expectAsOnCpu({ inputs, tolerance }: Case, fn: Case["fn"]) {
  let results;
  const { ops } = tf.reportPlacement(() => (results = resultsOf(onGpu(() => fn(...inputs)))));
  expect(ops.filter(({ reason }) => reason && !EXCUSES.test(reason))).toEqual([]);
  const wanted = resultsOf(fn(...inputs));
  expect(results).toHaveLength(wanted.length);
  results.forEach((result, i) => expectClose(result, wanted[i], tolerance));
}

/** Every row of the case table, after its name. */
export async function namedRows() {
  const rows: [string, Case][] = [];
  for (const file of readdirSync(new URL("../cases", import.meta.url))) {
    const { cases }: { cases: Case[] } = await import(`../cases/${file}`);
    for (const row of cases) rows.push([`${file} ${row.name}`, row]);
  }
  return rows;
}
