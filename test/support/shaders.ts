/** Runs the shaders of a plan on lavapipe, as an adapter of the test's choice would get them. */
import { beforeAll, describe, expect, test } from "@jest/globals";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { lavapipeVariables } from "../../scripts/toolchains.js";
import { STORAGE_ARRAYS, type TypedArray } from "../../src/abstract/dtype.js";
import { sequence, sizeOf } from "../../src/abstract/shape.js";
import type { Value } from "../../src/kernel-ir/value.js";
import { makePlan } from "../../src/lowering/schedule.js";
import { wasmDevice } from "../../src/wasm-kernels/device.js";
import { type Adapter, BUFFER_GRANULE } from "../../src/webgpu/shaders/dispatch.js";
import { jobsOfSteps } from "../../src/webgpu/shaders/steps.js";

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const RUNNER = pathOf("../full/shader-runner.js");
const DENO = [pathOf("../../node_modules/.bin/deno"), "run", "--allow-all", "--no-lock"];

/** What every buffer holds before it is written. */
const OLD_BYTE = 0xa5;

/** WebGPU's default limits, but so few workgroups a dimension that small tests pass that too. */
const limits = {
  maxStorageBuffersPerShaderStage: 8,
  maxStorageBufferBindingSize: 2 ** 27,
  maxComputeWorkgroupsPerDimension: 100,
  maxComputeInvocationsPerWorkgroup: 256,
  maxComputeWorkgroupStorageSize: 2 ** 14,
};

/** lavapipe runs the shaders of any of these. Deno has no subgroups. */
export const ADAPTERS = {
  hardware: { limits, hasSubgroups: true, isSoftware: false },
  "hardware without subgroups": { limits, hasSubgroups: false, isSoftware: false },
  software: { limits, hasSubgroups: false, isSoftware: true },
} satisfies Record<string, Adapter>;

const COMMANDS = { Dawn: [process.execPath], Deno: DENO };

export type Setting = readonly [runtime: keyof typeof COMMANDS, adapter: keyof typeof ADAPTERS];

function elementsOf({ dtype, shape }: Value, bytes: Uint8Array): TypedArray {
  return new STORAGE_ARRAYS[dtype](Uint8Array.from(bytes).buffer, 0, sizeOf(shape));
}

export function onCpu(values: Value[]): TypedArray[] {
  const results = wasmDevice.load(makePlan(values, [])).run([]);
  return values.map((value, i) => elementsOf(value, results[i].view()));
}

/** Computes values that have no inputs. Each list of them is one plan. */
export function onShaders(
  lists: Value[][],
  [runtime, kind]: Setting = ["Dawn", "hardware"],
): TypedArray[][] {
  const [command, adapter] = [COMMANDS[runtime], ADAPTERS[kind]];
  const chunks: Buffer[] = [];
  let end = 0;
  const place = (bytes: number, content?: Uint8Array) => {
    const chunk = Buffer.alloc(BUFFER_GRANULE * (Math.ceil(bytes / BUFFER_GRANULE) || 1), OLD_BYTE);
    chunk.set(content ?? []);
    chunks.push(chunk);
    return [end, (end += chunk.length)];
  };
  const jobs = lists.map((values) => {
    const { buffers, steps, results } = makePlan(values, []);
    const ranges = buffers.map((x) =>
      x.kind === "constant" ? place(x.storage.byteLength, x.storage.view()) : place(x["bytes"]),
    );
    const target = { ...adapter, scratch: (bytes) => ranges.push(place(bytes)) - 1 };
    const jobs = jobsOfSteps(steps, target, (x) => buffers[x].kind === "temporary");
    const dispatches = jobs.flatMap((job) => job.dispatches);
    return { ranges, dispatches, results };
  });

  const folder = mkdtempSync(join(tmpdir(), "tracefn-shaders-"));
  try {
    writeFileSync(join(folder, "jobs.json"), JSON.stringify(jobs));
    writeFileSync(join(folder, "memory"), Buffer.concat(chunks));
    const env = { ...process.env, ...lavapipeVariables() };
    execFileSync(command[0], [...command.slice(1), RUNNER, folder], { env, stdio: "pipe" });
    const memory = readFileSync(join(folder, "memory"));
    return jobs.map(({ ranges, results }, job) =>
      results.map((buffer, i) => elementsOf(lists[job][i], memory.subarray(...ranges[buffer]))),
    );
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** WGSL may flush a subnormal result to zero. */
function agree(actual, expected, tolerance) {
  if (Object.is(actual, expected)) return true;
  if (typeof expected === "bigint" || expected === 0) return false;
  if (Math.abs(expected) < 2 ** -126) return Object.is(actual, 0 * expected);
  return Math.abs(actual / expected - 1) <= tolerance;
}

export type Row = [name: string, build: () => Value | Value[], tolerance?: number];

/** A test for each row under each setting, which holds its shaders' results against the CPU's. */
export function testShaders(rows: Row[], settings: Setting[]): void {
  const lists = rows.map(([, build]) => [build()].flat());
  describe.each(settings)("in %s, for %s", (...setting) => {
    let results;
    beforeAll(() => void (results = onShaders(lists, setting)));

    test.each(rows.map(([name, , tolerance = 0], i) => [name, tolerance, i] as const))(
      "%s",
      (_, tolerance, i) => {
        const faults = onCpu(lists[i]).flatMap((wanted, result) =>
          sequence(0, wanted.length)
            .filter((at) => !agree(results[i][result][at], wanted[at], tolerance))
            .map(
              (at) => `result ${result} at ${at} is ${results[i][result][at]}, not ${wanted[at]}`,
            ),
        );
        expect(faults.slice(0, 5)).toEqual([]);
      },
    );
  });
}
