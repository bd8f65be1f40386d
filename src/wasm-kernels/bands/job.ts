/** Writes a group as the words that `runner.ts` reads. */
import { aligned } from "../../kernel-ir/plan.js";
import type { placeByLifetime } from "../../lowering/buffer-reuse.js";
import type { Compiler } from "../compiler.js";
import type { Launch, Task } from "../launches.js";
import type { Job } from "./groups.js";
import { HEADER_WORDS, HEIGHT, ROOM_BYTES, ROOMS, ROWS } from "./runner.js";
import { totalCost } from "./timing.js";

export interface Target {
  readonly compiler: Compiler;
  /** The buffer that holds the threads' rooms. */
  readonly scratch: number;
  readonly placeInRoom: typeof placeByLifetime;
}

/** `own` has the size of each buffer that nothing outside the group uses. They shrink to a band. */
export function bandJob(
  tasks: readonly Task[],
  { members, rows, height }: Job,
  own: ReadonlyMap<number, number>,
  { compiler, scratch, placeInRoom }: Target,
): { launch: Launch; roomBytes: number } {
  const bands = Math.ceil(rows / height);

  const argumentBytes = aligned(Math.max(...members.map(({ words }) => words.byteLength)));
  const { offsets, size } = placeInRoom(
    tasks.map(({ touches }) => touches.map(({ buffer }) => buffer)),
    (buffer) => (own.has(buffer) ? (own.get(buffer)! / rows) * height : undefined),
  );
  const roomBytes = argumentBytes + size;

  const job = new Array<number>(HEADER_WORDS).fill(0);
  [job[ROWS], job[HEIGHT], job[ROOM_BYTES]] = [rows, height, roomBytes];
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
    itemCost: totalCost(members) / bands,
    isCopy: false,
  };
  return { launch, roomBytes };
}
