/** Gives each buffer of a plan its memory. Lifetimes are static, so the dead make room at once. */
import { byteWidth } from "../abstract/dtype.js";
import { sizeOf } from "../abstract/shape.js";
import { Allocator, type Block } from "../kernel-ir/allocator.js";
import {
  buffersOf,
  type LoopStep,
  type Plan,
  type PlanBuffer,
  type Step,
} from "../kernel-ir/plan.js";

export type Allocation =
  | Extract<PlanBuffer, { kind: "input" | "constant" }>
  | { readonly kind: "computed"; readonly bytes: number };

interface Lifetime {
  first: number;
  last: number;
}

function lifetimesOf(steps: readonly Step[]): Map<number, Lifetime> {
  const lifetimes = new Map<number, Lifetime>();
  steps.forEach((step, time) => {
    for (const buffer of buffersOf(step)) {
      lifetimes.set(buffer, { first: lifetimes.get(buffer)?.first ?? time, last: time });
    }
  });
  return lifetimes;
}

export function layOutMemory(
  allocations: readonly Allocation[],
  separateSteps: readonly Step[],
  results: readonly number[],
  assigned: readonly number[],
): Plan {
  const isResult = new Set(results);
  const temporaryBytes = (buffer: number): number | undefined => {
    const allocation = allocations[buffer];
    return allocation.kind === "computed" && !isResult.has(buffer) ? allocation.bytes : undefined;
  };
  const replaced = replacedInputs({ steps: separateSteps, results }, allocations, assigned);
  const steps = workInPlace(separateSteps, allocations, temporaryBytes, replaced);

  const { offsets, size } = placeByLifetime(steps.map(buffersOf), temporaryBytes);
  const buffers = allocations.map((allocation, buffer): PlanBuffer => {
    if (allocation.kind !== "computed") return allocation;
    if (isResult.has(buffer))
      return { kind: "result", bytes: allocation.bytes, replaces: replaced.get(buffer) };
    return { kind: "temporary", offset: offsets.get(buffer) ?? 0, bytes: allocation.bytes };
  });
  return { buffers, arenaBytes: size, steps, results };
}

/**
 * Packs into one arena the buffers that `bytesOf` gives a size. `uses` lists those in use at each
 * time, and a buffer lives from its first use to its last.
 */
export function placeByLifetime(
  uses: readonly (readonly number[])[],
  bytesOf: (buffer: number) => number | undefined,
): { offsets: Map<number, number>; size: number } {
  const lastUse = new Map(uses.flatMap((buffers, time) => buffers.map((x) => [x, time])));
  const arena = new Allocator();
  const blocks = new Map<number, Block>();
  const offsets = new Map<number, number>();
  uses.forEach((buffers, time) => {
    const placed = [...new Set(buffers)].filter((x) => bytesOf(x) !== undefined);
    for (const buffer of placed.filter((x) => !blocks.has(x))) {
      const bytes = bytesOf(buffer)!;
      const block = arena.allocate(bytes) ?? arena.extend(arena.shortfall(bytes)).allocate(bytes)!;
      blocks.set(buffer, block);
      offsets.set(buffer, block.address);
    }
    for (const buffer of placed) if (lastUse.get(buffer) === time) arena.free(blocks.get(buffer)!);
  });
  return { offsets, size: arena.size };
}

/** Where a map reads a temporary for the last time, element for element, it writes over it. */
function workInPlace(
  steps: readonly Step[],
  allocations: readonly Allocation[],
  temporaryBytes: (buffer: number) => number | undefined,
  replaced: ReadonlyMap<number, number>,
): Step[] {
  const lifetimes = lifetimesOf(steps);
  const merged = new Map<number, number>();
  const rename = <T extends { buffer: number | null }>(user: T): T => ({
    ...user,
    buffer: merged.get(user.buffer!) ?? user.buffer,
  });
  // Backwards, so that a chain of such maps ends up in the buffer of its last one.
  for (let time = steps.length - 1; time >= 0; time--) {
    const step = steps[time];
    if (!isWholeMap(step, allocations)) continue;
    const target = step.operands[0].buffer!;
    const { bytes } = allocations[target] as { bytes: number };
    if (replaced.has(target) || lifetimes.get(target)!.first !== time) continue;
    const donor = buffersOf(step).find(
      (buffer) =>
        buffer !== target &&
        temporaryBytes(buffer) === bytes &&
        lifetimes.get(buffer)!.last === time &&
        readsWhereItWrites(step, buffer),
    );
    if (donor !== undefined) merged.set(donor, merged.get(target) ?? target);
  }
  return steps.map((step) => {
    if (step.kind === "loop") return { ...step, operands: step.operands.map(rename) };
    if (step.kind === "check") return { ...step, place: rename(step.place) };
    return { ...step, inputs: step.inputs.map(rename), outputs: step.outputs.map(rename) };
  });
}

/** For each variable's new value that can be written over its old one, the buffer of the old one. */
function replacedInputs(
  { steps, results }: Pick<Plan, "steps" | "results">,
  allocations: readonly Allocation[],
  assigned: readonly number[],
): Map<number, number> {
  const lifetimes = lifetimesOf(steps);
  const inputs = new Map(
    allocations.flatMap((x, buffer) => (x.kind === "input" ? [[x.index, buffer]] : [])),
  );
  // A run that fails must leave the variables as they were.
  const lastCheck = steps.findLastIndex(({ kind }) => kind === "check");
  const replaced = new Map<number, number>();
  assigned.forEach((index, i) => {
    const [old, next] = [inputs.get(index), results[results.length - assigned.length + i]];
    if (old === undefined || results.includes(old) || !lifetimes.has(old)) return;
    if (allocations[next].kind !== "computed" || !lifetimes.has(next)) return;
    const time = lifetimes.get(next)!.first;
    const [step, lastRead] = [steps[time], lifetimes.get(old)!.last];
    const isOverwritable =
      lastRead < time ||
      (lastRead === time && isWholeMap(step, allocations) && readsWhereItWrites(step, old));
    if (time > lastCheck && isOverwritable) replaced.set(next, old);
  });
  return replaced;
}

/** Whether the step is a map that stores every element of its buffer. */
function isWholeMap(step: Step, allocations: readonly Allocation[]): step is LoopStep {
  if (step.kind !== "loop" || step.kernel.kind !== "map") return false;
  const { bytes } = allocations[step.operands[0].buffer!] as { bytes: number };
  return sizeOf(step.sizes) * byteWidth(step.kernel.body.dtype) === bytes;
}

function readsWhereItWrites({ kernel, operands }: LoopStep, buffer: number): boolean {
  const [target] = operands;
  return operands.every(
    (operand, i) =>
      operand.buffer !== buffer ||
      (byteWidth(kernel.accesses[i].dtype!) === byteWidth(kernel.body.dtype) &&
        operand.offset === target.offset &&
        operand.strides.every((stride, axis) => stride === target.strides[axis])),
  );
}
