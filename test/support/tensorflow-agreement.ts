/** Real TensorFlow runs what tracefn exports, all in one process, and must agree with it. */
import { beforeAll, describe, expect, test } from "@jest/globals";
import { readdirSync } from "node:fs";
import * as tf from "../../src/index.js";
import { type Program, programs } from "../proto/programs.js";
import { type Case, hasGradient, resultsOf, signaturesOf, weightedGradient } from "./case.js";
import { expectClose } from "./expect.js";
import { askTensorFlow, readTensor, TIMEOUT_MS, toBase64, writeTensor } from "./tensorflow.js";

/** See test/full/tensorflow_runner.py. */
const WAYS = ["runtime", "python"];

/** Where TensorFlow itself is wrong. These must go on disagreeing, or else leave the list. */
const FAULTS = [
  // Its shape rules for diagonals off the main one take an unknown size for the number -1.
  { jobs: /^diag of a band: .* ranks$/, ways: ["python"] },
  { jobs: /^(diag with padding|diagPart of a band): gradient, .* ranks$/, ways: ["python"] },
  // Its AvgPoolGrad fails its own tf.test.compute_gradient for a window of 5 on an image of 4.
  { jobs: /^avgPool with a window larger than the image: gradient/, ways: WAYS },
];

interface Job {
  name: string;
  build(): Program;
  tolerance?: number;
}

function jobsOf(row: Case): Job[] {
  const { inputs, tolerance } = row;
  const kinds = {
    values: row.fn,
    ...(hasGradient(row) && { gradient: weightedGradient(row) }),
  };
  return Object.entries(kinds).flatMap(([kind, fn]) =>
    signaturesOf(row).map((signature, level) => ({
      name: `${row.name}: ${kind}, knowing ${["sizes", "ranks", "dtypes"][level]}`,
      build: () => ({ fn: tf.trace(fn, { signature }).concrete(), inputs }),
      tolerance,
    })),
  );
}

const groups: Record<string, Job[]> = {
  programs: Object.entries(programs).map(([name, build]) => ({ name, build })),
};
for (const file of readdirSync(new URL("../cases", import.meta.url))) {
  groups[file] = (await import(`../cases/${file}`)).cases.flatMap(jobsOf);
}

/** What to ask TensorFlow, and what tracefn makes of the same calls. */
function prepare(job: Job, ways: string[]) {
  const { fn, inputs, calls = 1 } = job.build();
  const variables = tf.resourcesOf(fn);
  const question = {
    library: toBase64(tf.exportFunction(fn)),
    inputs: inputs.map(writeTensor),
    resources: variables.map(writeTensor),
    calls,
    ways,
  };
  const outputs = Array.from({ length: calls }, () => resultsOf(fn(...inputs))).at(-1);
  return { question, ours: { outputs, resources: variables.map((variable) => variable.read()) } };
}

const outcomes = new Map();

function expectAgreement(job: Job, way: string) {
  const { ours, theirs } = outcomes.get(job);
  if (theirs[way].error) throw new Error(`TensorFlow (${way}): ${theirs[way].error}`);
  for (const part of ["outputs", "resources"]) {
    const wanted = theirs[way][part].map(readTensor);
    expect(ours[part]).toHaveLength(wanted.length);
    wanted.forEach((want, i) => expectClose(ours[part][i], want, job.tolerance));
  }
}

/** Defines the tests. `waysOf` says how TensorFlow runs "programs", and the rows of each file. */
export function testAgreement(waysOf: (group: string) => string[]) {
  const chosen = Object.entries(groups).filter(([group]) => waysOf(group).length > 0);
  const asked = chosen.flatMap(([group, jobs]) => jobs.map((job) => [job, waysOf(group)] as const));

  beforeAll(() => {
    for (const [job, ways] of asked) {
      try {
        outcomes.set(job, prepare(job, ways));
      } catch (failure) {
        outcomes.set(job, { failure });
      }
    }
    const ready = [...outcomes.values()].filter(({ question }) => question);
    const answers = askTensorFlow(ready.map(({ question }) => question));
    ready.forEach((outcome, i) => (outcome.theirs = answers[i]));
  }, TIMEOUT_MS);

  describe.each(chosen)("%s", (group, jobs) => {
    test.each(jobs.map((job) => [job.name, job] as const))("%s", (name, job) => {
      if (outcomes.get(job).failure) throw outcomes.get(job).failure;
      for (const way of waysOf(group)) {
        const isFaulty = FAULTS.some((fault) => fault.jobs.test(name) && fault.ways.includes(way));
        if (isFaulty) expect(() => expectAgreement(job, way)).toThrow();
        else expectAgreement(job, way);
      }
    });
  });
}

/** Python's loader is slow, so CI gives it only these: what has functions or state. */
export const WITH_FUNCTIONS = ["programs", "control.ts"];
