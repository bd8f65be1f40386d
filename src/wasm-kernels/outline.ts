/** Goes through the CPU's compilation of a plan, with a compiler that makes no code. */
import type { Outline, OutlinedKernel } from "../kernel-ir/outline.js";
import { aligned, type Plan } from "../kernel-ir/plan.js";
import type { Entry } from "./code.js";
import type { Compiler } from "./compiler.js";
import { emitKernel } from "./emit/kernels.js";
import { detectFeatures } from "./features.js";
import { variantOfFirstRun } from "./packed-weights.js";
import { compilePlan } from "./program.js";

const noCode = (): Entry => ({ run() {}, id: 0 });
const idle: Partial<Compiler> = { kernel: noCode, routine: noCode, bands: noCode };

/** The emitter writes for the assembler, with every line flush left. */
function indented(wat: string): string {
  let depth = 0;
  return wat.replace(/^.+$/gm, (line) => {
    const level = line.startsWith(")") ? depth - 1 : depth;
    depth += line.split("(").length - line.split(")").length;
    return "  ".repeat(level) + line;
  });
}

export function outlineOnCpu(plan: Plan, withCode: boolean, threads: number): Outline {
  const program = compilePlan(variantOfFirstRun(plan), idle as Compiler, threads);
  const features = withCode && detectFeatures();
  let bands = 0;
  const kernels = [...new Set(program.jobs)].flatMap((job) => {
    const band = job.length > 1 ? bands++ : undefined;
    return job.map((step): OutlinedKernel => {
      const code =
        features && step.kind === "loop" ? indented(emitKernel(step.kernel, features)) : undefined;
      return { steps: [step], band, code };
    });
  });
  const temporaries = program.buffers.flatMap((x, buffer) => {
    if (x.kind !== "temporary") return [];
    return { buffer, bytes: x.bytes, offset: program.inRooms.has(buffer) ? undefined : x.offset };
  });
  const scratchBytes = Math.max(program.scratchBytes, threads * program.roomBytes);
  return { kernels, temporaries, workspaceBytes: aligned(program.arenaBytes) + scratchBytes };
}
