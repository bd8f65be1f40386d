/** Reads and writes the operands of a loop step, at any turn of its loops. */
import { byteWidth, type DenseDType, isBigInt } from "../../abstract/dtype.js";
import { sequence, sizeOf } from "../../abstract/shape.js";
import type { LoopStep } from "../../kernel-ir/plan.js";
import { costOf, nodesOf, rewrite, type Scalar } from "../../kernel-ir/scalar.js";
import { defineFunction } from "./expressions.js";
import type { Shader } from "./shader.js";
import { type Elements, RUN } from "./storage.js";

/** With fewer turns, or a costlier body, memory is not the limit, and runs only add code. */
const MIN_TURNS_FOR_RUNS = 2 ** 14;
const MAX_COST_FOR_RUNS = 200;

/** An invocation takes `count` consecutive turns of one loop at once: one, or a run. */
export interface Lanes {
  readonly loop: number;
  readonly count: number;
}

export function gainsFromRuns({ sizes, kernel }: LoopStep): boolean {
  return sizeOf(sizes) >= MIN_TURNS_FOR_RUNS && costOf(kernel.body) <= MAX_COST_FOR_RUNS;
}

/** A bound on the loop turns that `count` values take: a long division has up to one for each bit. */
export function turnsIn(root: Scalar, count = 1): number {
  const isLong = ({ op, dtype }: Scalar): boolean =>
    isBigInt(dtype) ? op === "div" || op === "rem" : op === "rem" && dtype === "float32";
  return 1 + 64 * count * nodesOf(root).filter(isLong).length;
}

/** Whether an access walks along `loop` in whole runs. */
export function movesInRuns({ operands, sizes }: LoopStep, access: number, loop: number): boolean {
  const { offset, strides } = operands[access];
  const isAligned = (stride: number, i: number): boolean =>
    i === loop ? stride === 1 : sizes[i] === 1 || stride % RUN === 0;
  return offset % RUN === 0 && strides.every(isAligned);
}

export function lanesAlong(step: LoopStep, loop: number): Lanes {
  const hasRuns =
    step.sizes[loop] % RUN === 0 &&
    gainsFromRuns(step) &&
    step.operands.some((_, access) => movesInRuns(step, access, loop));
  return { loop, count: hasRuns ? RUN : 1 };
}

/** A turn is given as the index along each loop, with that of the first lane. */
export class Nest {
  constructor(
    private readonly shader: Shader,
    private readonly step: LoopStep,
    private readonly lanes: Lanes,
  ) {}

  /** The number of invocations that cover the first `rank` loops. */
  countOf(rank: number): number {
    return sizeOf(this.#sizesInLanes(rank));
  }

  /** The indices of one of those invocations. */
  locate(invocation: string, rank: number): string[] {
    const { loop, count } = this.lanes;
    return this.shader
      .unravel(invocation, this.#sizesInLanes(rank))
      .map((index, i) =>
        i === loop && count > 1 ? this.shader.let(`${index} * ${count}u`) : index,
      );
  }

  /** The value of `root` in each lane. `given` has the values of accesses that need no load. */
  evaluate(
    root: Scalar,
    turn: readonly string[],
    given?: (access: number) => readonly string[] | undefined,
  ): string[] {
    const { shader, step } = this;
    const isRead = ({ op }: Scalar): boolean => op === "load" || op === "position";
    const leaves = nodesOf(root).filter(isRead);
    const compute = defineFunction(
      shader,
      leaves.map(({ dtype }) => dtype),
      (...args) => rewrite(root, (node) => (isRead(node) ? args[leaves.indexOf(node)] : node)),
      ({ op, value, dtype }, at) =>
        op === "uniform"
          ? shader.uniform(step.uniforms[Number(value)], dtype)
          : this.elementsOf(Number(value)).load(`bitcast<u32>(${at})`),
    );
    const values = leaves.map(
      ({ value }) => given?.(Number(value)) ?? this.#read(Number(value), turn),
    );
    return sequence(0, this.lanes.count).map((lane) =>
      shader.let(compute(...values.map((lanes) => lanes[lane]))),
    );
  }

  /** Stores through access 0. */
  store(turn: readonly string[], values: readonly string[]): void {
    const elements = this.elementsOf(0);
    const indices = this.#indicesOf(0, turn);
    if (movesInRuns(this.step, 0, this.lanes.loop)) elements.storeLanes(indices[0], values);
    else values.forEach((value, lane) => elements.store(indices[lane], value));
  }

  /** The elements of an access's buffer, from its offset on. */
  elementsOf(access: number): Elements {
    const { buffer, offset } = this.step.operands[access];
    const dtype = this.step.kernel.accesses[access].dtype as DenseDType;
    return this.shader.elements({ buffer: buffer!, byteOffset: offset * byteWidth(dtype) }, dtype);
  }

  #sizesInLanes(rank: number): number[] {
    const { loop, count } = this.lanes;
    return this.step.sizes.slice(0, rank).map((size, i) => (i === loop ? size / count : size));
  }

  #read(access: number, turn: readonly string[]): string[] {
    const { shader, step, lanes } = this;
    const { buffer, offset } = step.operands[access];
    const indices = this.#indicesOf(access, turn);
    if (buffer === null) {
      const start = shader.parameter(offset);
      return indices.map((index) => `bitcast<i32>(${start} + ${index})`);
    }
    const elements = this.elementsOf(access);
    if (movesInRuns(step, access, lanes.loop)) return elements.loadLanes(indices[0], lanes.count);
    const loaded = [...new Set(indices)].map((index) => shader.let(elements.load(index)));
    return indices.map((_, lane) => loaded[lane] ?? loaded[0]);
  }

  /** For each lane, how far from its offset an access is. */
  #indicesOf(access: number, turn: readonly string[]): string[] {
    const { shader, lanes } = this;
    const { strides } = this.step.operands[access];
    const steps = turn.map((_, loop) => shader.parameter(strides[loop]));
    const first = shader.let(turn.map((index, loop) => `${index} * ${steps[loop]}`).join(" + "));
    return sequence(0, lanes.count).map((lane) =>
      lane === 0 || strides[lanes.loop] === 0
        ? first
        : `${first} + ${lane}u * ${steps[lanes.loop]}`,
    );
  }
}
