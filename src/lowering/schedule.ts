/** Turns fused values into steps, in an order in which each finds its operands stored. */
import { byteWidth } from "../abstract/dtype.js";
import { encodeElements } from "../abstract/elements.js";
import { internal } from "../abstract/errors.js";
import { sizeOf } from "../abstract/shape.js";
import { Storage } from "../abstract/storage.js";
import { denseLayout, type Layout } from "../kernel-ir/layout.js";
import type { Place, Plan, Step } from "../kernel-ir/plan.js";
import type {
  ArrayType,
  Reduced,
  RoutineCall,
  RoutineResult,
  Scattered,
  Value,
} from "../kernel-ir/value.js";
import { type Allocation, layOutMemory } from "./buffer-reuse.js";
import { chooseStored, ownerOf, topologicalOrder } from "./fuse.js";
import { type Home, LoopBody, type Memory } from "./loop-body.js";
import { mapSteps, reductionSteps, scatterStep } from "./loop-nests.js";
import type { Origins } from "./origins.js";

/**
 * The plan that runs each of `checks` and then computes `results`. The last results are the new
 * values of the inputs in `assigned`.
 */
export function makePlan(
  results: readonly Value[],
  checks: readonly Value[],
  assigned: readonly number[] = [],
  origins?: Origins,
): Plan {
  // A check comes before all that it guards, because the roots are computed in this order.
  const roots = [...checks, ...results];
  const order = topologicalOrder(roots);
  const stored = chooseStored(order, roots);
  const scheduler = new Scheduler(origins);
  let nextCheck = 0;
  for (const value of order) {
    if (stored.has(value)) scheduler.store(value);
    for (; nextCheck < checks.length && scheduler.holds(ownerOf(checks[nextCheck])); nextCheck++) {
      const check = checks[nextCheck];
      scheduler.push(
        [{ kind: "check", index: nextCheck, place: scheduler.placeOf(check) }],
        [check],
      );
    }
  }
  const resultBuffers = results.map((value) => scheduler.homeOf(ownerOf(value)).buffer);
  return layOutMemory(scheduler.allocations, scheduler.steps, resultBuffers, assigned);
}

class Scheduler implements Memory {
  readonly allocations: Allocation[] = [];
  readonly steps: Step[] = [];
  readonly #buffers = new Map<Value, number>();
  readonly #routineOutputs = new Map<RoutineCall, number[]>();

  constructor(private readonly origins: Origins | undefined) {}

  /** Adds the steps that compute `values`. */
  push(steps: readonly Step[], values: readonly Value[]): void {
    const nodes = this.origins?.nodesOf(values);
    for (const step of steps) this.steps.push(Object.assign(step, { nodes }));
  }

  holds(value: Value): boolean {
    return this.#buffers.has(value);
  }

  homeOf(value: Value): Home {
    const buffer = this.#buffers.get(value);
    if (buffer !== undefined) return { buffer, offset: 0 };
    if (value.kind !== "view") throw internal(`a value of kind ${value.kind} was not stored`);
    const home = this.homeOf(value.source);
    return { buffer: home.buffer, offset: home.offset + value.offset };
  }

  placeOf(value: Value): Place {
    const { buffer, offset } = this.homeOf(value);
    return { buffer, byteOffset: offset * byteWidth(value.dtype) };
  }

  store(value: Value): void {
    this.#buffers.set(value, this.#compute(value));
  }

  #compute(value: Value): number {
    if (value.kind === "input") return this.#add({ kind: "input", index: value.index });
    if (value.kind === "constant") return this.#add({ kind: "constant", storage: value.storage });
    if (value.kind === "routine") return this.#call(value)[value.index];
    if (value.kind === "uniform" && sizeOf(value.shape) <= 1) {
      const elements = encodeElements(sizeOf(value.shape) === 1 ? [value.value] : [], value.dtype);
      return this.#add({ kind: "constant", storage: Storage.of(elements) });
    }
    const buffer = this.#allocate(value);
    if (value.kind === "reduce") this.#reduce(value, buffer);
    else if (value.kind === "scatter") this.#scatter(value, buffer);
    else if (value.kind !== "assemble") this.#write(value, value, buffer);
    else for (const piece of value.pieces) this.#write(value, piece.value, buffer, piece.target);
    return buffer;
  }

  #add(allocation: Allocation): number {
    return this.allocations.push(allocation) - 1;
  }

  #allocate({ dtype, shape }: ArrayType): number {
    return this.#add({ kind: "computed", bytes: sizeOf(shape) * byteWidth(dtype) });
  }

  /** `value` is all or a piece of `whole`. */
  #write(
    whole: Value,
    value: Value,
    buffer: number,
    { offset, strides }: Layout = denseLayout(value.shape),
  ): void {
    if (sizeOf(value.shape) === 0) return;
    const loop = new LoopBody(value.shape, this);
    const body = loop.element(value);
    const target = { dtype: value.dtype, buffer, offset, strides };
    this.push(mapSteps(loop, body, target), [whole, ...loop.fused]);
  }

  #reduce(value: Reduced, target: number): void {
    const { source, combiner, axes, dtype } = value;
    const loop = new LoopBody(source.shape, this);
    const allocate = (count: number): number => this.#allocate({ dtype, shape: [count] });
    const body = loop.element(source);
    const steps = reductionSteps(loop, body, { combiner, axes, target, allocate });
    this.push(steps, [value, ...loop.fused]);
  }

  #scatter(value: Scattered, buffer: number): void {
    const { base, at, updates, combiner, dtype } = value;
    this.#write(value, base, buffer);
    const loop = new LoopBody(at.shape, this);
    const [position, body] = [loop.element(at), loop.element(updates)];
    const target = { dtype, buffer, offset: 0, strides: at.shape.map(() => 0) };
    this.push(
      [scatterStep(loop, body, target, { at: position, combiner })],
      [value, ...loop.fused],
    );
  }

  #call(value: RoutineResult): number[] {
    const { call } = value;
    let buffers = this.#routineOutputs.get(call);
    if (buffers === undefined) {
      buffers = call.outputs.map((type) => this.#allocate(type));
      this.#routineOutputs.set(call, buffers);
      const inputs = call.inputs.map((input) => this.placeOf(input));
      const outputs = buffers.map((buffer) => ({ buffer, byteOffset: 0 }));
      this.push([{ kind: "routine", routine: call.routine, inputs, outputs }], [value]);
    }
    return buffers;
  }
}
