import { beforeAll, describe, expect, test } from "@jest/globals";
import { copyFileSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT, run } from "../support/command.js";
import { inDeno, inNode } from "../support/examples.js";

beforeAll(() => void run(ROOT, "npm", "run", "build:example"));

describe("on the GPU", () => {
  function expectLossesAsOnCpu(example, name, ...flags) {
    const [cpu, gpu] = ["cpu", "gpu"].map((device) =>
      Array.from(
        example(name, ...flags, "--device", device).matchAll(/ loss ([\d.]+)/g),
        ([, loss]) => Number(loss),
      ),
    );
    expect(gpu).toHaveLength(10);
    expect(gpu.at(-1)).toBeLessThan(gpu[0]);
    gpu.forEach((loss, i) => expect(Math.abs(loss - cpu[i])).toBeLessThan(0.005));
  }

  test("the CNN's losses follow the CPU's", () => {
    const [sample, data] = [
      join(ROOT, "examples/fashion-mnist/data"),
      mkdtempSync(join(tmpdir(), "tracefn-")),
    ];
    for (const file of readdirSync(sample))
      copyFileSync(join(sample, file), join(data, file.replace("test", "t10k")));
    expectLossesAsOnCpu(inNode, "cnn", "--data", data, "--steps", "10", "--accuracy", "15");
    rmSync(data, { recursive: true });
  });

  test("the transformer's losses follow the CPU's, in Deno", () => {
    expectLossesAsOnCpu(inDeno, "transformer", "--steps", "30", "--length", "5");
  });
});
