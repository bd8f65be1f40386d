/** What a user gets: the packed package, and the example. */
import { describe, expect, test } from "@jest/globals";
import { join } from "node:path";
import { ROOT, run } from "../support/command.js";
import { testInstalled } from "../support/installed.js";

function packedTarball(scratch: string) {
  const [{ filename }] = JSON.parse(
    run(ROOT, "npm", "pack", "--json", "--silent", "--pack-destination", scratch),
  );
  return join(scratch, filename);
}

describe("installed from npm pack", () => testInstalled(packedTarball));

test.each(["start", "start:deno"])("npm run %s trains, exports and imports", (script) => {
  const changes = () => run(ROOT, "git", "status", "--porcelain");
  const before = changes();
  const output = run(ROOT, "npm", "run", script);
  expect(Number(/unseen images: ([\d.]+)%/.exec(output)?.[1])).toBeGreaterThan(80);
  expect(output).toMatch(/[\d.]+ ms eagerly and [\d.]+ ms traced/);
  expect(output).toMatch("the results are equal");
  expect(changes()).toBe(before);
});
