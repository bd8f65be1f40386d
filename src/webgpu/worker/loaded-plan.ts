/** A plan with its shaders compiled and its sizes on the GPU. */
import { Lru } from "../../abstract/lru.js";
import type { BufferId, Loaded, PlanSource } from "../protocol.js";
import type { Adapter, Dispatch } from "../shaders/dispatch.js";
import { arrange } from "./arrangement.js";
import type { Pipeline, Pipelines } from "./pipelines.js";
import type { Encode } from "./timer.js";
import { USAGE } from "./usage.js";

/** The largest `minUniformBufferOffsetAlignment` that WebGPU allows. */
const PARAMETER_ALIGNMENT = 256;
/** Results and variables move among a few buffers from call to call. */
const MAX_BIND_GROUPS = 4;

interface Launch extends Pipeline {
  readonly workgroups: Dispatch["workgroups"];
  readonly parameters: GPUBufferBinding;
  readonly slots: readonly number[];
  readonly groups: Lru<string, GPUBindGroup>;
}

interface Job {
  /** Their places in the plan. */
  readonly steps: readonly number[];
  readonly launches: readonly Launch[];
}

export class LoadedPlan {
  private constructor(
    private readonly device: GPUDevice,
    readonly loaded: Loaded,
    private readonly jobs: readonly Job[],
    private readonly launches: readonly Launch[],
    private readonly parameters: GPUBuffer | undefined,
  ) {}

  static async load(
    source: PlanSource,
    device: GPUDevice,
    adapter: Adapter,
    pipelines: Pipelines,
  ): Promise<LoadedPlan> {
    const { jobs, dispatches, layout, slotOf } = arrange(source, adapter);
    const start = performance.now();
    const compilations: (number | null)[] = [];
    const compile = async (dispatch: Dispatch, i: number): Promise<Pipeline> => {
      const isNew = !pipelines.has(dispatch);
      const pipeline = await pipelines.of(dispatch);
      compilations[i] = isNew ? performance.now() - start : null;
      return pipeline;
    };
    const compiled = await Promise.all(dispatches.map(compile));
    const parameters = uploadParameters(dispatches, device);
    const launches = dispatches.map(({ workgroups, bindings }, i) => ({
      ...compiled[i],
      workgroups,
      parameters: parameters[i],
      slots: bindings.map(({ buffer }) => slotOf.get(buffer)!),
      groups: new Lru<string, GPUBindGroup>(MAX_BIND_GROUPS),
    }));
    const launchOf = new Map(dispatches.map((dispatch, i) => [dispatch, launches[i]]));
    const placeOf = new Map(source.steps.map((step, i) => [step, i]));
    const own = jobs.map((job) => ({
      steps: job.steps.map((step) => placeOf.get(step)!),
      launches: job.dispatches.flatMap((dispatch) => launchOf.get(dispatch) ?? []),
    }));
    return new LoadedPlan(device, { layout, compilations }, own, launches, parameters[0]?.buffer);
  }

  /** One run, cut where it can be timed. */
  jobsOf(
    ids: readonly BufferId[],
    buffers: ReadonlyMap<BufferId, GPUBuffer>,
  ): { steps: readonly number[]; encode: Encode }[] {
    return this.jobs.map(({ steps, launches }) => ({
      steps,
      encode: (pass) => this.encode(pass, ids, buffers, launches),
    }));
  }

  encode(
    pass: GPUComputePassEncoder,
    ids: readonly BufferId[],
    buffers: ReadonlyMap<BufferId, GPUBuffer>,
    launches = this.launches,
  ): void {
    for (const { pipeline, layout, workgroups, parameters, slots, groups } of launches) {
      const bound = slots.map((slot) => ids[slot]);
      const key = bound.join();
      let group = groups.get(key);
      if (group === undefined) {
        const resources = [parameters, ...bound.map((id) => ({ buffer: buffers.get(id)! }))];
        const entries = resources.map((resource, binding) => ({ binding, resource }));
        group = groups.set(key, this.device.createBindGroup({ layout, entries }));
      }
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, group);
      pass.dispatchWorkgroups(...workgroups);
    }
  }

  destroy(): void {
    this.parameters?.destroy();
  }
}

/** Puts the parameters of all the dispatches in one buffer. */
function uploadParameters(dispatches: readonly Dispatch[], device: GPUDevice): GPUBufferBinding[] {
  if (dispatches.length === 0) return [];
  let end = 0;
  const places = dispatches.map(({ parameters }) => {
    const size =
      PARAMETER_ALIGNMENT * (Math.ceil(parameters.byteLength / PARAMETER_ALIGNMENT) || 1);
    return { offset: (end += size) - size, size };
  });
  const words = new Uint32Array(end / 4);
  dispatches.forEach(({ parameters }, i) => words.set(parameters, places[i].offset / 4));
  const buffer = device.createBuffer({ size: end, usage: USAGE.uniform | USAGE.copyTarget });
  device.queue.writeBuffer(buffer, 0, words);
  return places.map((place) => ({ buffer, ...place }));
}
