/** What a user gets from an installed package. */
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT, run } from "./command.js";

const TSC = join(ROOT, "node_modules/typescript/bin/tsc");
const DENO = join(ROOT, "node_modules/deno/bin.cjs");

/** Defines the tests. `source` gives what `npm install` takes, and may write into `scratch`. */
export function testInstalled(source: (scratch: string) => string) {
  let scratch: string;
  beforeAll(() => void (scratch = fs.mkdtempSync(join(tmpdir(), "tracefn-package-"))));
  afterAll(() => fs.rmSync(scratch, { recursive: true }));

  let app: string;

  beforeAll(() => {
    app = fs.mkdtempSync(join(scratch, "app-"));
    fs.cpSync(join(ROOT, "test/full/package"), app, { recursive: true });
    fs.writeFileSync(join(app, "package.json"), JSON.stringify({ type: "module" }));
    run(app, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", source(scratch));
  });

  test("it holds the library, its manual and nothing else", () => {
    const entries = fs.readdirSync(join(app, "node_modules/tracefn"));
    const others = entries.filter((name) => !/^(package\.json|README\.md|LICENSE)$/.test(name));
    expect(others.sort()).toEqual(["dist", "docs", "native"]);
  });

  test("a @trace program type-checks strictly, and runs in Node", () => {
    run(app, process.execPath, TSC);
    expect(run(app, process.execPath, "main.js")).toBe("3.5,0\n");
  });

  test("an error names the user's line, and its stack no folder that the package was built in", () => {
    const program = `import { zeros } from "tracefn";
      try { zeros([2]).add([1, 2, 3]); } catch (error) { console.log(error.location, error.stack); }`;
    fs.writeFileSync(join(app, "mistake.mjs"), program);
    const output = run(app, process.execPath, "mistake.mjs");
    expect(output).toMatch(/^\S+mistake\.mjs:2:\d+ /);
    expect(output).not.toContain(ROOT);
  });

  test("its loader runs TypeScript with plain control flow", () => {
    const program = `import { tensor, trace, type Tensor } from "tracefn";
      console.log(trace((x: Tensor) => (x.item() > 0 ? "up" : "down"))(tensor(-1)));`;
    fs.writeFileSync(join(app, "plain.mts"), program);
    expect(run(app, process.execPath, "--import", "tracefn/register", "plain.mts")).toBe("down\n");
    fs.rmSync(join(app, "plain.mts"));
  });

  test("the same program type-checks and runs in Deno", () => {
    expect(run(app, process.execPath, DENO, "run", "-A", "--check", "main.ts")).toBe("3.5,0\n");
  });
}
