/** What a user gets: the packed package, and the example. */
import { describe, expect, test } from "@jest/globals";
import { build } from "esbuild";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT, run } from "../support/command.js";
import { testInstalled } from "../support/installed.js";

describe("installed from npm pack", () => {
  let packed, tarball;
  testInstalled((scratch) => {
    const options = ["--json", "--silent", "--pack-destination", scratch];
    [packed] = JSON.parse(run(ROOT, "npm", "pack", ...options));
    return (tarball = join(scratch, packed.filename));
  });

  test("it is under 3 MB, and neither it nor a dependency has an install script", () => {
    expect(packed.size).toBeLessThan(3e6);
    const lock = JSON.parse(readFileSync(join(ROOT, "package-lock.json"), "utf8"));
    const installed = Object.entries(lock.packages).filter(([, { dev }]) => !dev);
    expect(installed.length).toBeGreaterThan(10);
    expect(installed.filter(([, entry]) => entry.hasInstallScript)).toEqual([]);
  });

  test("publint and attw find nothing", () => {
    expect(run(ROOT, "npx", "publint", "run", tarball, "--strict")).toMatch("All good");
    expect(run(ROOT, "npx", "attw", tarball, "--no-definitely-typed")).toMatch("No problems found");
  });

  test("it has every module that an entry or a worker imports", async () => {
    const paths = packed.files.map(({ path }) => path);
    const { metafile } = await build({
      absWorkingDir: ROOT,
      entryPoints: paths.filter((path) => /(bundle\/.*|-worker|worker\/main)\.js$/.test(path)),
      ...{ bundle: true, packages: "external", platform: "node", format: "esm" },
      ...{ outdir: "unused", write: false, metafile: true },
    });
    expect(paths).toEqual(expect.arrayContaining(Object.keys(metafile.inputs)));
  });
});

test.each(["start", "start:deno"])("npm run %s trains, exports and imports", (script) => {
  const changes = () => run(ROOT, "git", "status", "--porcelain");
  const before = changes();
  const output = run(ROOT, "npm", "run", script);
  expect(Number(/unseen images: ([\d.]+)%/.exec(output)?.[1])).toBeGreaterThan(80);
  expect(output).toMatch(/[\d.]+ ms eagerly and [\d.]+ ms traced/);
  expect(output).toMatch("the results are equal");
  expect(changes()).toBe(before);
});
