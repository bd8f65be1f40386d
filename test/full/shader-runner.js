/**
 * Runs dispatches on Dawn, or in Deno on its own WebGPU: `shader-runner.js FOLDER`. The folder holds
 * `jobs.json` and the bytes of all the jobs' buffers in `memory`, which is written back.
 */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";

const [MAP_READ, COPY_SOURCE, COPY_TARGET, UNIFORM, STORAGE] = [1, 4, 8, 64, 128];
const [jobsFile, memoryFile] = ["jobs.json", "memory"].map((name) => join(process.argv[2], name));
const memory = readFileSync(memoryFile);

// Dawn crashes once this is collected.
globalThis.gpu = globalThis.navigator?.gpu ?? (await import("webgpu")).create([]);
const adapter = await globalThis.gpu.requestAdapter();
const requiredFeatures = adapter.features.has("subgroups") ? ["subgroups"] : [];
const device = await adapter.requestDevice({ requiredFeatures });
const pipelines = new Map();

function upload(bytes, usage) {
  const buffer = device.createBuffer({ size: bytes.byteLength, usage: usage | COPY_TARGET });
  device.queue.writeBuffer(buffer, 0, bytes);
  return buffer;
}

function encode(pass, { code, parameters, bindings, workgroups }, buffers) {
  if (!pipelines.has(code)) {
    const compute = { module: device.createShaderModule({ code }), entryPoint: "main" };
    pipelines.set(code, device.createComputePipeline({ layout: "auto", compute }));
  }
  const pipeline = pipelines.get(code);
  const uniforms = upload(Uint32Array.from(Object.values(parameters)), UNIFORM);
  const bound = [uniforms, ...bindings.map(({ buffer }) => buffers[buffer])];
  const entries = bound.map((buffer, binding) => ({ binding, resource: { buffer } }));
  pass.setPipeline(pipeline);
  pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
  pass.dispatchWorkgroups(...workgroups);
}

async function run({ ranges, dispatches, results }) {
  const arrays = ranges.map(([begin, end]) => memory.subarray(begin, end));
  const buffers = arrays.map((bytes) => upload(Uint8Array.from(bytes), STORAGE | COPY_SOURCE));
  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  for (const dispatch of dispatches) encode(pass, dispatch, buffers);
  pass.end();
  const copies = results.map((result) => {
    const { size } = buffers[result];
    const copy = device.createBuffer({ size, usage: MAP_READ | COPY_TARGET });
    encoder.copyBufferToBuffer(buffers[result], 0, copy, 0, size);
    return copy;
  });
  device.queue.submit([encoder.finish()]);
  await Promise.all(copies.map((copy) => copy.mapAsync(MAP_READ)));
  copies.forEach((copy, i) => arrays[results[i]].set(new Uint8Array(copy.getMappedRange())));
  for (const buffer of [...buffers, ...copies]) buffer.destroy();
}

for (const job of JSON.parse(readFileSync(jobsFile, "utf8"))) {
  device.pushErrorScope("validation");
  await run(job);
  const error = await device.popErrorScope();
  if (error) throw new Error(error.message);
}
writeFileSync(memoryFile, memory);
process.exit(0);
