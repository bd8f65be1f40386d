/** Repeats a program, with its results fed back and nothing allocated between the turns. */
import type { Storage } from "../abstract/storage.js";
import { buffersOf, isCopy, type Plan, type PlanBuffer, type Wiring } from "../kernel-ir/plan.js";
import { type Launcher, type Launches, link, linkedBytes } from "./launcher.js";
import type { Machine } from "./machine.js";
import type { Program } from "./program.js";

/** The addresses of every other turn. */
export interface Turn {
  readonly addresses: Uint32Array;
  /** Where the launches' arguments go. */
  readonly room: number;
  /** The results that no launch writes. */
  readonly copies: readonly { to: number; from: number; byteLength: number }[];
  readonly goesOn: number;
}

/** A run that has its buffers. It releases whatever is added to `held`. */
export interface Binding {
  readonly addresses: Uint32Array;
  readonly held: Storage[];
  /** The address of `loopBytes` bytes. */
  readonly spare: number;
}

export function loopBytes({ launches }: Program): number {
  return 2 * linkedBytes(launches);
}

function inputBuffer(buffers: readonly PlanBuffer[], index: number): number {
  return buffers.findIndex((buffer) => buffer.kind === "input" && buffer.index === index);
}

/** Lets a result that starts as a copy of what it is fed to be written over that, or gives `plan`. */
export function updatingInPlace(plan: Plan, feeds: readonly number[]): Plan {
  const { steps, results } = plan;
  const buffers = [...plan.buffers];
  results.forEach((next, r) => {
    const [buffer, old] = [buffers[next], inputBuffer(buffers, feeds[r])];
    if (buffer.kind !== "result" || results.indexOf(next) !== r || results.includes(old)) return;
    const first = steps.findIndex((step) => buffersOf(step).includes(next));
    const last = steps.findLastIndex((step) => buffersOf(step).includes(old));
    if (first >= 0 && first === last && isCopy(steps[first])) {
      buffers[next] = { ...buffer, replaces: old };
    }
  });
  return buffers.some((buffer, i) => buffer !== plan.buffers[i]) ? { ...plan, buffers } : plan;
}

/** Gives the two turns, and the results that each leaves. */
export function layOutLoop(
  { buffers, results, launches }: Program,
  { feeds, condition }: Wiring,
  { addresses, held, spare }: Binding,
  machine: Machine,
): { turns: Turn[]; results(side: number): Storage[] } {
  const { heap, residency } = machine;
  // A result has two sides: one is written while the other holds the turn before.
  const carries = results.map((index, r) => {
    const [buffer, fed] = [buffers[index], inputBuffer(buffers, feeds[r])];
    const isComputed = buffer.kind === "result" && results.indexOf(index) === r;
    const { byteLength } = held[index];
    const create = (): Storage => held[held.push(residency.create(byteLength)) - 1];
    const first = isComputed ? held[index] : create();
    const sides = [first, isComputed && buffer.replaces === fed ? first : create()];
    const places = sides.map((storage) => residency.addressOf(storage));
    return { index, fed, isComputed, byteLength, sides, places };
  });
  const feeding = carries.filter(({ fed }) => fed >= 0);
  for (const { fed, places, byteLength } of feeding)
    heap.copy(places[1], addresses[fed], byteLength);

  const turns = [0, 1].map((side) => {
    for (const { fed, places } of feeding) addresses[fed] = places[1 - side];
    for (const { index, isComputed, places } of carries) {
      if (isComputed) addresses[index] = places[side];
    }
    return {
      addresses: addresses.slice(),
      room: spare + side * linkedBytes(launches),
      copies: carries
        .filter(({ isComputed }) => !isComputed)
        .map(({ index, places, byteLength }) => ({
          to: places[side],
          from: addresses[index],
          byteLength,
        })),
      goesOn: carries[condition].places[side],
    };
  });
  return { turns, results: (side) => carries.map(({ sides }) => sides[side].retain()) };
}

/** Gives the side of the last turn. `poll` may end the loop by throwing. */
export function takeTurns(
  launches: Launches,
  turns: readonly Turn[],
  launcher: Launcher,
  poll?: () => void,
): number {
  const { heap } = launcher;
  const linked = turns.map(({ addresses, room, copies, goesOn }) => ({
    run: link(launches, addresses, launcher, room),
    copies: copies.map(({ to, from, byteLength }) => ({
      to: heap.bytesAt(to, byteLength),
      from: heap.bytesAt(from, byteLength),
    })),
    goesOn: heap.bytesAt(goesOn, 1),
  }));
  for (let side = 0; ; side ^= 1) {
    const { run, copies, goesOn } = linked[side];
    run();
    for (const { to, from } of copies) to.set(from);
    if (goesOn[0] === 0) return side;
    poll?.();
  }
}
