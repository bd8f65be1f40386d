/** Every row of the case table in a module. Without kernels, that also tests the interpreter. */
import { readdirSync } from "node:fs";
import { describe, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { describe as describeSource } from "../../src/standalone/describe.js";
import { planOpenings } from "../../src/standalone/openings.js";
import { probe } from "../../src/standalone/probe/index.js";
import { readExport } from "../../src/standalone/read-model.js";
import { nameOf } from "../../src/standalone/runtime/variants.js";
import { writeScript } from "../../src/standalone/script.js";
import { allNodes } from "../../src/standalone/source.js";
import { buildWasm } from "../../src/standalone/wasm.js";
import {
  type Case,
  hasGradient,
  resultsOf,
  signaturesOf,
  weightedGradient,
} from "../support/case.js";
import { expectClose } from "../support/expect.js";
import {
  importModule,
  plain,
  temporaryFolders,
  tensorOf,
  writeFiles,
} from "../support/standalone.js";

const newFolder = temporaryFolders();
/** Gradients add little to the others: these have routines of their own for them. */
const WITH_GRADIENTS = ["window.ts"];
/** Probing is slow, so it gets the first row of these. */
const PROBED = ["control.ts", "indexing.ts", "reduction.ts", "window.ts"];

/** One function that computes all the rows, each with as little known of its shapes as it allows. */
function sourceOf(rows: Case[]) {
  const all = (...args: tf.Tensor[]) =>
    rows.flatMap(({ fn, inputs }) => resultsOf(fn(...args.splice(0, inputs.length))));
  const signature = rows.flatMap((row) => signaturesOf(row).at(-1)!);
  return readExport(tf.exportFunction(tf.trace(all, { signature }).concrete()));
}

async function check(rows: Case[], { isProbed = false } = {}) {
  const source = sourceOf(rows);
  const { description, weights } = describeSource(source, String);
  const kernels = isProbed ? probe(source, []).kernels : [];
  const wasm = buildWasm(kernels, allNodes(source.graph), { relaxedSimd: false });
  const shapes = rows.flatMap(({ inputs }) => inputs.map(({ shape }) => shape as number[]));
  const openings = planOpenings(source, [shapes], [...wasm.entries, ...kernels.map(nameOf)]);
  const files = {
    mjs: writeScript("model", { description, openings }, wasm),
    wasm: wasm.bytes,
    weights,
  };
  const folder = newFolder();
  writeFiles(
    folder,
    Object.entries(files).map(([kind, content]) => [`model.${kind}`, content]),
  );
  const { default: run } = await importModule(folder);
  const args = rows.flatMap(({ inputs }) => inputs.map(plain));
  const results = [run(...args)].flat();
  // A first call runs its plans straight, and a second tunes them.
  if (source.state.length === 0) expect([run(...args)].flat()).toEqual(results);
  const wrong = rows.flatMap(({ name, fn, inputs, tolerance }) => {
    const want = resultsOf(fn(...inputs));
    try {
      results
        .splice(0, want.length)
        .forEach((y, i) => expectClose(tensorOf(y), want[i], tolerance));
      return [];
    } catch (error) {
      return `${name}: ${(error as Error).message}`;
    }
  });
  expect([wrong, results]).toEqual([[], []]);
}

/** What an op's `run` calls must be linked for its own sake, and not be there by luck. */
const hostOpsMet = new Set<string>();
function hasNewHostOp(row: Case) {
  const { size } = hostOpsMet;
  for (const { op } of allNodes(sourceOf([row]).graph)) if (op.run) hostOpsMet.add(op.name);
  return hostOpsMet.size > size;
}

for (const file of readdirSync(new URL("../cases", import.meta.url))) {
  const { cases }: { cases: Case[] } = await import(`../cases/${file}`);
  describe(file, () => {
    test("values", () => check(cases));
    test("ops of the host, each alone", async () => {
      for (const row of cases.filter(hasNewHostOp)) await check([row]);
    });
    if (WITH_GRADIENTS.includes(file)) {
      const gradientOf = (row: Case): Case => {
        return { ...row, fn: weightedGradient(row), needs: "sizes", tolerance: 1e-4 };
      };
      test("gradients", () => check(cases.filter(hasGradient).map(gradientOf)));
    }
    if (PROBED.includes(file)) {
      const row: Case = { needs: "ranks", ...cases[0] };
      test("on compiled kernels", () => check([row], { isProbed: true }));
    }
  });
}
