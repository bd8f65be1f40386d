/** The gradient of each row of the case table on the GPU, against the CPU. */
import { test } from "@jest/globals";
import { hasGradient, weightedGradient } from "../support/case.js";
import { expectAsOnCpu, namedRows } from "../support/gpu.js";

const rows = (await namedRows()).filter(([, row]) => hasGradient(row));

// Op by op, so that the rows share their shaders: lavapipe is slow to compile them.
test.each(rows)("%s", (_, row) => expectAsOnCpu(row, weightedGradient(row)));
