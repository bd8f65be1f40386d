/**
 * The gradient of While is a loop over its turns in reverse. Each turn pushes what its backward
 * graph needs onto lists, from which that pops it, so nothing runs twice, effects least of all.
 */
import { currentContext } from "../abstract/context.js";
import { sequence } from "../abstract/shape.js";
import type { TensorType } from "../abstract/tensor-type.js";
import type { Tensor } from "../abstract/tensor.js";
import { call, callMany, toSizes } from "../ops/core/call.js";
import type { RowGradient } from "../ops/core/op.js";
import { encodeShape } from "../ops/list/item-shape.js";
import { callGraph } from "../tracing/call.js";
import { emitLoop } from "../tracing/control/emit.js";
import { invariantsOf, type Loop } from "../tracing/control/while-op.js";
import { type Graph, interpret } from "../tracing/graph.js";
import { type Split, splitOf } from "./call-gradient.js";
import { toDense } from "./gradient-sum.js";
import { scatterTurns } from "./loop-lookups.js";
import { type Residual, residualsOf, subgraph, zeroGradient } from "./subgraph.js";
import {
  type Gradients,
  gradientType,
  hasFixedZeros,
  isDifferentiable,
  modelsForZeros,
  type Step,
} from "./tape.js";

type Mask = readonly boolean[];

/** The least mask that holds `start`, and all that `next` adds to it. */
function closureOf(start: Mask, next: (mask: Mask) => Mask): Mask {
  const grown = next(start).map((isSet, i) => isSet || start[i]);
  return grown.every((isSet, i) => isSet === start[i]) ? start : closureOf(grown, next);
}

/** Which of a loop's values depend on `sources` after some number of turns. */
function dependentsOf(body: Graph, sources: Mask): Mask {
  return closureOf(sources, (mask) =>
    interpret(body, mask, ({ outputs }, inputs) =>
      outputs.map(({ type }) => inputs.includes(true) && isDifferentiable(type)),
    ),
  );
}

/** Values by the number of the loop's input, or of the list, that each stands for. */
type Numbered = ReadonlyMap<number, Tensor>;

interface State {
  readonly turns: Tensor;
  readonly values: Numbered;
  readonly lists: Numbered;
  /** For each table that a backward loop collects lookups of, the lists of their indices and rows. */
  readonly lookups: ReadonlyMap<number, readonly Tensor[]>;
}

function numbered<T>(numbers: Iterable<number>, valueAt: (number: number) => T): Map<number, T> {
  return new Map(Array.from(numbers, (number) => [number, valueAt(number)]));
}

/** Runs a While over a state. `typeAt` gives what holds of a value on every turn. */
function repeat(
  name: string,
  initial: State,
  typeAt: (number: number) => TensorType,
  test: (state: State) => Tensor[],
  turn: (state: State) => State,
): State {
  const flatten = ({ turns, values, lists, lookups }: State): Tensor[] => [
    turns,
    ...values.values(),
    ...lists.values(),
    ...[...lookups.values()].flat(),
  ];
  const pack = ([turns, ...rest]: readonly Tensor[]): State => ({
    turns,
    values: numbered(initial.values.keys(), () => rest.shift()!),
    lists: numbered(initial.lists.keys(), () => rest.shift()!),
    lookups: numbered(initial.lookups.keys(), () => rest.splice(0, 2)),
  });
  const listTypes = flatten(initial)
    .slice(1 + initial.values.size)
    .map(({ type }) => type);
  const types = [initial.turns.type, ...Array.from(initial.values.keys(), typeAt), ...listTypes];
  const cond = subgraph(`${name}_test`, types, (flat) => test(pack(flat)));
  const body = subgraph(name, types, (flat) => flatten(turn(pack(flat))));
  return pack(emitLoop(cond, body, flatten(initial)));
}

class LoopStep implements Step {
  readonly outputs: readonly Tensor[];
  readonly mayRead: readonly Tensor[];
  readonly #body: Graph;
  readonly #split: Split;
  /** The numbers of the values that change from turn to turn. */
  readonly #carried: readonly number[];
  /** What holds of each value on every turn. */
  readonly #types: readonly TensorType[];
  /** The forward values that are the same on every turn, by their places. */
  readonly #fixed = new Map<number, Tensor>();
  /** The types of the other ones, each of which has a list. */
  readonly #saved = new Map<number, TensorType>();
  readonly #last: State;

  constructor(
    { cond, body }: Loop,
    readonly inputs: readonly Tensor[],
    tracked: Mask,
  ) {
    const dependent = dependentsOf(body, tracked);
    this.#body = body;
    this.#split = splitOf(body, inputs, dependent);
    this.#carried = sequence(0, inputs.length).filter((i) => !invariantsOf(body)[i]);
    this.#types = this.#split.forward.parameters.map(({ type }) => type);
    for (const residual of residualsOf(this.#split)) this.#keep(residual);
    for (const i of this.#carried) {
      // A value that a turn may ignore gets zeros, which need that turn's shape.
      const isModel =
        dependent[i] && !hasFixedZeros(this.#types[i]) && !this.#split.flowsThrough(i);
      if (isModel) this.#saved.set(i, this.#types[i]);
    }
    this.#last = this.#runForward(cond);
    this.outputs = inputs.map((x, i) => this.#last.values.get(i) ?? call("Identity", [x]));
    const ends = inputs.map((x, i) => this.#last.values.get(i) ?? x).filter((_, i) => dependent[i]);
    this.mayRead = [...this.#fixed.values(), ...modelsForZeros(ends)];
  }

  #keep({ place, edge, constant }: Residual): void {
    const input = this.#split.forward.parameters.findIndex((parameter) => parameter === edge);
    const fixed = input >= 0 && !this.#carried.includes(input) ? this.inputs[input] : constant;
    if (fixed) this.#fixed.set(place, fixed);
    else this.#saved.set(place, edge.type);
  }

  #runForward(cond: Graph): State {
    const argumentsIn = ({ values }: State): Tensor[] =>
      this.inputs.map((input, i) => values.get(i) ?? input);
    const initial = {
      turns: toSizes(0),
      values: numbered(this.#carried, (i) => this.inputs[i]),
      lists: numbered(this.#saved.keys(), (place) => emptyList(this.#saved.get(place)!)),
      lookups: new Map(),
    };
    return repeat(
      this.#body.name,
      initial,
      (i) => this.#types[i],
      (state) => callGraph(currentContext(), cond, argumentsIn(state)),
      (state) => {
        const { turns, lists } = state;
        const args = argumentsIn(state);
        const results = this.#split.forward.invoke(currentContext(), args);
        const all = [...args, ...results];
        return {
          ...state,
          turns: turns.add(1),
          values: numbered(this.#carried, (i) => results[i]),
          lists: numbered(lists.keys(), (i) => pushLast(lists.get(i)!, all[i])),
        };
      },
    );
  }

  /** A carried value's gradient is replaced on each turn. That of any other input is summed. */
  readonly backward = (upstream: Gradients, needed: Mask): Gradients => {
    const dependent = dependentsOf(this.#body, needed);
    const onlyCarried = (mask: Mask): Mask => mask.map((is, i) => is && this.#carried.includes(i));
    const flowing = closureOf(
      upstream.map((dy, i) => dy !== null && dependent[i]),
      (mask) => this.#split.backward(onlyCarried(mask), dependent).reaches,
    );
    const looked = this.#split.backward(onlyCarried(flowing), dependent).lookups;
    const tables = [...looked.keys()].filter((i) => !this.#carried.includes(i));
    const numbers = sequence(0, flowing.length).filter((i) => flowing[i] && !tables.includes(i));
    const seed = (i: number): Tensor =>
      upstream[i] ?? zeroGradient(this.#last.values.get(i) ?? this.inputs[i]);
    const initial = {
      ...this.#last,
      values: numbered(numbers, seed),
      lookups: numbered(tables, (i) => looked.get(i)!.map(emptyList)),
    };
    const { values, lookups } = repeat(
      `${this.#body.name}_gradient`,
      initial,
      (i) => gradientType(this.#types[i]),
      ({ turns }) => [turns.greater(0)],
      (state) => this.#turnBack(state, dependent),
    );
    return needed.map((isNeeded, i) => {
      if (!isNeeded) return null;
      if (!lookups.has(i)) return values.get(i) ?? null;
      const table = this.#split.tableAt((place) => this.#fixed.get(place)!, i);
      const gradient = scatterTurns(table, this.#last.turns, lookups.get(i)!);
      return upstream[i] ? call("AddN", [upstream[i], gradient]) : gradient;
    });
  };

  #turnBack({ turns, values, lists, lookups }: State, dependent: Mask): State {
    const popped = new Map<number, Tensor[]>();
    const valueAt = (place: number): Tensor => {
      if (this.#fixed.has(place)) return this.#fixed.get(place)!;
      if (!popped.has(place)) {
        popped.set(place, popLast(lists.get(place)!, this.#saved.get(place)!));
      }
      return popped.get(place)![1];
    };
    const isCarried = (i: number): boolean => this.#carried.includes(i);
    const seeds = this.inputs.map((_, i) => (isCarried(i) ? (values.get(i) ?? null) : null));
    const terms = this.#split.terms(valueAt, seeds, dependent);
    const next = numbered(values.keys(), (i) => {
      const [before, gradient] = [values.get(i)!, toDense(terms[i])];
      if (!isCarried(i)) return gradient ? call("AddN", [before, gradient]) : before;
      return gradient ?? zeroGradient(hasFixedZeros(before.type) ? before : valueAt(i));
    });
    const rest = numbered(lists.keys(), (place) => popped.get(place)?.[0] ?? lists.get(place)!);
    const collected = numbered(lookups.keys(), (i) => {
      const { indices, rows } = terms[i] as RowGradient;
      return [indices, rows].map((item, j) => pushLast(lookups.get(i)![j], item));
    });
    return { turns: turns.sub(1), values: next, lists: rest, lookups: collected };
  }
}

function emptyList({ dtype, shape }: TensorType): Tensor {
  const inputs = [toSizes(encodeShape(shape)), toSizes(-1)];
  return call("EmptyTensorList", inputs, { element_dtype: dtype });
}

function pushLast(list: Tensor, item: Tensor): Tensor {
  return call("TensorListPushBack", [list, item]);
}

function popLast(list: Tensor, { dtype, shape }: TensorType): Tensor[] {
  const inputs = [list, toSizes(encodeShape(shape))];
  return callMany("TensorListPopBack", inputs, { element_dtype: dtype });
}

/** Runs the op in the current context, and gives the step that differentiates it. */
export function recordLoop(loop: Loop, inputs: readonly Tensor[], tracked: Mask): Step {
  return new LoopStep(loop, inputs, tracked);
}
