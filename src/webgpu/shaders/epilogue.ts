/** A map that is done inside the routine before it, on results that are still in registers. */
import type { DenseDType } from "../../abstract/dtype.js";
import { sizeOf } from "../../abstract/shape.js";
import { isContiguous } from "../../kernel-ir/layout.js";
import type { LoopStep, Place, RoutineStep, Step } from "../../kernel-ir/plan.js";
import type { Routine } from "../../kernel-ir/routine.js";
import { nodesOf } from "../../kernel-ir/scalar.js";
import type { Adapter } from "./dispatch.js";
import { writeMapTurns } from "./map.js";
import type { Shader } from "./shader.js";
import { RUN } from "./storage.js";

export interface Epilogue {
  readonly map: LoopStep;
  /** The map's accesses that read the routine's result. */
  readonly accesses: readonly number[];
  /** Whether the result is needed besides. */
  readonly keepsResult: boolean;
  readonly takesRuns: boolean;
}

/** How many results a routine gives, if its shader can take an epilogue. */
function resultsOf(routine: Routine): number | undefined {
  if (routine.name === "matmul") return sizeOf(routine.batchShape) * routine.m * routine.n;
  if (!("computes" in routine)) return undefined;
  const { computes, batch, y, x } = routine;
  const isBackward = computes.endsWith("Gradient");
  const pixels = batch * (isBackward ? y.input * x.input : y.output * x.output);
  if (routine.name !== "convolution") {
    return computes === "filterGradient" || computes === "winners"
      ? undefined
      : pixels * routine.channels;
  }
  const { groups, inputChannels, outputChannels } = routine;
  if (computes !== "filterGradient") return pixels * (isBackward ? inputChannels : outputChannels);
  return y.size * x.size * (inputChannels / groups) * outputChannels;
}

/** `next` as the epilogue of `step`, if it reads each result once, in order. */
export function asEpilogue(
  step: RoutineStep,
  next: Step | undefined,
  isReadLater: boolean,
  { limits }: Adapter,
): Epilogue | undefined {
  if (next?.kind !== "loop" || next.kernel.kind !== "map") return undefined;
  const { operands, sizes, kernel } = next;
  const [{ buffer: result }] = step.outputs;
  const inputs = step.inputs.map(({ buffer }) => buffer);
  const reads = nodesOf(kernel.body).filter(
    ({ op, value }) =>
      (op === "load" || op === "lookup") && operands[Number(value)].buffer === result,
  );
  const readsInOrder = reads.every(({ op, dtype, value }) => {
    const { offset, strides } = operands[Number(value)];
    const isSame = op === "load" && "dtype" in step.routine && dtype === step.routine.dtype;
    return isSame && offset === 0 && isContiguous({ shape: sizes, offset, strides });
  });
  const buffers = new Set([...inputs, ...operands.map(({ buffer }) => buffer)]);
  const fits =
    reads.length > 0 &&
    readsInOrder &&
    sizeOf(sizes) === resultsOf(step.routine) &&
    // A map may write over what it reads for the last time, which other tiles still need.
    !inputs.includes(operands[0].buffer!) &&
    buffers.size <= limits.maxStorageBuffersPerShaderStage;
  if (!fits) return undefined;
  return {
    map: next,
    accesses: reads.map(({ value }) => Number(value)),
    keepsResult: isReadLater && operands[0].buffer !== result,
    takesRuns: sizes.at(-1)! % RUN === 0,
  };
}

interface Destination {
  readonly dtype: DenseDType;
  readonly result: { readonly place: Place };
  readonly epilogue: Epilogue | undefined;
}

/** Disposes of one result, or a run of them, whose row-major position is `at`. */
export function writeResult(
  shader: Shader,
  { dtype, result, epilogue }: Destination,
  at: string,
  values: readonly string[],
): void {
  if (epilogue?.keepsResult ?? true) shader.elements(result.place, dtype).storeLanes(at, values);
  if (epilogue === undefined) return;
  writeMapTurns(shader, epilogue.map, at, new Map(epilogue.accesses.map((x) => [x, values])));
}
