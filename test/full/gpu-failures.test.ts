/** A GPU that is missing or that fails, met by a copy of the package in a process of its own. */
import { afterAll, expect, test } from "@jest/globals";
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ROOT } from "../support/command.js";

const project = mkdtempSync(join(tmpdir(), "tracefn-gpu-"));
afterAll(() => rmSync(project, { recursive: true }));
for (const part of ["dist", "native", "package.json"]) {
  cpSync(join(ROOT, part), join(project, part), { recursive: true });
}

/** Installs Dawn as `webgpu`, after `tamper` has had its classes. Without that, there is none. */
function installDawn(tamper) {
  const folder = join(project, "node_modules/webgpu");
  rmSync(folder, { recursive: true, force: true });
  if (tamper === undefined) return;
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), '{ "type": "module", "main": "index.js" }');
  const real = JSON.stringify(pathToFileURL(join(ROOT, "node_modules/webgpu/index.js")));
  const code = `import { globals } from ${real}; export * from ${real}; (${tamper})(globals);`;
  writeFileSync(join(folder, "index.js"), code);
}

/** How each of `attempts` ends, and then an op on the CPU. The process must exit by itself. */
function outcomesOf(attempts, tamper?, env = {}) {
  installDawn(tamper);
  const script = `import * as tf from "tracefn";
    const outcomes = [];
    for (const attempt of [${attempts}, (tf) => tf.tensor([1]).add(1).item()]) {
      try { outcomes.push(await attempt(tf)); } catch (e) { outcomes.push(e.name + " " + e.code + " " + e.message); }
    }
    console.log(JSON.stringify(outcomes));`;
  const { status, stdout, stderr } = spawnSync(
    process.execPath,
    ["--input-type=module", "--eval", script],
    {
      cwd: project,
      encoding: "utf8",
      timeout: 100_000,
      env: { ...process.env, ...env },
    },
  );
  if (status !== 0) throw new Error(`the script ended with ${status}: ${stderr}`);
  const outcomes = JSON.parse(stdout);
  expect(outcomes.pop()).toBe(2);
  return outcomes;
}

const compute = (tf) => tf.withDevice("gpu", () => tf.tensor([1]).neg().item());
const computeAsync = async (tf) =>
  (await tf.withDevice("gpu", () => tf.tensor([1]).neg().data()))[0];
const names = (tf) => tf.listDevices().map(({ name }) => name);
const failure = (code, text) =>
  expect.stringMatching(new RegExp(`^TraceFnError ${code} .*${text}`));

test("without the package, the error says what to install", () => {
  const missing = failure("UNAVAILABLE", "npm install webgpu");
  expect(outcomesOf([compute, names, compute])).toEqual([missing, ["cpu"], missing]);
});

test("without an adapter, the error says what to install", () => {
  const none = join(project, "no-driver.json");
  const outcomes = outcomesOf([compute, names], () => {}, {
    VK_ICD_FILENAMES: none,
    VK_DRIVER_FILES: none,
  });
  expect(outcomes).toEqual([failure("UNAVAILABLE", "no adapter.*driver"), ["cpu"]]);
});

test("a process exits by itself with work that nobody waits for", () => {
  const start = (tf) =>
    void tf.withDevice("gpu", () => Array.from({ length: 70 }, () => tf.ones([1e6])));
  expect(outcomesOf([computeAsync, start], () => {})).toEqual([-1, null]);
});

test.each([
  ["a blocking read", compute],
  ["an awaited read", computeAsync],
])("a lost device fails %s, and all that follows", (_, attempt) => {
  const loseOnSecondPass = ({ GPUDevice }) => {
    const { createCommandEncoder } = GPUDevice.prototype;
    let encoders = 0;
    GPUDevice.prototype.createCommandEncoder = function () {
      if (globalThis.wasRead && ++encoders === 1) this.destroy();
      return createCommandEncoder.call(this);
    };
    const { popErrorScope } = GPUDevice.prototype;
    GPUDevice.prototype.popErrorScope = function () {
      globalThis.wasRead ||= (globalThis.pops = (globalThis.pops ?? 0) + 1) > 1;
      return popErrorScope.call(this);
    };
  };
  const lost = failure("UNAVAILABLE", "lost.*restart");
  expect(outcomesOf([compute, attempt, compute], loseOnSecondPass)).toEqual([-1, lost, lost]);
});

test("a thread that ends does not hang its caller", () => {
  const endOnSubmit = ({ GPUQueue }) => void (GPUQueue.prototype.submit = () => process.exit());
  expect(outcomesOf([compute], endOnSubmit)).toEqual([failure("UNAVAILABLE", "thread has ended")]);
});

test("memory that the driver refuses is an error, and the GPU goes on", () => {
  const refuseLargeBuffers = ({ GPUDevice }) => {
    const { createBuffer, popErrorScope } = GPUDevice.prototype;
    let isRefused = false;
    GPUDevice.prototype.createBuffer = function (descriptor) {
      isRefused = descriptor.size > 2 ** 24;
      return createBuffer.call(this, descriptor);
    };
    GPUDevice.prototype.popErrorScope = function () {
      const popped = popErrorScope.call(this);
      if (!isRefused) return popped;
      isRefused = false;
      return popped.then(() => ({ message: "out of memory" }));
    };
  };
  const large = (tf) => tf.withDevice("gpu", () => tf.ones([2 ** 23]).device);
  expect(outcomesOf([large, compute], refuseLargeBuffers)).toEqual([
    failure("RESOURCE_EXHAUSTED", "GPU's memory is full.*smaller batches"),
    -1,
  ]);
});

test("a GPU with only WebGPU's default limits splits what passes them, and refuses the rest", () => {
  const actAsSmallGpu = ({ GPUAdapterInfo, GPUSupportedLimits }) => {
    const fix = (type, values) =>
      Object.entries(values).forEach(([key, value]) =>
        Object.defineProperty(type.prototype, key, { value }),
      );
    fix(GPUAdapterInfo, {
      isFallbackAdapter: false,
      vendor: "a GPU",
      architecture: "",
      device: "",
      description: "",
    });
    fix(GPUSupportedLimits, {
      maxBufferSize: 2 ** 28,
      maxStorageBufferBindingSize: 2 ** 27,
      maxStorageBuffersPerShaderStage: 8,
      maxComputeWorkgroupStorageSize: 2 ** 14,
      maxComputeInvocationsPerWorkgroup: 256,
      maxComputeWorkgroupSizeX: 256,
      maxComputeWorkgroupSizeY: 256,
    });
  };
  const isSoftware = (tf) => tf.listDevices()[1].isSoftware;
  const manyBuffers = (tf) => {
    const terms = Array.from({ length: 20 }, (_, i) => tf.fill([4, 64], i).to("gpu"));
    return tf
      .trace((terms) => tf.softmax(tf.addN(terms)).add(terms[3]).max())(terms)
      .item();
  };
  const manyWorkgroups = (tf) =>
    tf.withDevice("gpu", () =>
      tf
        .ones([4099, 1])
        .add(tf.ones([4099]))
        .at(-1, -1)
        .item(),
    );
  const large = (tf) => tf.withDevice("gpu", () => tf.ones([2 ** 25 + 1]).device);
  expect(outcomesOf([isSoftware, manyBuffers, manyWorkgroups, large], actAsSmallGpu)).toEqual([
    false,
    3 + 1 / 64,
    2,
    failure("RESOURCE_EXHAUSTED", "128 MiB that this GPU can bind"),
  ]);
});

test("a shader that the driver cannot compile runs on the CPU, and the report says why", () => {
  const giveUp = ({ GPUDevice }) => {
    const error = Object.assign(new Error("too complex"), { reason: "internal" });
    GPUDevice.prototype.createComputePipelineAsync = () => Promise.reject(error);
  };
  const report = (tf) => String(tf.reportPlacement(() => tf.tensor([1]).to("gpu").neg()));
  expect(outcomesOf([report], giveUp)).toEqual([
    expect.stringMatching(/Neg.* on cpu: .*too complex/),
  ]);
});

test("a listener of the exit can still read from the GPU", () => {
  const listen = (tf) => {
    const x = tf.withDevice("gpu", () => tf.tensor([1]).neg());
    process.on("exit", () => (process.exitCode = x.neg().item() === 1 ? 0 : 9));
    process.exitCode = 8;
  };
  expect(outcomesOf([listen], () => {})).toEqual([null]);
});
