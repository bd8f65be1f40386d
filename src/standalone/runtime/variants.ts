/**
 * Finds a compiled kernel for each loop of a plan. The kernels of one family have the same body, and
 * differ in what sizes decide: the number of loops, and how each access moves along the vectorised
 * one. A variant with more loops, or one that allows any stride, serves for a narrower one too.
 */
import { type Kernel, kernelKey, type StrideClass } from "../../kernel-ir/kernel.js";
import type { LoopStep } from "../../kernel-ir/plan.js";

const STRIDES: Readonly<Record<string, StrideClass>> = { s: "same", n: "next", a: "apart" };

/** The variant that takes any strides, and up to `rank` loops. */
export function generalVariant(kernel: Kernel, rank: number): Kernel {
  const accesses = kernel.accesses.map(({ dtype }) => ({ dtype, stride: "apart" as const }));
  return { ...kernel, rank, accesses, ...(kernel.kind === "reduce" && { acrossLanes: true }) };
}

/** 64 bits of a hash of all that the family's kernels share. */
export function familyOf(kernel: Kernel): string {
  const key = kernelKey(generalVariant(kernel, 0));
  const halves = [0x9e3779b1, 0x85ebca77].map((multiplier) => {
    let hash = key.length;
    for (let i = 0; i < key.length; i++) {
      hash = Math.imul(hash ^ key.charCodeAt(i), multiplier);
      hash ^= hash >>> 15;
    }
    return (hash >>> 0).toString(16).padStart(8, "0");
  });
  return kernel.kind + halves.join("");
}

function orientationOf(kernel: Kernel): string {
  return kernel.kind === "reduce" && !kernel.acrossLanes ? "columns" : "rows";
}

/** What the module exports the kernel as. */
export function nameOf(kernel: Kernel): string {
  const strides = kernel.accesses.map(({ stride }) => stride[0]).join("");
  return [familyOf(kernel), kernel.rank, strides, orientationOf(kernel)].join("-");
}

/** The kernel of that name, which is of `kernel`'s family. */
function variantNamed(name: string, kernel: Kernel): Kernel {
  const [, rank, strides, orientation] = name.split("-");
  return {
    ...kernel,
    rank: Number(rank),
    accesses: kernel.accesses.map(({ dtype }, i) => ({ dtype, stride: STRIDES[strides[i]] })),
    ...(kernel.kind === "reduce" && { acrossLanes: orientation === "rows" }),
  };
}

function stridedAccesses({ accesses }: Kernel): number {
  return accesses.filter(({ stride }) => stride === "apart").length;
}

function serves(variant: Kernel, kernel: Kernel): boolean {
  // A stride's class is that along the vectorised loop, so it says nothing of the other orientation.
  const isAlike = orientationOf(variant) === orientationOf(kernel);
  const fits = variant.accesses.every(
    ({ stride }, i) => stride === "apart" || (isAlike && stride === kernel.accesses[i].stride),
  );
  return fits && variant.rank >= kernel.rank;
}

/** The step on the closest variant among `names`. Undefined if none serves. */
export function fitStep(step: LoopStep, names: readonly string[]): LoopStep | undefined {
  const family = familyOf(step.kernel);
  const [kernel] = names
    .filter((name) => name.startsWith(family))
    .map((name) => variantNamed(name, step.kernel))
    .filter((variant) => serves(variant, step.kernel))
    .sort((a, b) => stridedAccesses(a) - stridedAccesses(b) || a.rank - b.rank);
  if (kernel === undefined) return undefined;
  const spare = new Array<number>(kernel.rank - step.kernel.rank);
  return {
    ...step,
    kernel,
    sizes: [...spare.fill(1), ...step.sizes],
    operands: step.operands.map((x) => ({ ...x, strides: [...spare.fill(0), ...x.strides] })),
  };
}
