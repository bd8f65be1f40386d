/** Runs the launches of a program, given the address of each buffer. */
import { type CheckStep, FailedCheck, PASSED } from "../kernel-ir/plan.js";
import type { Heap } from "./heap.js";
import type { Launch } from "./launches.js";
import type { Pool } from "./pool.js";

export type Launches = readonly (Launch | CheckStep)[];

/** What a thread needs to launch. The machine is one. */
export interface Launcher {
  readonly heap: Pick<Heap, "size" | "bytesAt" | "wordsAt">;
  readonly pool: Pick<Pool, "run">;
  readonly args: Int32Array;
  readonly argsAddress: number;
  /** Under a profile, hears of each launch as it ends. */
  readonly lap?: (launch: Launch) => void;
}

/** Each launch gets its arguments just before it runs. */
export function launchAll(launches: Launches, addresses: Uint32Array, launcher: Launcher): void {
  const { heap, pool, args, argsAddress, lap } = launcher;
  for (let i = 0; i < launches.length; i++) {
    const launch = launches[i];
    if (launch.kind === "check") {
      check(launch, heap.wordsAt(addressOf(launch, addresses), 1)[0]);
    } else if (!isIdle(launch, addresses)) {
      writeArguments(launch, addresses, args, 0);
      pool.run(launch.entry, argsAddress, launch.items, launch.itemCost);
      lap?.(launch);
    }
  }
}

/** The room that `link` needs. */
export function linkedBytes(launches: Launches): number {
  return launches.reduce((sum, x) => sum + (x.kind === "check" ? 0 : x.words.byteLength), 0);
}

/** For many runs at the same addresses: all the arguments are written once, from `room` on. */
export function link(
  launches: Launches,
  addresses: Uint32Array,
  { heap, pool, lap }: Launcher,
  room: number,
): () => void {
  const words = heap.wordsAt(0, heap.size / 4);
  const needed = launches.filter((x) => x.kind === "check" || !isIdle(x, addresses));
  const places = needed.map((launch) => {
    if (launch.kind === "check") return addressOf(launch, addresses);
    writeArguments(launch, addresses, words, room / 4);
    return (room += launch.words.byteLength) - launch.words.byteLength;
  });
  return () => {
    for (let i = 0; i < needed.length; i++) {
      const launch = needed[i];
      if (launch.kind === "check") {
        check(launch, words[places[i] >>> 2]);
      } else {
        pool.run(launch.entry, places[i], launch.items, launch.itemCost);
        lap?.(launch);
      }
    }
  };
}

function writeArguments(launch: Launch, addresses: Uint32Array, to: Int32Array, at: number): void {
  const { words, relocations } = launch;
  to.set(words, at);
  for (let i = 0; i < relocations.length; i += 2) {
    to[at + relocations[i]] += addresses[relocations[i + 1]];
  }
}

/** An update of a few elements starts from a copy, which in place has nothing to do. */
function isIdle({ isCopy, relocations }: Launch, addresses: Uint32Array): boolean {
  return isCopy && addresses[relocations[1]] === addresses[relocations[3]];
}

function addressOf({ place }: CheckStep, addresses: Uint32Array): number {
  return addresses[place.buffer] + place.byteOffset;
}

function check({ index }: CheckStep, position: number): void {
  if (position !== PASSED) throw new FailedCheck(index, position);
}
