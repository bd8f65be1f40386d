/** The dispatches of a whole plan, in which a product takes in the map that follows it. */
import { buffersOf, type RoutineStep, type Step } from "../../kernel-ir/plan.js";
import { convolutionProducts } from "./convolution.js";
import type { Dispatch, Target } from "./dispatch.js";
import { asEpilogue } from "./epilogue.js";
import { dispatchesOf } from "./index.js";
import { matmulProduct } from "./matmul.js";
import { type Product, productDispatches } from "./product.js";

export function dispatchesOfSteps(
  steps: readonly Step[],
  target: Target,
  isTemporary: (buffer: number) => boolean,
): Dispatch[] {
  const lastUse = new Map(steps.flatMap((step, time) => buffersOf(step).map((x) => [x, time])));
  const dispatches: Dispatch[] = [];
  for (let time = 0; time < steps.length; time++) {
    const step = steps[time];
    if (step.kind === "check") continue;
    const products = step.kind === "routine" ? productsOf(step) : undefined;
    if (step.kind === "loop" || products === undefined) {
      dispatches.push(...dispatchesOf(step, target));
      continue;
    }
    const [{ buffer }] = step.outputs;
    const count = products.reduce((sum, { batches, m, n }) => sum + batches * m * n, 0);
    const isReadLater = !isTemporary(buffer) || lastUse.get(buffer)! > time + 1;
    const epilogue = asEpilogue(step, count, steps[time + 1], isReadLater, target);
    if (epilogue) time++;
    dispatches.push(...products.flatMap((x) => productDispatches({ ...x, epilogue }, target)));
  }
  return dispatches;
}

function productsOf({
  routine,
  inputs,
  outputs,
}: RoutineStep): Omit<Product, "epilogue">[] | undefined {
  if (routine.name === "matmul") return [matmulProduct(routine, inputs, outputs)];
  return routine.name === "convolution" ? convolutionProducts(routine, inputs, outputs) : undefined;
}
