/** A row in test/cases/ runs an op in every mode and in TensorFlow, so every op needs one. */
import { expect, test } from "@jest/globals";
import { readdirSync } from "node:fs";
import { allOps } from "../../src/ops/core/op.js";
import { opsOf } from "../support/case.js";

/** The ops that are tested elsewhere, and why. */
const EXCEPTIONS: Record<string, string[]> = {
  "A row gives the same results on every call, so it has no state.": [
    "AssignAddVariableOp",
    "AssignSubVariableOp",
    "AssignVariableOp",
    "ReadVariableOp",
    "RngReadAndSkip",
    "VariableShape",
  ],
  "Only imported functions have them.": ["NoOp", "OptionalHasValue"],
};

test("every op occurs in a row of the case table", async () => {
  const covered = new Set<string>();
  for (const file of readdirSync(new URL("../cases/", import.meta.url))) {
    const { cases } = await import(`../cases/${file}`);
    for (const op of cases.flatMap(opsOf)) covered.add(op);
  }
  // Names that start with "_" serve other ops' `run`, and are never traced.
  const lacking = allOps().filter(({ name }) => !name.startsWith("_") && !covered.has(name));
  expect(lacking.map(({ name }) => name).sort()).toEqual(Object.values(EXCEPTIONS).flat().sort());
});
