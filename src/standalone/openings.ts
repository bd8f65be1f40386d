/** Plans the likely first calls ahead: the other half of `runtime/opening.ts`. */
import type { EagerTensor } from "../abstract/eager-tensor.js";
import { TraceFnError } from "../abstract/errors.js";
import type { Shape } from "../abstract/shape.js";
import type { Kernel } from "../kernel-ir/kernel.js";
import type { CheckStep, Plan, PlanBuffer } from "../kernel-ir/plan.js";
import { isSegment, partition, type Segment } from "../lowering/partition.js";
import { SegmentRunner } from "../runtime/segment-runner.js";
import { constantOf, type Graph } from "../tracing/graph.js";
import type { Compiler } from "../wasm-kernels/compiler.js";
import { wasmDevice } from "../wasm-kernels/device.js";
import type { Launch } from "../wasm-kernels/launches.js";
import { handleOf } from "./probe/index.js";
import { madeUp } from "./probe/trials.js";
import { type BufferEntry, keyOf, type LaunchEntry, type Opening } from "./runtime/opening.js";
import { straightProgram } from "./runtime/straight.js";
import { fitStep, nameOf } from "./runtime/variants.js";
import { argumentsOf, evaluate, type Source } from "./source.js";

/** Reading more numbers than this takes longer than folding them again. */
const MAX_FOLDED_BYTES = 1024;

function bufferEntry(buffer: PlanBuffer, { nodes }: Graph): BufferEntry | undefined {
  if (buffer.kind === "input") return [buffer.kind, buffer.index];
  if (buffer.kind === "temporary") return [buffer.kind, buffer.bytes, buffer.offset];
  if (buffer.kind === "result") {
    const { kind, bytes, replaces } = buffer;
    return replaces === undefined ? [kind, bytes] : [kind, bytes, replaces];
  }
  const { kind, storage } = buffer;
  const node = nodes.findIndex((other) => constantOf(other)?.payload === storage);
  if (node >= 0) return [kind, node];
  return storage.byteLength > MAX_FOLDED_BYTES ? undefined : [kind, [...storage.view()]];
}

function launchEntry(launch: Launch | CheckStep, names: readonly string[]): LaunchEntry {
  if (launch.kind === "check") return [launch.index, launch.place.buffer, launch.place.byteOffset];
  const { entry, words, relocations, items, itemCost, isCopy } = launch;
  return [names[entry.id], [...words], [...relocations], items, Math.ceil(itemCost), isCopy];
}

/** Undefined where the first call has to plan for itself. */
function openingOf(
  graph: Graph,
  segment: Segment,
  inputs: readonly EagerTensor[],
  exports: readonly string[],
): Opening | undefined {
  let plan!: Plan;
  const device = { ...wasmDevice, load: (made: Plan) => ((plan = made), { run: () => [] }) };
  const { resultTypes, assigned } = new SegmentRunner(segment, device, evaluate).prepare(inputs);
  const steps = plan.steps.map((step) => (step.kind === "loop" ? fitStep(step, exports) : step));
  const buffers = plan.buffers.map((buffer) => bufferEntry(buffer, graph));
  if (!steps.every((x) => x !== undefined) || !buffers.every((x) => x !== undefined)) return;

  const routine = (name: string): { id: number } => ({ id: exports.indexOf(name) });
  const finder = { routine, kernel: (kernel: Kernel) => routine(nameOf(kernel)) } as Compiler;
  const program = straightProgram({ ...plan, steps }, finder);
  if (program === undefined) return undefined;
  const { arenaBytes, scratchBytes, results } = program;
  const launches = program.launches.map((launch) => launchEntry(launch, exports));
  const key = keyOf(graph, segment, inputs);
  return [key, buffers, launches, arenaBytes, scratchBytes, results, resultTypes, assigned];
}

/** The segments whose plans the arguments' shapes alone decide. */
function leadingSegments(graph: Graph): Segment[] {
  const parameters = new Set<unknown>(graph.parameters);
  return partition(graph)
    .stages.filter(isSegment)
    .filter(({ inputs, staticEdges }) =>
      inputs.every((x) => parameters.has(x) && !staticEdges.has(x)),
    );
}

/** For the `wanted` shapes, and for one item: 1 for each unknown size. `exports` are the WASM's. */
export function planOpenings(
  source: Source,
  wanted: readonly (readonly Shape[])[],
  exports: readonly string[],
): Opening[] {
  const { graph, state } = source;
  const types = argumentsOf(source).map(({ type }) => type);
  const single = types.map(({ shape }) => shape?.map((size) => size ?? 1) ?? []);
  const segments = leadingSegments(graph);
  const openings = [...wanted, single].flatMap((shapes) => {
    const args = types.map((type, i) => madeUp(type, shapes[i], 0, () => 0));
    const values = [...args, ...state.map(handleOf)];
    return segments.map((segment) => {
      const inputs = segment.inputs.map((x) => values[graph.parameters.findIndex((y) => x === y)]);
      try {
        return openingOf(graph, segment, inputs, exports);
      } catch (error) {
        // The function refuses these shapes.
        if (error instanceof TraceFnError && error.code !== "INTERNAL") return undefined;
        throw error;
      }
    });
  });
  return [...new Map(openings.flatMap((x) => (x ? [[x[0], x]] : []))).values()];
}
