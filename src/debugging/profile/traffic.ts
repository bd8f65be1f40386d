/** How many bytes a job reads and writes, by the sizes of what it touches. Caches are not modelled. */
import { byteWidth, isDense } from "../../abstract/dtype.js";
import { Cell, type EagerTensor } from "../../abstract/eager-tensor.js";
import { sizeOf } from "../../abstract/shape.js";
import { buffersOf, type LoopStep, type Place, type Step } from "../../kernel-ir/plan.js";
import { nodesOf } from "../../kernel-ir/scalar.js";
import type { Job, Timings } from "../../kernel-ir/timings.js";

export interface Traffic {
  readonly bytesRead: number;
  readonly bytesWritten: number;
}

interface Touch {
  readonly buffer: number;
  readonly bytes: number;
  readonly writes: boolean;
}

function touchesOfLoop({ kernel, sizes, operands }: LoopStep): Touch[] {
  const roots = kernel.kind === "scatter" ? [kernel.body, kernel.at] : [kernel.body];
  // These go where the data says, once a turn, whatever their strides are.
  const indexed = roots.flatMap(nodesOf).flatMap(({ op, value }) => (op === "lookup" ? value : []));
  if (kernel.kind === "scatter") indexed.push(0);
  return operands.flatMap(({ buffer, strides }, i) => {
    if (buffer === null) return [];
    const elements = sizeOf(sizes.filter((_, axis) => indexed.includes(i) || strides[axis]));
    return { buffer, bytes: elements * byteWidth(kernel.accesses[i].dtype!), writes: i === 0 };
  });
}

function touchesOf(step: Step, bytesOf: (buffer: number) => number): Touch[] {
  if (step.kind !== "routine") return step.kind === "loop" ? touchesOfLoop(step) : [];
  const whole = (places: readonly Place[], writes: boolean): Touch[] =>
    places.map(({ buffer, byteOffset }) => ({
      buffer,
      bytes: bytesOf(buffer) - byteOffset,
      writes,
    }));
  return [...whole(step.inputs, false), ...whole(step.outputs, true)];
}

/** For each job of a run. What one only hands from step to step is left out. */
export function trafficOf({ totals, buffers, inputs }: Timings): Map<Job, Traffic> {
  const bytesOf = (index: number): number => {
    const buffer = buffers[index];
    if (buffer.kind === "input") return inputs[buffer.index].byteLength;
    return buffer.kind === "constant" ? buffer.storage.byteLength : buffer.bytes;
  };
  const jobs = [...totals.keys()];
  const lastUser = new Map(jobs.flatMap((job) => job.flatMap(buffersOf).map((x) => [x, job])));
  const sum = (touched: Iterable<[buffer: number, bytes: number]>): number =>
    [...touched].reduce((all, [buffer, bytes]) => all + Math.min(bytes, bytesOf(buffer)), 0);

  const measure = (job: Job): Traffic => {
    const [read, written] = [new Map<number, number>(), new Map<number, number>()];
    const handedOn = new Set<number>();
    for (const step of job) {
      const touches = touchesOf(step, bytesOf).sort((a, b) => +a.writes - +b.writes);
      for (const { buffer, bytes, writes } of touches) {
        const tally = writes ? written : read;
        if (!writes && written.has(buffer)) handedOn.add(buffer);
        else tally.set(buffer, bytes + (tally.get(buffer) ?? 0));
      }
    }
    const isOwn = (buffer: number): boolean =>
      handedOn.has(buffer) && buffers[buffer].kind === "temporary" && lastUser.get(buffer) === job;
    return { bytesRead: sum(read), bytesWritten: sum([...written].filter(([x]) => !isOwn(x))) };
  };
  return new Map(jobs.map((job) => [job, measure(job)]));
}

/** A variable counts as its value. */
export function bytesOfTensors(tensors: readonly EagerTensor[]): number {
  return tensors.reduce((sum, tensor) => {
    const { dtype, shape } = (tensor.payload instanceof Cell ? tensor.payload.value : tensor).type;
    return sum + (isDense(dtype) ? sizeOf(shape) * byteWidth(dtype) : 0);
  }, 0);
}
