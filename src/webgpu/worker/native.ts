/** Finds the runtime's WebGPU, or else Dawn, and its adapters. */
import { TraceFnError } from "../../abstract/errors.js";
import type { AdapterDescription } from "../protocol.js";
import { type Adapter, BUFFER_GRANULE } from "../shaders/dispatch.js";
import { slowLongWaits } from "./polling.js";

/** WebGPU has no list of adapters, but these requests reach all that it would give. */
const REQUESTS: GPURequestAdapterOptions[] = [
  { powerPreference: "high-performance" },
  { powerPreference: "low-power" },
  { forceFallbackAdapter: true },
];
const SOFTWARE = /llvmpipe|lavapipe|swiftshader|basic render/i;
const LIMITS = [
  "maxBufferSize",
  "maxStorageBufferBindingSize",
  "maxStorageBuffersPerShaderStage",
  "maxComputeWorkgroupsPerDimension",
  "maxComputeInvocationsPerWorkgroup",
  "maxComputeWorkgroupStorageSize",
  "maxComputeWorkgroupSizeX",
  "maxComputeWorkgroupSizeY",
] as const;

/** Metal has 31 slots for buffers of all kinds, of which the parameters and the sizes take two. */
const MAX_BUFFERS = 29;

/** Dawn crashes once this is collected. */
let gpu: GPU | undefined;

async function loadDawn(): Promise<GPU> {
  // A variable, because the package is optional: neither tsc nor a bundler may look for it.
  const name = "webgpu";
  try {
    const dawn = (await import(name)) as { create(options: string[]): GPU };
    slowLongWaits();
    // As a browser must, it would round timestamps to more than most kernels take.
    return dawn.create(["disable-dawn-features=timestamp_quantization"]);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const problem =
      code === "ERR_MODULE_NOT_FOUND"
        ? 'the GPU needs the package "webgpu", which is not installed. Run: npm install webgpu'
        : `the package "webgpu" does not load on this machine (${message}). Reinstall it, or use Deno.`;
    throw new TraceFnError("UNAVAILABLE", problem);
  }
}

export async function findAdapters(): Promise<GPUAdapter[]> {
  gpu ??= globalThis.navigator?.gpu ?? (await loadDawn());
  const found = new Map<string, GPUAdapter>();
  for (const request of REQUESTS) {
    const adapter = await gpu.requestAdapter(request);
    if (adapter) found.set(describe(adapter).description, adapter);
  }
  if (found.size > 0) return [...found.values()];
  throw new TraceFnError(
    "UNAVAILABLE",
    "WebGPU found no adapter. Install your GPU's driver, and on Linux the Vulkan loader " +
      "(libvulkan1). docs/gpu.md says how to try a software adapter.",
  );
}

export function describe({ info, limits }: GPUAdapter): AdapterDescription {
  const names = [info.vendor, info.architecture, info.device, info.description];
  // Deno gives the vendor and the device as numbers.
  const description = names.filter((name) => /\D/.test(name)).join(", ");
  const most = Math.min(limits.maxBufferSize, limits.maxStorageBufferBindingSize);
  return {
    description,
    isSoftware: info.isFallbackAdapter || SOFTWARE.test(description),
    maxBufferBytes: most - (most % BUFFER_GRANULE),
  };
}

/** A device with the adapter's own limits, and what shaders need to know of it. */
export async function openDevice(adapter: GPUAdapter): Promise<[GPUDevice, Adapter]> {
  const limits = Object.fromEntries(LIMITS.map((name) => [name, adapter.limits[name]]));
  // Only with `subgroup_id` can a shader tell which of its invocations share a subgroup.
  const hasSubgroups =
    adapter.features.has("subgroups") && gpu!.wgslLanguageFeatures.has("subgroup_id");
  // Deno may give timestamps in the driver's ticks, and does not tell their length.
  const hasTimestamps = adapter.features.has("timestamp-query") && !("Deno" in globalThis);
  const device = await adapter.requestDevice({
    requiredLimits: limits,
    requiredFeatures: [
      ...(hasSubgroups ? ["subgroups" as const] : []),
      ...(hasTimestamps ? ["timestamp-query" as const] : []),
    ],
  });
  limits.maxStorageBuffersPerShaderStage = Math.min(
    limits.maxStorageBuffersPerShaderStage,
    MAX_BUFFERS,
  );
  return [
    device,
    {
      limits: limits as Record<(typeof LIMITS)[number], number>,
      hasSubgroups,
      isSoftware: describe(adapter).isSoftware,
    },
  ];
}
