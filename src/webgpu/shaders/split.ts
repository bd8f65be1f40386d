/** Splits a step that reads more buffers than a shader may bind. */
import { sizeOf, stridesOf } from "../../abstract/shape.js";
import type { Kernel } from "../../kernel-ir/kernel.js";
import type { LoopStep } from "../../kernel-ir/plan.js";
import { nodesOf, rewrite, Scalar } from "../../kernel-ir/scalar.js";
import type { Target } from "./dispatch.js";
import { scratchFor } from "./shader.js";

/**
 * Maps that store parts of the step's expressions, and then what is left of the step, which reads
 * `allowed` buffers at most.
 */
export function splitByBuffers(step: LoopStep, allowed: number, target: Target): LoopStep[] {
  const { kernel, operands, sizes } = step;
  const roots = kernel.kind === "scatter" ? [kernel.body, kernel.at] : [kernel.body];
  const reads = buffersRead(step, roots);
  if (new Set(roots.flatMap((root) => [...reads.get(root)!])).size <= allowed) return [step];

  // The part that reads the most, and of those the last, which holds the most arithmetic.
  const [part] = [...reads]
    .filter(([, { size }]) => size < target.limits.maxStorageBuffersPerShaderStage)
    .reduce((best, entry) => (entry[1].size >= best[1].size ? entry : best));
  const { dtype } = part;
  const { buffer } = scratchFor(target, sizeOf(sizes), dtype);
  const operand = { buffer, offset: 0, strides: stridesOf(sizes) };
  const access = { dtype, stride: "next" } as const;
  const store: Kernel = {
    kind: "map",
    rank: sizes.length,
    accesses: kernel.accesses.with(0, access),
    uniforms: kernel.uniforms,
    body: part,
  };

  const stored = new Scalar("load", dtype, [], operands.length);
  const [body, at] = roots.map((root) => rewrite(root, (node) => (node === part ? stored : node)));
  const rest = { ...kernel, accesses: [...kernel.accesses, access], body, ...(at && { at }) };
  return [
    { ...step, kernel: store, operands: operands.with(0, operand) },
    ...splitByBuffers({ ...step, kernel: rest, operands: [...operands, operand] }, allowed, target),
  ];
}

/** For each node, after its arguments, the buffers that it depends on. */
function buffersRead({ operands }: LoopStep, roots: readonly Scalar[]): Map<Scalar, Set<number>> {
  const reads = new Map<Scalar, Set<number>>();
  for (const node of roots.flatMap(nodesOf)) {
    const buffers = new Set(node.args.flatMap((arg) => [...reads.get(arg)!]));
    if (node.op === "load" || node.op === "lookup")
      buffers.add(operands[Number(node.value)].buffer!);
    reads.set(node, buffers);
  }
  return reads;
}
