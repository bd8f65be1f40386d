/** Reductions across columns, and along rows together with the other steps of their group. */
import { sequence, sizeOf } from "../../abstract/shape.js";
import { identityOf } from "../../kernel-ir/compute.js";
import type { ReduceKernel } from "../../kernel-ir/kernel.js";
import type { LoopStep } from "../../kernel-ir/plan.js";
import type { Adapter, Dispatch } from "./dispatch.js";
import { defineCombiner } from "./expressions.js";
import { lanesAlong, Nest, turnsIn } from "./nest.js";
import type { RowGroup } from "./row-groups.js";
import { Team } from "./team.js";
import { constant } from "./values.js";

export function reduceDispatch(step: LoopStep, kernel: ReduceKernel, adapter: Adapter): Dispatch {
  if (kernel.acrossLanes) return rowsDispatch({ steps: [step], isKept: () => true }, adapter);
  const { rank, body } = kernel;
  const lanes = lanesAlong(step, rank - 1);
  const results = sizeOf(step.sizes.slice(0, rank)) / lanes.count;
  const work = { results, length: step.sizes[rank], stride: 1, weight: turnsIn(body, lanes.count) };
  const team = new Team({ ...work, isRow: false }, adapter);
  const nest = new Nest(team.shader, step, lanes);
  const outer = nest.locate(team.result, rank);
  const totals = new Totals(team, kernel, lanes.count);
  team.eachTurn((index) => totals.add(nest.evaluate(body, [...outer, index])));
  const merged = totals.merge();
  team.once(() => nest.store(outer, merged));
  return team.shader.finish();
}

/**
 * A team takes a row through all the steps. A value for the whole row stays in each member's
 * registers. An element that is stored is read again only by the member that stored it.
 */
export function rowsDispatch({ steps, isKept }: RowGroup, adapter: Adapter): Dispatch {
  const leader = steps.find(({ kernel }) => kernel.kind === "reduce")!;
  const [length, rows] = [leader.sizes.at(-1)!, sizeOf(leader.sizes.slice(0, -1))];
  const { count } = lanesAlong(leader, leader.sizes.length - 1);
  const work = { results: rows, length, stride: count, weight: turnsIn(leader.kernel.body, count) };
  const team = new Team({ ...work, isRow: true }, adapter);
  const ofRow: Known = new Map();
  for (const pass of passesOf(steps, length)) {
    const { kernel, sizes } = pass.at(-1)!;
    const walks = sizes.at(-1) === length;
    const stages = pass.map((step) => new Stage(team, step, walks ? count : 1));
    const last = stages.at(-1)!;
    const finishRow = ([value]: string[]): void => {
      ofRow.set(last.target, new Array<string>(count).fill(value));
      if (isKept(last.target)) team.once(() => last.store("0u", [value]));
    };
    if (!walks) {
      finishRow(last.evaluate("0u", ofRow));
      continue;
    }
    const totals = kernel.kind === "reduce" ? new Totals(team, kernel, 1) : undefined;
    team.eachTurn((index) => {
      const known = new Map(ofRow);
      for (const stage of stages) {
        const values = stage.evaluate(index, known);
        if (totals && stage === last) return totals.add(values);
        stage.store(index, values);
        known.set(stage.target, values);
      }
    });
    if (totals) finishRow(totals.merge());
  }
  return team.shader.finish();
}

/** For buffers that need no load, the value in each lane. */
type Known = Map<number | null, string[]>;

/** A step, on a team's row. */
class Stage {
  readonly target: number;
  readonly #nest: Nest;
  readonly #row: string[];

  constructor(
    team: Team,
    private readonly step: LoopStep,
    count: number,
  ) {
    const loop = step.sizes.length - 1;
    this.target = step.operands[0].buffer!;
    this.#nest = new Nest(team.shader, step, { loop, count });
    this.#row = this.#nest.locate(team.result, loop);
  }

  evaluate(index: string, known: Known): string[] {
    const { kernel, operands } = this.step;
    return this.#nest.evaluate(kernel.body, [...this.#row, index], (i) =>
      known.get(operands[i].buffer),
    );
  }

  store(index: string, values: readonly string[]): void {
    this.#nest.store([...this.#row, index], values);
  }
}

/** The steps of each walk along the row, which a reduction ends. One for the whole row is alone. */
function passesOf(steps: readonly LoopStep[], length: number): LoopStep[][] {
  const walks = ({ sizes }: LoopStep): boolean => sizes.at(-1) === length;
  const passes: LoopStep[][] = [];
  steps.forEach((step, i) => {
    const joins = i > 0 && walks(step) && walks(steps[i - 1]) && steps[i - 1].kernel.kind === "map";
    if (joins) passes.at(-1)!.push(step);
    else passes.push([step]);
  });
  return passes;
}

/** A member's running totals: one for each lane, or one for all. */
class Totals {
  readonly #names: string[];
  readonly #combine: (a: string, b: string) => string;

  constructor(
    private readonly team: Team,
    private readonly kernel: ReduceKernel,
    count: number,
  ) {
    const { combiner, body } = kernel;
    const identity = constant(identityOf(combiner, body.dtype), body.dtype);
    this.#names = sequence(0, count).map(() => team.shader.var(identity));
    this.#combine = defineCombiner(team.shader, combiner, body.dtype);
  }

  add(values: readonly string[]): void {
    const combine = this.#combine;
    const terms = this.#names.length === 1 ? [values.reduce((a, b) => combine(a, b))] : values;
    this.#names.forEach((name, i) =>
      this.team.shader.line(`${name} = ${combine(name, terms[i])};`),
    );
  }

  merge(): string[] {
    this.team.merge(this.#names, this.kernel.body.dtype, this.#combine);
    return this.#names;
  }
}
