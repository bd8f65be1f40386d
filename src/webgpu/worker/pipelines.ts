/** Compiles each shader once. */
import { internal } from "../../abstract/errors.js";
import { Lru } from "../../abstract/lru.js";
import { type Dispatch, Refusal } from "../shaders/dispatch.js";
import { COMPUTE_STAGE } from "./usage.js";

const MAX_PIPELINES = 2048;

export interface Pipeline {
  readonly pipeline: GPUComputePipeline;
  readonly layout: GPUBindGroupLayout;
}

export class Pipelines {
  readonly #compiled = new Lru<string, Promise<Pipeline>>(MAX_PIPELINES);

  constructor(private readonly device: GPUDevice) {}

  has({ code }: Dispatch): boolean {
    return this.#compiled.get(code) !== undefined;
  }

  of(dispatch: Dispatch): Promise<Pipeline> {
    const { code } = dispatch;
    return this.#compiled.get(code) ?? this.#compiled.set(code, this.#compile(dispatch));
  }

  async #compile({ code, bindings }: Dispatch): Promise<Pipeline> {
    const { device } = this;
    // A layout that WebGPU derived would leave out what the shader happens not to read.
    const types = bindings.map(({ writes }) => (writes ? "storage" : "read-only-storage"));
    const entries = (["uniform", ...types] as GPUBufferBindingType[]).map((type, binding) => {
      return { binding, visibility: COMPUTE_STAGE, buffer: { type } };
    });
    device.pushErrorScope("validation");
    const layout = device.createBindGroupLayout({ entries });
    const compiling = device.createComputePipelineAsync({
      layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
      compute: { module: device.createShaderModule({ code }), entryPoint: "main" },
    });
    const [error, pipeline] = await Promise.all([
      device.popErrorScope(),
      compiling.catch((failure: GPUPipelineError) => failure),
    ]);
    if (error === null && "getBindGroupLayout" in pipeline) return { pipeline, layout };
    const { message, reason } = pipeline as GPUPipelineError;
    // A valid shader may still be too much for the driver.
    if (error === null && reason === "internal") {
      throw new Refusal(`the driver cannot compile its shader (${message.split("\n")[0]})`);
    }
    throw internal(`the GPU refused a shader: ${error?.message ?? message}`);
  }
}
