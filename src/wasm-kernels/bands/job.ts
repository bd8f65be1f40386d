/** Writes a group as the words that `runner.ts` reads. */
import { aligned } from "../../kernel-ir/plan.js";
import { placeByLifetime } from "../../lowering/buffer-reuse.js";
import type { Compiler } from "../compiler.js";
import type { Launch } from "../launches.js";
import type { Group } from "./groups.js";
import { BANDS, GRAIN, HEADER_WORDS, ROOM_BYTES, ROOMS, ROWS } from "./runner.js";

/** How much of each buffer a band covers, if the members allow: a few of these fit the L1 cache. */
const BAND_BYTES = 2 ** 14;
/** How much the bands add to the work, unless the threads need more of them. */
const WANTED_OVERHEAD = 0.04;
/** More bands than fit the cache still balance the threads, while each has this much to do. */
const COST_OF_A_BAND = 50_000;
/** Rows that are single elements then start on a cache line. */
const MAX_GRAIN = 16;

export interface Target {
  readonly compiler: Compiler;
  readonly threads: number;
  /** The buffer that holds the threads' rooms. */
  readonly scratch: number;
}

function countBands({ rows, passed, cost, bandCost, mostBands }: Group, threads: number): number {
  const wanted = Math.max(Math.max(...passed.values()) / BAND_BYTES, cost / COST_OF_A_BAND);
  const bands = Math.min(wanted, mostBands, (WANTED_OVERHEAD * cost) / bandCost);
  return Math.min(rows, threads * Math.max(1, Math.floor(bands / threads)));
}

/** `own` has the size of each buffer that nothing outside the group uses. They shrink to a band. */
export function bandJob(
  group: Group,
  own: ReadonlyMap<number, number>,
  { compiler, threads, scratch }: Target,
): { launch: Launch; roomBytes: number } {
  const { tasks, rows, cost } = group;
  const members = tasks.map(({ byRows }) => byRows!);
  const bands = countBands(group, threads);
  let grain = 1;
  while (grain < MAX_GRAIN && 8 * grain * bands <= rows) grain *= 2;
  const height = grain * Math.ceil(Math.ceil(rows / grain) / bands);

  const argumentBytes = aligned(Math.max(...members.map(({ words }) => words.byteLength)));
  const { offsets, size } = placeByLifetime(
    tasks.map(({ touches }) => touches.map(({ buffer }) => buffer)),
    (buffer) => (own.has(buffer) ? (own.get(buffer)! / rows) * height : undefined),
  );
  const roomBytes = argumentBytes + size;

  const job = new Array<number>(HEADER_WORDS).fill(0);
  [job[ROWS], job[BANDS], job[GRAIN], job[ROOM_BYTES]] = [rows, bands, grain, roomBytes];
  const relocations = [ROOMS, scratch];
  for (const member of members) {
    const words = [...member.words];
    const [pointers, shared] = [[] as number[], [] as number[][]];
    for (let i = 0; i < member.relocations.length; i += 2) {
      const [word, buffer] = member.relocations.subarray(i, i + 2);
      if (own.has(buffer)) {
        words[word] += argumentBytes + offsets.get(buffer)!;
        pointers.push(word, own.get(buffer)! / rows);
      } else {
        shared.push([word, buffer]);
      }
    }
    job.push(member.items / rows, pointers.length / 2, words.length, ...pointers);
    for (const [word, buffer] of shared) relocations.push(job.length + word, buffer);
    job.push(...words);
  }
  const launch: Launch = {
    kind: "launch",
    entry: compiler.bands(members.map(({ entry }) => entry)),
    words: Int32Array.from(job),
    relocations: Int32Array.from(relocations),
    items: bands,
    itemCost: cost / bands,
    isCopy: false,
  };
  return { launch, roomBytes };
}
