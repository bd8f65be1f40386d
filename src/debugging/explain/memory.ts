/** The buffers of a plan, as a device lays them out. */
import { byteWidth, isDense } from "../../abstract/dtype.js";
import { sizeOf } from "../../abstract/shape.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import type { Outline } from "../../kernel-ir/outline.js";
import { buffersOf, type Plan } from "../../kernel-ir/plan.js";
import type { BufferReport } from "../../tracing/report.js";

/** Of a variable, those of its value. Lists, and tensors of unknown sizes, count as nothing. */
export function bytesOf({ dtype, shape, contents }: TensorType): number {
  if (dtype === "resource" && contents) return bytesOf(contents[0]);
  return isDense(dtype) ? (sizeOf(shape) ?? 0) * byteWidth(dtype) : 0;
}

/** `firstKernel` is the number that the report gives the outline's first. */
export function describeBuffers(
  plan: Plan,
  { kernels, temporaries }: Outline,
  inputs: readonly TensorType[],
  firstKernel: number,
): BufferReport[] {
  const users = new Map<number, number[]>();
  kernels.forEach(({ steps }, i) => {
    for (const buffer of new Set(steps.flatMap(buffersOf))) {
      (users.get(buffer) ?? users.set(buffer, []).get(buffer)!).push(firstKernel + i);
    }
  });
  const reports: BufferReport[] = [];
  const places = new Map<number, number>();
  const add = (
    buffer: number,
    own: Pick<BufferReport, "kind" | "bytes"> & Partial<BufferReport>,
  ): number => {
    const { kind, bytes, offset, reuses } = own;
    places.set(buffer, reports.length);
    return reports.push({ kind, bytes, kernels: users.get(buffer) ?? [], offset, reuses }) - 1;
  };

  plan.buffers.forEach((x, buffer) => {
    if (x.kind === "input") add(buffer, { kind: x.kind, bytes: bytesOf(inputs[x.index]) });
    if (x.kind === "constant") add(buffer, { kind: x.kind, bytes: x.storage.byteLength });
  });

  // A temporary that a map has merged with another is used by nothing.
  const firstUse = (buffer: number): number => users.get(buffer)![0];
  const used = temporaries
    .filter(({ buffer }) => users.has(buffer))
    .sort((a, b) => firstUse(a.buffer) - firstUse(b.buffer));
  let tenants: { start: number; end: number; place: number }[] = [];
  for (const { buffer, bytes, offset } of used) {
    const [start, end] = offset === undefined ? [0, 0] : [offset, offset + bytes];
    const earlier = tenants.findLast((x) => x.start < end && start < x.end);
    const place = add(buffer, { kind: "temporary", bytes, offset, reuses: earlier?.place });
    if (start === end) continue;
    tenants = [...tenants.filter((x) => x.start < start || x.end > end), { start, end, place }];
  }

  plan.buffers.forEach((x, buffer) => {
    if (x.kind !== "result") return;
    const reuses = x.replaces === undefined ? undefined : places.get(x.replaces);
    add(buffer, { kind: x.kind, bytes: x.bytes, reuses });
  });
  return reports;
}

/** What the buffers take beside the workspace. */
export function bytesOutsideWorkspace(buffers: readonly BufferReport[]): number {
  return buffers
    .filter(({ kind, reuses }) => kind !== "temporary" && reuses === undefined)
    .reduce((sum, { bytes }) => sum + bytes, 0);
}
