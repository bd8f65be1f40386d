/** What a user gets: the installed package, and the example. */
import { afterAll, beforeAll, describe, expect, test } from "@jest/globals";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ROOT, run } from "../support/command.js";

const TSC = join(ROOT, "node_modules/typescript/bin/tsc");
const DENO = join(ROOT, "node_modules/deno/bin.cjs");

let scratch: string;
beforeAll(() => void (scratch = fs.mkdtempSync(join(tmpdir(), "tracefn-package-"))));
afterAll(() => fs.rmSync(scratch, { recursive: true }));

function packedTarball() {
  const [{ filename }] = JSON.parse(
    run(ROOT, "npm", "pack", "--json", "--silent", "--pack-destination", scratch),
  );
  return join(scratch, filename);
}

/** A repository of the working tree as it is now, so that uncommitted changes are tested too. */
function gitUrl() {
  const repository = join(scratch, "repository");
  const listed = run(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const file of listed.split("\0").filter((file) => file && fs.existsSync(join(ROOT, file)))) {
    fs.cpSync(join(ROOT, file), join(repository, file));
  }
  const settings = ["user.name=test", "user.email=test@example.com", "commit.gpgsign=false"];
  run(repository, "git", "init");
  run(repository, "git", "add", "--all");
  run(repository, "git", ...settings.flatMap((setting) => ["-c", setting]), "commit", "-m", "Test");
  return `git+${pathToFileURL(repository)}`;
}

describe.each([
  ["npm pack", packedTarball],
  ["a git URL", gitUrl],
])("installed from %s", (_, source) => {
  let app: string;

  beforeAll(() => {
    app = fs.mkdtempSync(join(scratch, "app-"));
    fs.cpSync(join(ROOT, "test/full/package"), app, { recursive: true });
    fs.writeFileSync(join(app, "package.json"), JSON.stringify({ type: "module" }));
    run(app, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", source());
  });

  test("it holds the library and nothing else", () => {
    const entries = fs.readdirSync(join(app, "node_modules/tracefn"));
    const others = entries.filter((name) => !/^(package\.json|README\.md|LICENSE)$/.test(name));
    expect(others.sort()).toEqual(["dist", "native"]);
  });

  test("a @trace program type-checks strictly, and runs in Node", () => {
    run(app, process.execPath, TSC);
    expect(run(app, process.execPath, "main.js")).toBe("3.5,0\n");
  });

  test("its loader runs TypeScript with plain control flow", () => {
    const source = `import { tensor, trace, type Tensor } from "tracefn";
      console.log(trace((x: Tensor) => (x.item() > 0 ? "up" : "down"))(tensor(-1)));`;
    fs.writeFileSync(join(app, "plain.mts"), source);
    expect(run(app, process.execPath, "--import", "tracefn/register", "plain.mts")).toBe("down\n");
    fs.rmSync(join(app, "plain.mts"));
  });

  test("the same program type-checks and runs in Deno", () => {
    expect(run(app, process.execPath, DENO, "run", "-A", "--check", "main.ts")).toBe("3.5,0\n");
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
