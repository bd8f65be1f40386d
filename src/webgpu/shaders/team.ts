/**
 * A team of invocations shares each result of a reduction: its members take turns along the reduced
 * loop, and then merge what they have. The order depends on the sizes and the adapter alone.
 */
import { type DenseDType, isBigInt } from "../../abstract/dtype.js";
import type { Adapter } from "./dispatch.js";
import type { Callable } from "./expressions.js";
import { Shader } from "./shader.js";
import { fromBits, toBits } from "./values.js";

/** About as many invocations as a large GPU runs at once, and as keep a CPU's threads busy. */
const ENOUGH_INVOCATIONS = { hardware: 2 ** 18, software: 2 ** 8 };
const WORKGROUP_SIZE = { hardware: 256, software: 64 };
/** So many neighbours that read consecutive columns use memory well. */
const NEIGHBOURS = 8;
/** A member that would take fewer turns saves less than its merging costs. */
const MIN_TURNS = 4;
/** Sums lose accuracy with their length. */
const MAX_TURNS = 128;
/** How many totals a member takes from workgroup memory between two barriers. */
const FAN_IN = 16;

export interface Teamwork {
  readonly results: number;
  /** The length of the reduced loop, and how much of it a member takes in a turn. */
  readonly length: number;
  readonly stride: number;
  /** A bound on the loop turns within one of those. */
  readonly weight: number;
  /** Whether neighbours in memory lie along that loop, or else belong to neighbouring results. */
  readonly isRow: boolean;
}

export class Team {
  readonly shader: Shader;
  /** The number of this team's result. A team too many must still meet the barriers, and idles. */
  readonly result: string;
  readonly #size: number;
  /** The logarithm of how far apart its members are in the workgroup. */
  readonly #spacing: number;
  readonly #member: string;
  readonly #isReal: string;

  constructor(
    private readonly work: Teamwork,
    adapter: Adapter,
  ) {
    const kind = adapter.isSoftware ? "software" : "hardware";
    const shader = (this.shader = new Shader(adapter, WORKGROUP_SIZE[kind]));
    const { results, length, stride, weight, isRow } = work;
    const turns = length / stride;
    const room = shader.workgroupSize / (isRow ? 1 : Math.min(results, NEIGHBOURS));
    // The fewer rows a GPU has in hand, the surer it is to find one in its cache on a second pass.
    const wanted = isRow && !adapter.isSoftware ? room : ENOUGH_INVOCATIONS[kind] / results;
    const useful = Math.max(wanted, (turns * weight) / MAX_TURNS);
    this.#size = 2 ** Math.floor(Math.log2(Math.max(1, Math.min(useful, room, turns / MIN_TURNS))));
    const teams = shader.workgroupSize / this.#size;
    this.#spacing = isRow ? 0 : Math.log2(teams);
    shader.launchGroups(Math.ceil(results / teams));
    shader.expectTurns((turns / this.#size) * weight);

    // Neighbours read neighbouring elements: they are one team along a row, and several across columns.
    const minor = shader.parameter(Math.log2(isRow ? this.#size : teams));
    const [high, low] = [`local >> ${minor}`, `local & ((1u << ${minor}) - 1u)`];
    const [team, member] = (isRow ? [high, low] : [low, high]).map((x) => shader.let(x));
    this.#member = member;
    const own = shader.let(`group * ${shader.parameter(teams)} + ${team}`);
    const count = shader.parameter(results);
    this.#isReal = shader.let(`${own} < ${count}`);
    this.result = shader.let(`min(${own}, ${count} - 1u)`);
  }

  /** Loops over this member's turns, which are the same each time. */
  eachTurn(write: (index: string) => void): void {
    const { shader } = this;
    const { length, stride } = this.work;
    const end = shader.let(`select(0u, ${shader.parameter(length)}, ${this.#isReal})`);
    shader.count(`${this.#member} * ${stride}u`, end, write, shader.parameter(this.#size * stride));
  }

  /** Has one member do something. */
  once(write: () => void): void {
    this.shader.block(`if (${this.#isReal} & (${this.#member} == 0u))`, write);
  }

  /** Leaves the team's totals, to the same bit, in each member's variables. */
  merge(totals: readonly string[], dtype: DenseDType, combine: Callable): void {
    if (this.#size === 1) return;
    const { shader } = this;
    const { workgroupSize } = shader;
    const [size, spacing] = [this.#size, this.#spacing].map((x) => shader.parameter(x));
    /** So many members in a row already agree. */
    const agreed = shader.var("1u");
    if (this.work.isRow && shader.enableSubgroups()) {
      const [total] = totals;
      shader.block(`for (; ${agreed} < min(${size}, subgroupSize); ${agreed} *= 2u)`, () => {
        const bits = `subgroupShuffleXor(${toBits(dtype, total)}, ${agreed})`;
        const [other, isUpper] = [shader.let(fromBits(dtype, bits)), `(local & ${agreed}) != 0u`];
        const pair = [
          `select(${total}, ${other}, ${isUpper})`,
          `select(${other}, ${total}, ${isUpper})`,
        ];
        shader.line(`${total} = ${combine(...pair)};`);
      });
    }
    const type = isBigInt(dtype) ? "vec2u" : "u32";
    const posted = shader.define(
      "var<workgroup>",
      `: array<${type}, ${totals.length * workgroupSize}>;`,
    );
    const slot = (i: number, owner: string): string =>
      `${posted}[${i * workgroupSize}u + ${owner}]`;
    shader.block(`for (; ${agreed} < ${size}; ${agreed} *= ${FAN_IN}u)`, () => {
      const span = shader.let(`min(${agreed} * ${FAN_IN}u, ${size})`);
      const first = shader.let(`(local & ~((${span} - 1u) << ${spacing}))`);
      totals.forEach((total, i) => shader.line(`${slot(i, "local")} = ${toBits(dtype, total)};`));
      shader.line("workgroupBarrier();");
      totals.forEach((total, i) => shader.line(`${total} = ${fromBits(dtype, slot(i, first))};`));
      const take = (member: string): void =>
        totals.forEach((total, i) => {
          const other = fromBits(dtype, slot(i, `${first} + (${member} << ${spacing})`));
          shader.line(`${total} = ${combine(total, other)};`);
        });
      shader.count(agreed, span, take, agreed);
      shader.line("workgroupBarrier();");
    });
  }
}
