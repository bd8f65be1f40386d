/** `SEEDS=100-900 npm run jest -- autograph -t seed` runs other seeds. */
import { test } from "@jest/globals";
import { INPUTS, randomProgram } from "./generator.js";
import { expectSame } from "./support.js";

const [from, to] = (process.env.SEEDS ?? "0-4").split("-").map(Number);
const seeds = Array.from({ length: to - from }, (_, i) => from + i);

test.each(seeds)("the program of seed %i means the same converted, from one trace", (seed) => {
  expectSame(randomProgram(seed, 2), INPUTS);
});
