/**
 * A kernel's arguments, as 32-bit words: the size of each loop; for each access its start and its
 * stride along each loop, in bytes; and two words for each uniform.
 */
import { byteWidth } from "../../abstract/dtype.js";
import type { Kernel, KernelAccess } from "../../kernel-ir/kernel.js";
import type { LoopStep } from "../../kernel-ir/plan.js";
import { laneBits } from "./lanes.js";

export function loopCount({ kind, rank }: Kernel): number {
  return kind === "reduce" ? rank + 1 : rank;
}

/** The word with the start of an access. Its strides follow. */
export function accessWord(kernel: Kernel, access: number): number {
  return loopCount(kernel) + access * (1 + loopCount(kernel));
}

export function uniformWord(kernel: Kernel, uniform: number): number {
  return accessWord(kernel, kernel.accesses.length) + 2 * uniform;
}

/** The unit of an access's start and strides. A `position` counts elements. */
export function unitOf({ dtype }: KernelAccess): number {
  return dtype === null ? 1 : byteWidth(dtype);
}

/** The words of a step, with each start still relative to its buffer. */
export function packArguments({ kernel, sizes, operands, uniforms }: LoopStep): number[] {
  return [
    ...sizes,
    ...operands.flatMap(({ offset, strides }, i) =>
      [offset, ...strides].map((elements) => elements * unitOf(kernel.accesses[i])),
    ),
    ...uniforms.flatMap((value, i) => laneBits(value, kernel.uniforms[i])),
  ];
}
