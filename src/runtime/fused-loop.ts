import { CPU } from "../abstract/device-scope.js";
import { isDense } from "../abstract/dtype.js";
import { EagerTensor } from "../abstract/eager-tensor.js";
import { allocateElements } from "../abstract/elements.js";
import { isKnown, sequence, sizeOf } from "../abstract/shape.js";
import type { Storage } from "../abstract/storage.js";
import { typeKey } from "../abstract/tensor-type.js";
import type { Device, Executable, Wiring } from "../kernel-ir/plan.js";
import type { Evaluate } from "../lowering/fold-constants.js";
import { lowerLoopTurn } from "../lowering/loop-turn.js";
import { List } from "../ops/list/list.js";
import { callNode } from "../tracing/call.js";
import type { Graph } from "../tracing/graph.js";
import { notePlacement } from "./placement.js";
import { isAvoidable } from "./program-runner.js";
import { commit, SegmentRunner } from "./segment-runner.js";
import { storageOn } from "./transfer.js";

const CONDITION = typeKey({ dtype: "bool", shape: [] });
/** Beside larger items, the host's share of a turn is small. */
const MAX_ITEM_ELEMENTS = 2 ** 14;
/** All the rows get their room at once, however few of them the loop goes on to set. */
const MAX_LIST_ELEMENTS = 2 ** 24;

/** A loop that is ready for its first turn. */
interface Entry {
  readonly executable: Executable;
  readonly storages: readonly Storage[];
  readonly wiring: Wiring;
  /** The results of the op, from those of the last turn. */
  leave(results: readonly Storage[]): EagerTensor[];
  release(): void;
}

/** Runs a loop as one plan that the CPU repeats, with no tensor made between its turns. */
export class FusedLoop {
  readonly turn: { runner: SegmentRunner; places: readonly number[] } | undefined;

  constructor(
    readonly cond: Graph,
    body: Graph,
    private readonly device: Device,
    private readonly evaluate: Evaluate,
  ) {
    // The first test may be run again by the general loop, so it must leave no trace.
    const turn = cond.effect === "writes" ? undefined : lowerLoopTurn(cond, body, evaluate);
    this.turn = turn && {
      runner: new SegmentRunner(turn.segment, device, evaluate),
      places: turn.places,
    };
  }

  /**
   * Undefined, with nothing changed, where the op's own loop must run instead: when a shape changes,
   * or when a turn fails, since only that loop stops after the right effects and names the op.
   */
  tryToRun(initial: readonly EagerTensor[]): EagerTensor[] | undefined {
    let entry: Entry | undefined;
    try {
      entry = this.enter(initial);
      return entry?.leave(entry.executable.repeat!(entry.storages, entry.wiring));
    } catch (error) {
      if (isAvoidable(error)) return undefined;
      throw error;
    } finally {
      entry?.release();
    }
  }

  enter(initial: readonly EagerTensor[]): Entry | undefined {
    if (this.turn === undefined) return undefined;
    const { runner, places } = this.turn;
    const carried = runner.segment.outputs.length - 1;
    const inputs = places.map((place, i) => denseForm(initial[place], i < carried));
    const release = (): void => inputs.forEach((input) => input?.dispose());
    let entry: Entry | undefined;
    try {
      if (inputs.every((x) => x !== undefined)) entry = this.#entryFor(initial, inputs, release);
      return entry;
    } finally {
      if (entry === undefined) release();
    }
  }

  #entryFor(
    initial: readonly EagerTensor[],
    inputs: EagerTensor[],
    release: () => void,
  ): Entry | undefined {
    const { runner } = this.turn!;
    const prepared = runner.prepare(inputs);
    const carried = runner.segment.outputs.length - 1;
    const wanted = [...inputs.slice(0, carried).map(({ type }) => typeKey(type)), CONDITION];
    const keepsShapes = wanted.every((key, i) => key === typeKey(prepared.resultTypes[i]));
    if (!keepsShapes || !this.#startsAt(initial)) return undefined;

    const feeds = [...sequence(0, carried), -1, ...prepared.assigned];
    return {
      executable: prepared.executable,
      storages: inputs.map((input) => storageOn(this.device, input)),
      wiring: { feeds, condition: carried },
      leave: (results) => this.#resultsOf(initial, commit(prepared, inputs, results)),
      release,
    };
  }

  #resultsOf(initial: readonly EagerTensor[], results: EagerTensor[]): EagerTensor[] {
    const { runner, places } = this.turn!;
    notePlacement(CPU, runner.segment.nodes);
    results.pop()!.dispose();
    return initial.map((value, place) => {
      const result = results[places.indexOf(place)];
      if (result === undefined || value.dtype !== "variant") return result ?? value.alias();
      const list = List.in(value).withRows(result);
      result.dispose();
      return list.toTensor();
    });
  }

  #startsAt(initial: readonly EagerTensor[]): boolean {
    const [condition] = this.evaluate(callNode(this.cond, []), initial);
    const holds = condition.item<boolean>();
    condition.dispose();
    return holds;
  }
}

/** A new handle on a value, or on a list's rows. Undefined for a list that is better left as it is. */
function denseForm(value: EagerTensor, changes: boolean): EagerTensor | undefined {
  if (value.dtype !== "variant") return value.alias();
  const list = value.payload;
  if (!(list instanceof List)) return undefined;
  // Among rows without elements, no index would be out of range.
  if (!changes) return list.rows?.storage.byteLength ? list.rows.alias() : undefined;
  const { dtype, shape } = list.itemType;
  if (!list.isBlank || !isDense(dtype) || !isKnown(shape)) return undefined;
  const [item, all] = [sizeOf(shape), sizeOf(shape) * list.length];
  if (all === 0 || item > MAX_ITEM_ELEMENTS || all > MAX_LIST_ELEMENTS) return undefined;
  return EagerTensor.of(allocateElements(dtype, all), dtype, [list.length, ...shape]);
}
