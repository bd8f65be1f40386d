/** One segment as its device would run it. */
import { TraceFnError } from "../../abstract/errors.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import type { Outline, OutlinedKernel } from "../../kernel-ir/outline.js";
import { type Device, nameOfStep, type Plan } from "../../kernel-ir/plan.js";
import { dryRun } from "../../lowering/dry-run.js";
import type { Segment } from "../../lowering/partition.js";
import { typeOfConstant } from "../../ops/core/inference.js";
import type { SegmentRunner } from "../../runtime/segment-runner.js";
import { reinfer } from "../../tracing/call.js";
import type { Edge, Node } from "../../tracing/graph.js";
import type { KernelReport, SourceOp } from "../../tracing/report.js";

export type Types = readonly TensorType[];

export type Lowered = { readonly inputs: Types } & (
  | { plan: Plan; outline: Outline; problem?: undefined }
  | { plan?: undefined; outline?: undefined; problem: string }
);

/** For the types that are given, or where those leave it open, for those of its latest run. */
export function lower(
  runner: SegmentRunner,
  given: Types,
  device: Device,
  withCode: boolean,
): Lowered {
  const { segment, evaluate, latestTypes } = runner;
  for (const inputs of latestTypes ? [given, latestTypes] : [given]) {
    try {
      const run = dryRun(segment, inputs, evaluate);
      if (run === undefined) continue;
      const { plan } = run;
      const { kernels, ...memory } = device.outline(plan, withCode);
      const computing = kernels.filter(({ steps }) => steps[0].kind !== "check");
      return { inputs, plan, outline: { ...memory, kernels: computing } };
    } catch (error) {
      if (!(error instanceof TraceFnError) || error.code === "INTERNAL") throw error;
      return { inputs, problem: `it runs op by op, since its plan fails: ${error.reason}` };
    }
  }
  return { inputs: given, problem: "its sizes depend on the call, and it has not run yet" };
}

/** Also where no plan is known, and with the elements of sizes, which later plans may need. */
export function outputTypes({ inputs, constants, nodes, outputs }: Segment, given: Types): Types {
  const types = new Map(inputs.map((edge, i) => [edge, given[i]]));
  const typeOf = (edge: Edge): TensorType =>
    types.get(edge) ?? typeOfConstant(constants.get(edge)!);
  for (const node of nodes) {
    reinfer(node, node.inputs.map(typeOf)).forEach((type, i) => types.set(node.outputs[i], type));
  }
  return outputs.map(typeOf);
}

export function sourceOf({ op, position }: Node): SourceOp {
  return { op: op.name, location: position };
}

export function describeKernel(
  { steps, band, code }: OutlinedKernel,
  nodes: readonly Node[],
  plan: number,
): KernelReport {
  const places = [...new Set(steps.flatMap((step) => step.nodes ?? []))].sort((a, b) => a - b);
  return {
    kind: nameOfStep(steps[0]),
    ops: places.map((place) => sourceOf(nodes[place])),
    plan,
    band,
    code,
  };
}
