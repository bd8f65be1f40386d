/** Where each access of a kernel points as its loops turn. */
import { byteWidth, type DenseDType } from "../../abstract/dtype.js";
import { sequence } from "../../abstract/shape.js";
import type { Kernel, StrideClass } from "../../kernel-ir/kernel.js";
import { nodesOf, type Scalar } from "../../kernel-ir/scalar.js";
import { unitOf } from "./arguments.js";
import type { Scope } from "./expressions.js";
import { type FunctionWriter, i32 } from "./function-writer.js";
import { extractLane, fromLanes, LANES, type Vectors } from "./lanes.js";
import { loadLanes, loadRun, loadSplat, storeLane, storeRun } from "./memory-access.js";

/** Four turns of the vectorised loop. */
export interface Group {
  /** How many groups it lies after the cursor. */
  readonly index: number;
  /**
   * Set at the end of a row: how many of the lanes are real. The others repeat the last real one,
   * so that nothing outside the arrays is touched and the results equal those of a full group.
   */
  readonly count?: string;
  /** Set if `count` is mostly four or more: the test for that, which picks the quicker accesses. */
  readonly isFull?: string;
}

export class Cursor {
  constructor(
    private readonly writer: FunctionWriter,
    private readonly kernel: Kernel,
    /** A local for each access. */
    readonly pointers: readonly string[],
    /** The stride of each access along the vectorised loop. */
    private readonly laneStrides: readonly string[],
  ) {}

  /** A copy that moves by itself. */
  fork(): Cursor {
    const pointers = this.pointers.map((pointer) => this.writer.local("i32", pointer));
    return new Cursor(this.writer, this.kernel, pointers, this.laneStrides);
  }

  /** Moves along the vectorised loop. */
  advance(groups: number): void {
    this.kernel.accesses.forEach(({ stride }, access) => {
      if (stride === "same") return;
      this.writer.increase(this.pointers[access], this.#distance(access, i32(groups * LANES)));
    });
  }

  /** The value of a `load`, a `position` or a `lookup`. */
  read(leaf: Scalar, group: Group, scope: Scope): Vectors {
    const access = Number(leaf.value);
    const { dtype } = leaf;
    const stride = this.strideOf(leaf);
    const isRun = stride === "next" && group.count === undefined;
    if (leaf.op === "lookup") {
      const [at] = leaf.args;
      const positions = scope.compute(at);
      const addressOf = (lane: number): string => this.elementAt(access, positions, lane);
      if (stride === "same") return loadSplat(dtype, addressOf(0));
      return isRun ? loadRun(dtype, addressOf(0)) : loadLanes(dtype, addressOf);
    }
    const pointer = this.pointers[access];
    const addressOf = (lane: number): string => this.#laneAddress(access, group, lane);
    if (leaf.op === "position") {
      if (stride === "same") return [`(i32x4.splat ${pointer})`];
      if (!isRun) return fromLanes(dtype, addressOf);
      const steps = sequence(0, LANES).map((lane) => group.index * LANES + lane);
      return [`(i32x4.add (i32x4.splat ${pointer}) (v128.const i32x4 ${steps.join(" ")}))`];
    }
    if (stride === "same") return loadSplat(dtype, pointer);
    const [run, lanes] = [
      loadRun(dtype, pointer, runOffset(group, dtype)),
      loadLanes(dtype, addressOf),
    ];
    if (stride === "apart" || group.isFull === undefined) return isRun ? run : lanes;
    return run.map((x, i) => `(if (result v128) ${group.isFull} (then ${x}) (else ${lanes[i]}))`);
  }

  /** Stores through access 0. */
  write(vectors: Vectors, group: Group): void {
    const { dtype } = this.kernel.body;
    const { index, count, isFull } = group;
    if (isFull) {
      this.writer.when(isFull, () => this.write(vectors, { index }));
      this.writer.when(`(i32.eqz ${isFull})`, () => this.write(vectors, { index, count }));
      return;
    }
    if (this.kernel.accesses[0].stride === "next" && group.count === undefined) {
      this.writer.line(storeRun(dtype, this.pointers[0], vectors, runOffset(group, dtype)));
      return;
    }
    for (const lane of sequence(0, LANES)) {
      this.writer.line(storeLane(dtype, this.#laneAddress(0, group, lane), vectors, lane));
    }
  }

  /** The address of the element whose position is in one lane of `positions`. */
  elementAt(access: number, positions: Vectors, lane: number): string {
    const width = i32(unitOf(this.kernel.accesses[access]));
    return `(i32.add ${this.pointers[access]} (i32.mul ${extractLane(positions, "int32", lane)} ${width}))`;
  }

  /** How the element that a leaf reads moves from lane to lane. */
  strideOf(leaf: Scalar): StrideClass {
    if (leaf.op === "lookup") return this.stepOf(leaf.args[0]);
    return leaf.op === "uniform" ? "same" : this.kernel.accesses[Number(leaf.value)].stride;
  }

  /** How the value of an int32 expression moves from lane to lane. */
  stepOf(node: Scalar): StrideClass {
    if (node.op === "position") return this.strideOf(node);
    const varies = (part: Scalar): boolean =>
      (part.op === "load" || part.op === "position") && this.strideOf(part) !== "same";
    if (!nodesOf(node).some(varies)) return "same";
    const steps = node.op === "add" ? node.args.map((arg) => this.stepOf(arg)) : [];
    return steps.includes("same") && steps.includes("next") ? "next" : "apart";
  }

  #laneAddress(access: number, { index, count }: Group, lane: number): string {
    const last = `(i32.sub ${count} ${i32(1)})`;
    const turn =
      count === undefined || lane === 0
        ? i32(index * LANES + lane)
        : `(select ${i32(lane)} ${last} (i32.gt_u ${count} ${i32(lane)}))`;
    return `(i32.add ${this.pointers[access]} ${this.#distance(access, turn)})`;
  }

  #distance(access: number, turns: string): string {
    const description = this.kernel.accesses[access];
    const stride =
      description.stride === "next" ? i32(unitOf(description)) : this.laneStrides[access];
    return `(i32.mul ${turns} ${stride})`;
  }
}

function runOffset({ index }: Group, dtype: DenseDType): number {
  return index * LANES * byteWidth(dtype);
}
