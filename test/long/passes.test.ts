/** The whole case table, with its gradients, under each setting of the passes. */
import { test } from "@jest/globals";
import { namedRows } from "../support/gpu.js";
import { expectSameWhateverThePasses } from "../support/passes.js";

test.each(await namedRows())("%s", (_, row) =>
  expectSameWhateverThePasses(row, { withGradient: true }),
);
