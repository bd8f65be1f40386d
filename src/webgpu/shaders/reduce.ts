/**
 * Reductions. A team of invocations shares each result: its members take turns along the reduced
 * loop, and then merge what they have. The order depends on the sizes alone.
 */
import { type DenseDType, isBigInt } from "../../abstract/dtype.js";
import { sequence } from "../../abstract/shape.js";
import { identityOf } from "../../kernel-ir/compute.js";
import type { ReduceKernel } from "../../kernel-ir/kernel.js";
import type { LoopStep } from "../../kernel-ir/plan.js";
import type { Adapter, Dispatch } from "./dispatch.js";
import { type Callable, defineCombiner } from "./expressions.js";
import { lanesAlong, Nest, turnsIn } from "./nest.js";
import { Shader } from "./shader.js";
import { constant, fromBits, toBits } from "./values.js";

/** About as many invocations as a large GPU runs at once. */
const ENOUGH_INVOCATIONS = 2 ** 18;
/** So many neighbours that read consecutive elements use memory well. */
const NEIGHBOURS = { inRow: 32, acrossColumns: 8 };
/** A member that would take fewer turns saves less than its merging costs. */
const MIN_TURNS = 4;
/** Sums lose accuracy with their length. */
const MAX_TURNS = 128;

export function reduceDispatch(step: LoopStep, kernel: ReduceKernel, adapter: Adapter): Dispatch {
  const { rank, body, combiner, acrossLanes: isRow } = kernel;
  const shader = new Shader(adapter);
  const lanes = lanesAlong(step, isRow ? rank : rank - 1);
  const nest = new Nest(shader, step, lanes);
  const [results, stride] = [nest.countOf(rank), isRow ? lanes.count : 1];
  const turns = step.sizes[rank] / stride;
  const size = teamSize(results, turns, isRow, shader.workgroupSize);
  const teams = shader.workgroupSize / size;
  shader.launchGroups(Math.ceil(results / teams));
  shader.expectTurns((turns / size) * lanes.count * turnsIn(body));

  // Neighbours read neighbouring elements: they are one team along a row, and several across columns.
  const minor = shader.parameter(Math.log2(isRow ? size : teams));
  const [high, low] = [`local >> ${minor}`, `local & ((1u << ${minor}) - 1u)`];
  const [team, member] = (isRow ? [high, low] : [low, high]).map((x) => shader.let(x));
  const result = shader.let(`group * ${shader.parameter(teams)} + ${team}`);
  const isReal = shader.let(`${result} < ${shader.parameter(results)}`);
  const outer = nest.locate(result, rank);

  const combine = defineCombiner(shader, combiner, body.dtype);
  const identity = constant(identityOf(combiner, body.dtype), body.dtype);
  const totals = sequence(0, isRow ? 1 : lanes.count).map(() => shader.var(identity));
  const end = shader.let(`select(0u, ${shader.parameter(step.sizes[rank])}, ${isReal})`);
  const addTurn = (index: string): void => {
    const values = nest.evaluate(body, [...outer, index]);
    const terms = isRow ? [values.reduce((a, b) => combine(a, b))] : values;
    totals.forEach((total, i) => shader.line(`${total} = ${combine(total, terms[i])};`));
  };
  shader.count(`${member} * ${stride}u`, end, addTurn, shader.parameter(size * stride));
  if (size > 1) {
    mergeTeam(shader, totals, body.dtype, combine, { size, spacing: isRow ? null : teams });
  }
  shader.block(`if (${isReal} & (${member} == 0u))`, () => nest.store(outer, totals));
  return shader.finish();
}

/** A power of two. */
function teamSize(results: number, turns: number, isRow: boolean, workgroupSize: number): number {
  const [wanted, room] = isRow
    ? [NEIGHBOURS.inRow, workgroupSize]
    : [1, workgroupSize / Math.min(results, NEIGHBOURS.acrossColumns)];
  const useful = Math.max(wanted, ENOUGH_INVOCATIONS / results, turns / MAX_TURNS);
  return 2 ** Math.floor(Math.log2(Math.max(1, Math.min(useful, room, turns / MIN_TURNS))));
}

interface Team {
  readonly size: number;
  /** How far apart its members are in the workgroup, or null if they are neighbours. */
  readonly spacing: number | null;
}

/** Members exchange totals with ever more distant ones, until each has the team's. */
function mergeTeam(
  shader: Shader,
  totals: readonly string[],
  dtype: DenseDType,
  combine: Callable,
  team: Team,
): void {
  const [size, distance] = [shader.parameter(team.size), shader.var("1u")];
  const doubleUpTo = (limit: string, write: () => void): void =>
    shader.block(`for (; ${distance} < ${limit}; ${distance} *= 2u)`, write);
  const merge = (total: string, bits: string): void =>
    shader.line(`${total} = ${combine(total, fromBits(dtype, bits))};`);

  if (team.spacing === null && shader.enableSubgroups()) {
    const [total] = totals;
    doubleUpTo(`min(${size}, subgroupSize)`, () =>
      merge(total, `subgroupShuffleXor(${toBits(dtype, total)}, ${distance})`),
    );
  }
  const { workgroupSize } = shader;
  const type = isBigInt(dtype) ? "vec2u" : "u32";
  shader.declare(`var<workgroup> posted: array<${type}, ${totals.length * workgroupSize}>;`);
  const slot = (i: number, owner: string): string => `posted[${i * workgroupSize}u + ${owner}]`;
  doubleUpTo(size, () => {
    const partner = shader.let(`local ^ (${distance} * ${shader.parameter(team.spacing ?? 1)})`);
    totals.forEach((total, i) => shader.line(`${slot(i, "local")} = ${toBits(dtype, total)};`));
    shader.line("workgroupBarrier();");
    totals.forEach((total, i) => merge(total, slot(i, partner)));
    shader.line("workgroupBarrier();");
  });
}
