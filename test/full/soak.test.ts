import { expect, test } from "@jest/globals";
import { ROOT, run } from "../support/command.js";

test("a short soak keeps memory flat", () => {
  const command = ["--expose-gc", "scripts/soak.js", "--narrow", "--iterations", "1200"];
  expect(run(ROOT, process.execPath, ...command).match(/: flat$/gm)).toHaveLength(4);
});
