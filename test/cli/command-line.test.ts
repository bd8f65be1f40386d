import { expect, test } from "@jest/globals";
import { readFileSync } from "node:fs";
import { oneLine, printable } from "../../src/abstract/text.js";
import { tracefn } from "../support/cli.js";

test("--version and --help succeed", async () => {
  const manifest = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));
  expect(await tracefn("--version")).toEqual({
    status: 0,
    stdout: `${manifest.version}\n`,
    stderr: "",
  });
  expect(await tracefn("--help")).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^Usage: tracefn/),
  });
});

test("a wrong command line ends with 2, and is echoed as text", async () => {
  const { status, stdout, stderr } = await tracefn("--\x1b[2J");
  expect([status, stdout]).toEqual([2, ""]);
  expect(stderr).toContain("--\\u001b[2J");
});

test("what a terminal would act on is escaped as JSON does it", () => {
  const name = "a\x1b]0;\x07\x9b\r\u202e\u{e0041}é\u200d";
  expect(printable(name)).toBe("a\\u001b]0;\\u0007\\u009b\\u000d\\u202e\\udb40\\udc41é\u200d");
  expect(JSON.parse(printable(JSON.stringify(name)))).toBe(name);
  expect([printable("a\nb"), oneLine("a\nb")]).toEqual(["a\nb", "a\\u000ab"]);
});
