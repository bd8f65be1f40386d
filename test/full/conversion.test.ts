/** Source conversion as users meet it: the loader, the commands, the examples, and TensorFlow. */
import { afterAll, beforeAll, describe, expect, test } from "@jest/globals";
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import * as tf from "../../src/index.js";
import { INPUTS, randomProgram } from "../autograph/generator.js";
import { evaluate } from "../autograph/support.js";
import { ROOT } from "../support/command.js";
import {
  askTensorFlow,
  readTensor,
  TIMEOUT_MS,
  toBase64,
  writeTensor,
} from "../support/tensorflow.js";

const CLI = join(ROOT, "dist/bundle/cli.js");
const DENO = [join(ROOT, "node_modules/deno/bin.cjs"), "run", "--allow-all", "--no-lock"];
const REGISTER = ["--import", "tracefn/register"];

let app: string;

function write(files: Record<string, string>) {
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(app, name)), { recursive: true });
    fs.writeFileSync(join(app, name), text);
  }
}

function node(...args: string[]) {
  const env = { ...process.env, TRACEFN_CACHE_DIR: join(app, ".cache"), NO_COLOR: "1" };
  const { status, stdout, stderr } = spawnSync(process.execPath, args, {
    cwd: app,
    env,
    encoding: "utf8",
  });
  return { status, output: stdout + stderr };
}

beforeAll(() => {
  app = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "tracefn-conversion-")));
  write({
    "package.json": '{ "type": "module" }',
    "src/main.ts": `import { clamp } from "./clamp.mjs";
      import { createRequire } from "node:module";
      import * as tf from "tracefn";
      import { Model } from "./model.js";
      const model = new Model(clamp);
      console.log([-9, 1, 9].map((x) => model.predict(tf.tensor(x))).join());
      try {
        model.fail(tf.tensor(1));
      } catch (error) {
        console.log((error as Error).stack!.split("\\n")[1]);
      }
      const loaded = Object.keys(createRequire(import.meta.url).cache);
      console.log("parser:", loaded.some((path) => path.includes("ts-morph")));`,
    "src/clamp.mjs":
      "export const clamp = (v, most = 2) => (v > most ? most : Math.max(v, -most));",
    "src/model.ts": `import { type Tensor, trace } from "tracefn";
      enum Gain { High = 10 }
      export class Model {
        constructor(private readonly limit: (v: number) => number) {}
        @trace predict(x: Tensor): number { return this.limit(x.item()) * Gain.High; }
        @trace fail(x: Tensor): Tensor {
          throw new Error("no " + x.dtype);
        }
      }`,
  });
  fs.mkdirSync(join(app, "node_modules"));
  fs.symlinkSync(ROOT, join(app, "node_modules/tracefn"), "junction");
  fs.cpSync(join(ROOT, "examples"), join(app, "examples"), {
    recursive: true,
    filter: (path) => !path.endsWith(".gz"),
  });
});
afterAll(() => fs.rmSync(app, { recursive: true }));

const EXPECTED = /^-20,10,20\n.*model\.ts:7:17\)?\n/;

describe("the loader", () => {
  test("converts helpers that load first, keeps stack traces, and caches", () => {
    expect(node(...REGISTER, "src/main.ts").output).toMatch(EXPECTED);
    const folder = join(app, ".cache/sources");
    const times = () =>
      fs.readdirSync(folder).map((name) => fs.statSync(join(folder, name)).mtimeMs);
    const before = times();
    const { output } = node(...REGISTER, "src/main.ts");
    expect(output).toMatch(EXPECTED);
    expect(output).toMatch("parser: false");
    expect([before.length, times()]).toEqual([3, before]);
  });

  test("leaves a program that does not trace as it is", () => {
    write({ "other/plain.js": "const f = (v) => v && 1;\nconsole.log(String(f));" });
    expect(node(...REGISTER, "other/plain.js").output).toBe("(v) => v && 1\n");
  });
});

describe("tracefn build", () => {
  test("writes modules that run in Deno", () => {
    expect(node(CLI, "build").output).toBe("Wrote 3 files to build, 3 converted.\n");
    expect(node(...DENO, "build/main.js").output).toMatch(EXPECTED);
  });

  test("overwrites no input, and shows a syntax error's line", () => {
    write({ "other/broken.ts": "export const a = 1;\nconst = (;" });
    expect(node(CLI, "build", "src", "-o", "src")).toEqual({
      status: 2,
      output: expect.stringMatching("is an input"),
    });
    expect(node(CLI, "build", "other/broken.ts")).toEqual({
      status: 1,
      output: expect.stringMatching(/broken\.ts:2:\d+: .*\n\n> 2/),
    });
  });
});

test("tracefn/transform converts what may need it", () => {
  const script = `import { transform } from "tracefn/transform";
    const f = "export const f = (v) => v + 1;";
    console.log(transform(f, "node_modules/a/f.js"), transform("export const k = 1;", "k.js"), transform(f, "f.css"));
    const { code, map } = transform(f, "f.js?v=1");
    console.log(code.includes("tracefn/runtime"), JSON.parse(map).sourcesContent[0] === f);`;
  expect(node("--input-type=module", "--eval", script).output).toBe("null null null\ntrue true\n");
});

test("given the roots, it parses only what they need", () => {
  write({ "other/unused.ts": "export const f = (v: number) => v && 1;" });
  const script = `import { readFileSync } from "node:fs";
    import { transform } from "tracefn/transform";
    for (const path of ["other/unused.ts", "src/clamp.mjs"])
      console.log(transform(readFileSync(path, "utf8"), path, { roots: ["src/main.ts"] }) !== null);`;
  expect(node("--input-type=module", "--eval", script).output).toBe("false\ntrue\n");
});

describe("tracefn check", () => {
  test("flags the marked lines, and no others", () => {
    const source = fs.readFileSync(join(ROOT, "test/full/conversion-mistakes.txt"), "utf8");
    write({ "other/mistakes.ts": source });
    const { status, output } = node(CLI, "check", "other/mistakes.ts");
    const marked = source.split("\n").flatMap((line, i) => {
      const [, word] = /\/\/ flags: (.*)/.exec(line) ?? [];
      return word
        ? [expect.stringMatching(new RegExp(`^other.mistakes.ts:${i + 1}:.*${word}`))]
        : [];
    });
    expect(output.match(/^other.mistakes.*/gm)).toEqual(marked);
    expect(status).toBe(1);
  });

  test("is silent on the examples", () => {
    expect(node(CLI, "check", "examples")).toEqual({ status: 0, output: "" });
  });
});

test(
  "the examples run in Node and Deno, and TensorFlow runs their exports and random programs",
  () => {
    expect(node(CLI, "build", "examples/newton", "examples/decoding", "-o", "out").status).toBe(0);
    const [newton, decoding] = ["newton", "decoding"].map((name) => {
      const inNode = node(...REGISTER, `examples/${name}/src/main.ts`, "--export", name);
      expect(inNode).toEqual({ status: 0, output: expect.stringMatching("traces: 1\n") });
      expect(node(...DENO, `out/${name}/src/main.js`, "--export", name)).toEqual(inNode);
      return new Uint8Array(fs.readFileSync(join(app, name)));
    });
    const float64 = (...values) => values.map((value) => tf.tensor(value, { dtype: "float64" }));
    const operators = evaluate(
      "(x, y) => { const [a, b] = [x.item(), y.item()]; return [a % b, a ** b, a | b, a << b, a >> b, a >>> b, Math.round(a), Math.max(a, b), Math.sign(a), a && b, BigInt(a | 0) / 3n]; }",
    );
    const exported = (fn, inputs) => tf.exportFunction(tf.trace(fn).concrete(...inputs));
    const programs = [1, 2].map((seed) => {
      const source = randomProgram(seed, 2).replace(
        /total\.assign(Add)?|throw new Error/g,
        "void ",
      );
      const inputs = INPUTS[seed].map((value) => tf.tensor(value));
      return [exported(evaluate(source), inputs), inputs];
    });
    const cases = [
      [newton, float64(0.2, 0.967)],
      [decoding, [tf.tensor([0], { dtype: "int32" })]],
      ...[float64(-7.5, 2), float64(1, NaN), float64(2 ** 40 + 5, -1)].map((inputs) => [
        exported(operators, inputs),
        inputs,
      ]),
      ...programs,
    ] as [Uint8Array, tf.Tensor[]][];

    const answers = askTensorFlow(
      cases.map(([library, inputs]) => ({
        library: toBase64(library),
        inputs: inputs.map(writeTensor),
        resources: [],
        calls: 1,
      })),
    );
    const rounded = (x) => [...x.dataSync()].map((value) => Number(value).toPrecision(12));
    cases.forEach(([library, inputs], i) => {
      const expected = [tf.importFunction(library)(...inputs)].flat().map(rounded);
      for (const { outputs, error } of [answers[i].runtime, answers[i].python]) {
        expect([i, error ?? outputs.map(readTensor).map(rounded)]).toEqual([i, expected]);
      }
    });
    expect(readTensor(answers[1].runtime.outputs[0]).toArray()).toEqual([0, 1, 2, 3, 4]);
  },
  TIMEOUT_MS,
);
