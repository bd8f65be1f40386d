import { describe, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { tracefn } from "../support/cli.js";

const memory = await tf.getFileSystem("memory");
const put = async (name: string, text: string | Buffer) => {
  await memory.write(`memory://${name}`, Buffer.from(text));
  return `memory://${name}`;
};

const ODD_NAME = "../<b>\x1b[2J";
const w = new tf.Variable([1, 10], { name: "w" });
const [MODEL, signatures] = [
  "memory://model",
  {
    serving_default: tf.trace((x) => ({ [ODD_NAME]: x.mul(w).abs() })).concrete(tf.spec([null, 2])),
    echo: tf.trace((x) => ({ x })).concrete(tf.spec([null, 2], "float64")),
    column: tf.trace((x) => ({ x })).concrete(tf.spec([null, 1], "float64")),
    ids: tf.trace((a, b) => ({ a, b })).concrete(tf.spec([null], "int64"), tf.spec([], "bool")),
  },
];
await tf.save(MODEL, { signatures });
const ROWS = await put("rows.csv", "1,2\n3,4\n");

async function succeed(...args: string[]) {
  const { status, stdout, stderr } = await tracefn(...args);
  expect([status, stderr]).toEqual([0, ""]);
  return stdout;
}
const runFor = async (...args: string[]) => JSON.parse(await succeed("run", ...args, "--json"));

test("inspect keeps names text, on a terminal, in JSON and in a page", async () => {
  expect(await succeed("inspect", MODEL)).toContain("../<b>\\u001b[2J  float32[null, 2]");
  expect(JSON.parse(await succeed("inspect", MODEL, "--json"))).toMatchObject({
    signatures: { serving_default: { outputs: { [ODD_NAME]: { shape: [null, 2] } } } },
    variables: [{ name: "w", dtype: "float32", shape: [2], trainable: true }],
    opCounts: { Mul: 1, Abs: 1 },
    unsupportedOps: [],
  });
  const page = await succeed("inspect", MODEL, "--html");
  expect(page).toMatch(/<g class="fused".*>Mul[^<]*<title>[^<]*<\/title><\/text><text[^>]*>Abs/);
  expect(page).not.toContain("<b>");
});

test("run writes each output inside its folder", async () => {
  await succeed("run", MODEL, "--input", `x=${ROWS}`, "--output", "memory://out");
  const [name] = await memory.list("memory://out");
  expect((await tf.loadTensor(`memory://out/${name}`)).toArray()).toEqual([
    [1, 20],
    [3, 40],
  ]);
});

test("one JSON file gives several inputs, and large integers exactly", async () => {
  const path = await put("both.json", '\ufeff{"a": [9007199254740993, 1,], "b": true}');
  expect(await runFor(MODEL, "-s", "ids", "-i", path)).toEqual({
    a: ["9007199254740993", 1],
    b: true,
  });
});

describe("CSV", () => {
  test.each([
    "1.5,-2\n1000,0.25",
    "\ufeffa,b\r\n\r\n1.5, -2\r\n1e3, .25\r\n,\r\n",
    "Report, May 2024\n\na;b;\n1,5;−2;\n1.000;0,25;\n",
    'sep=,\n"1,5","-2"\n"1 000","0,25"\n',
    ",0,1\n0,1.5,-2\n1,1000,0.25\n",
    "# x y\n 1.5   -2\n1000 0.25\n",
    Buffer.from("\ufeffa\tb\r1.5\t-2\r1,000\t0.25\r", "utf16le"),
  ])("%j reads like the clean file", async (text) => {
    const { x } = await runFor(MODEL, "-s", "echo", "-i", await put("a.csv", text));
    expect(x).toEqual([
      [1.5, -2],
      [1000, 0.25],
    ]);
  });

  test("in one column, a comma is the decimal mark", async () => {
    const { x } = await runFor(MODEL, "-s", "column", "-i", await put("a.csv", "1,5\n2\n"));
    expect(x).toEqual([[1.5], [2]]);
  });

  test.each([
    ["1.234;5\n", "--decimal"],
    ["0,1\n0.5,1.5\n", "--no-header"],
    ["1,oops\n3,4\n", 'line 1, column 2: "oops"'],
    ["#DIV/0!,2\n3,4\n", "line 1, column 1"],
    ["NA,NA\n3,4\n", "line 1, column 1"],
    ["1,2\n,4\n", "line 2, column 1 is empty"],
    ["1,2\n3,4\n5\n", "line 3 has 1 values"],
    ["1,2,3\n", "its shape is [1, 3]"],
  ])("%j is refused", async (text, cause) => {
    const { status, stderr } = await tracefn(
      "run",
      MODEL,
      "-s",
      "echo",
      "-i",
      await put("a.csv", text),
    );
    expect([status, stderr]).toEqual([1, expect.stringContaining("memory://a.csv")]);
    expect(stderr).toContain(cause);
  });
});

test("convert keeps what a model computes, and replaces nothing unasked", async () => {
  await succeed("convert", MODEL, "memory://frozen.pb");
  await succeed("convert", "memory://frozen.pb", "memory://again");
  expect(Object.values(await runFor("memory://again", "-i", ROWS))).toEqual([
    [
      [1, 20],
      [3, 40],
    ],
  ]);
  expect(await tracefn("convert", MODEL, "memory://again")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("--force"),
  });
  await succeed("convert", MODEL, "memory://w.safetensors");
  await succeed("convert", "memory://w.safetensors", "memory://w.ckpt");
  expect((await tf.loadTensors("memory://w.ckpt")).w.toArray()).toEqual([1, 10]);
});

test("bench times as many calls as it is told to", async () => {
  const report = JSON.parse(await succeed("bench", MODEL, "--batch", "3", "--runs", "2", "--json"));
  expect(report).toMatchObject({ runs: 2, device: "cpu", inputs: { x: { shape: [3, 2] } } });
});

test.each([
  [2, ["run", MODEL], 'missing for "x"'],
  [2, ["run", MODEL, "-i", `y=${ROWS}`], '"y", which is no input'],
  [2, ["run", MODEL, "-s", "other"], '"serving_default"'],
  [2, ["bench", MODEL, "--runs", "0"], "whole number"],
  [1, ["inspect", "memory://absent"], "no such file"],
])("the exit code is %d for %j", async (status, args, cause) => {
  const outcome = await tracefn(...args);
  expect(outcome).toEqual({ status, stdout: "", stderr: expect.stringContaining(cause) });
  expect(outcome.stderr).not.toMatch(/\n\s+at /);
});
