import { CPU } from "../abstract/device-scope.js";
import type { EagerTensor } from "../abstract/eager-tensor.js";
import { TraceFnError } from "../abstract/errors.js";
import { sequence } from "../abstract/shape.js";
import { typeKey } from "../abstract/tensor-type.js";
import { type Device, FailedCheck } from "../kernel-ir/plan.js";
import type { Evaluate } from "../lowering/fold-constants.js";
import { lowerLoopTurn } from "../lowering/loop-turn.js";
import { callNode } from "../tracing/call.js";
import type { Graph } from "../tracing/graph.js";
import { notePlacement } from "./placement.js";
import { commit, SegmentRunner } from "./segment-runner.js";
import { storageOn } from "./transfer.js";

const CONDITION = typeKey({ dtype: "bool", shape: [] });

/** Runs a loop as one plan that the CPU repeats, with no tensor made between its turns. */
export class FusedLoop {
  readonly #turn: { runner: SegmentRunner; places: readonly number[] } | undefined;

  constructor(
    readonly cond: Graph,
    body: Graph,
    private readonly device: Device,
    private readonly evaluate: Evaluate,
  ) {
    // The first test may be run again by the general loop, so it must leave no trace.
    const turn = cond.effect === "writes" ? undefined : lowerLoopTurn(cond, body, evaluate);
    this.#turn = turn && {
      runner: new SegmentRunner(turn.segment, device, evaluate),
      places: turn.places,
    };
  }

  /**
   * Undefined, with nothing changed, where the op's own loop must run instead: when a shape changes,
   * or when a turn fails, since only that loop stops after the right effects and names the op.
   */
  tryToRun(initial: readonly EagerTensor[]): EagerTensor[] | undefined {
    try {
      return this.#run(initial);
    } catch (error) {
      const isUsers = error instanceof TraceFnError && error.code !== "INTERNAL";
      if (isUsers || error instanceof FailedCheck) return undefined;
      throw error;
    }
  }

  #run(initial: readonly EagerTensor[]): EagerTensor[] | undefined {
    if (this.#turn === undefined) return undefined;
    const { runner, places } = this.#turn;
    const inputs = places.map((place) => initial[place]);
    const prepared = runner.prepare(inputs);
    const carried = runner.segment.outputs.length - 1;
    const wanted = [...inputs.slice(0, carried).map(({ type }) => typeKey(type)), CONDITION];
    const keepsShapes = wanted.every((key, i) => key === typeKey(prepared.resultTypes[i]));
    if (!keepsShapes || !this.#startsAt(initial)) return undefined;

    const feeds = [...sequence(0, carried), -1, ...prepared.assigned];
    const storages = inputs.map((input) => storageOn(this.device, input));
    const results = commit(prepared, inputs, prepared.executable.repeat!(storages, feeds, carried));
    notePlacement(CPU, runner.segment.nodes);
    results.pop()!.dispose();
    return initial.map((value, place) => results[places.indexOf(place)] ?? value.alias());
  }

  #startsAt(initial: readonly EagerTensor[]): boolean {
    const [condition] = this.evaluate(callNode(this.cond, []), initial);
    const holds = condition.item<boolean>();
    condition.dispose();
    return holds;
  }
}
