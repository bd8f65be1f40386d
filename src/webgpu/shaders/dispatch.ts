/** What the shaders of a step look like to the device. Nothing in this folder touches WebGPU. */

/** Every buffer's size is a multiple of this, so that a whole `vec4` is always in bounds. */
export const BUFFER_GRANULE = 16;

export interface Binding {
  /** A buffer of the plan, or one from `scratch`. Its elements are laid out as on the CPU. */
  readonly buffer: number;
  readonly writes: boolean;
}

/** One launch of a compute shader whose entry point is `main`. */
export interface Dispatch {
  /** WGSL. Pipelines are cached by it, so sizes belong in `parameters`. */
  readonly code: string;
  /** The uniform buffer at `@binding(0)`. */
  readonly parameters: Uint32Array;
  /** The storage buffers from `@binding(1)` on. Each is bound whole, and at most once. */
  readonly bindings: readonly Binding[];
  readonly workgroups: readonly [number, number, number];
}

export interface Adapter {
  readonly limits: {
    readonly maxStorageBuffersPerShaderStage: number;
    readonly maxStorageBufferBindingSize: number;
    readonly maxComputeWorkgroupsPerDimension: number;
    readonly maxComputeInvocationsPerWorkgroup: number;
    readonly maxComputeWorkgroupStorageSize: number;
  };
  readonly hasSubgroups: boolean;
  readonly isSoftware: boolean;
}

export interface Target extends Adapter {
  /** A further buffer, for the dispatches of one step. Like any other, it starts with old bytes. */
  scratch(bytes: number): number;
}

/** A step that this adapter cannot compute exactly. The message says why, to the user. */
export class Refusal extends Error {}
