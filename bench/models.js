/** Models from files: published ones beside TensorFlow.js, and what loading a large one costs. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { OURS, startProcess, TFJS } from "./engines.js";
import { LARGE_MODELS } from "./large-models.js";
import { formatRatio, formatTime, printTable } from "./report.js";
import { inRounds, median } from "./timing.js";

const script = "model-process.js";
const FOLDER = new URL("node_modules/@vladmandic/human/models/", import.meta.url);
/** The shape of each one's input. */
const PUBLISHED = {
  blazeface: [1, 256, 256, 3],
  emotion: [1, 64, 64, 1],
  antispoof: [1, 128, 128, 3],
  facemesh: [1, 192, 192, 3],
  "movenet-lightning": [1, 192, 192, 3],
  iris: [1, 64, 64, 3],
  "handlandmark-lite": [1, 224, 224, 3],
};
const TOLERANCE = 1e-3;
const MEGABYTES = [125, 500];

const norm = (values) => Math.sqrt(values.reduce((sum, x) => sum + x * x, 0));

function checkAlike(name, got, want) {
  for (const [key, values] of Object.entries(want)) {
    const distance = norm(Array.from(values, (x, i) => x - got[key]?.[i]));
    if (!(distance <= TOLERANCE * norm(values))) throw new Error(`${name}: ${key} is wrong`);
  }
}

/** Gives the lead over TensorFlow.js on each. */
export async function publishedModels({ rounds, threads }) {
  const [rows, leads] = [[], []];
  for (const [name, shape] of Object.entries(PUBLISHED)) {
    const path = fileURLToPath(new URL(`${name}.json`, FOLDER));
    const both = [OURS, TFJS].map((engine) =>
      startProcess({ ...engine, path, shape }, { name }, { threads, script }),
    );
    try {
      const results = [];
      for (const { ask } of both) results.push(await ask("first"));
      checkAlike(name, ...results);
      const runs = await inRounds(
        rounds,
        both.map(
          ({ ask }) =>
            () =>
              ask("round"),
        ),
      );
      const [ours, theirs] = runs.map(median);
      leads.push(theirs / ours);
      rows.push([name, formatTime(ours), formatTime(theirs), formatRatio(theirs / ours)]);
    } finally {
      await Promise.all(both.map(({ stop }) => stop()));
    }
  }
  printTable("Published TF.js models", ["", OURS.name, TFJS.name, "lead"], rows);
  return leads;
}

/** Gives the greatest peak of memory at the largest size, over that size. */
export async function loadingWeights({ threads }) {
  const [rows, peaks] = [[], []];
  for (const [name, write] of Object.entries(LARGE_MODELS)) {
    const figures = [];
    for (const megabytes of MEGABYTES) {
      const folder = mkdtempSync(join(tmpdir(), "tracefn-bench-"));
      let child;
      try {
        const path = await write(folder, megabytes * 1e6);
        child = startProcess({ ...OURS, path }, { name }, { threads, script });
        figures.push(await child.ask("load"));
      } finally {
        await child?.stop();
        rmSync(folder, { recursive: true });
      }
    }
    peaks.push(figures.at(-1).bytes / (MEGABYTES.at(-1) * 1e6));
    rows.push([name, ...figures.map(({ ms }) => formatTime(ms)), formatRatio(peaks.at(-1))]);
  }
  printTable(
    "Loading weights",
    ["", ...MEGABYTES.map((size) => `${size} MB`), "peak memory"],
    rows,
  );
  return Math.max(...peaks);
}
