/** Turns one step of a plan into WGSL dispatches. */
import type { LoopStep, RoutineStep } from "../../kernel-ir/plan.js";
import { convolutionProducts } from "./convolution.js";
import { depthwiseDispatches } from "./depthwise.js";
import { type Dispatch, Refusal, type Target } from "./dispatch.js";
import type { Epilogue } from "./epilogue.js";
import { mapDispatches } from "./map.js";
import { matmulProduct } from "./matmul.js";
import { poolDispatch } from "./pool.js";
import { productDispatches } from "./product.js";
import { randomDispatch } from "./random.js";
import { reduceDispatch } from "./reduce.js";
import { scanDispatches } from "./scan.js";
import { SCATTER_BUFFERS, scatterDispatches } from "./scatter.js";
import { sortDispatches } from "./sort.js";
import { splitByBuffers } from "./split.js";

export function loopDispatches(step: LoopStep, target: Target): Dispatch[] {
  const reserved = step.kernel.kind === "scatter" ? SCATTER_BUFFERS : 1;
  const allowed = target.limits.maxStorageBuffersPerShaderStage - reserved;
  return splitByBuffers(step, allowed, target).flatMap((part) => kernelDispatches(part, target));
}

function kernelDispatches(step: LoopStep, target: Target): Dispatch[] {
  const { kernel } = step;
  switch (kernel.kind) {
    case "map":
      return mapDispatches(step, target);
    case "reduce":
      return [reduceDispatch(step, kernel, target)];
    case "scatter":
      return scatterDispatches(step, kernel, target);
  }
}

export function routineDispatches(
  { routine, inputs, outputs }: RoutineStep,
  epilogue: Epilogue | undefined,
  target: Target,
): Dispatch[] {
  switch (routine.name) {
    case "matmul":
      return productDispatches({ ...matmulProduct(routine, inputs, outputs), epilogue }, target);
    case "convolution":
      return convolutionProducts(routine, inputs, outputs).flatMap((product) =>
        productDispatches({ ...product, epilogue }, target),
      );
    case "depthwise":
      return depthwiseDispatches(routine, inputs, outputs, epilogue, target);
    case "pool":
      return [poolDispatch(routine, inputs, outputs, epilogue, target)];
    case "scan":
      return scanDispatches(routine, inputs, outputs, target);
    case "sort":
      return sortDispatches(routine, inputs, outputs, target);
    case "random":
      return [randomDispatch(routine, inputs, outputs, target)];
    default:
      throw new Refusal(`there is no shader for ${routine.name}`);
  }
}
