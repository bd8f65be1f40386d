/** What the command has planned ahead, so that a first call of a likely size plans nothing. */
import type { ConcreteType, EagerTensor } from "../../abstract/eager-tensor.js";
import { Storage } from "../../abstract/storage.js";
import { typeKey } from "../../abstract/tensor-type.js";
import type { CheckStep, PlanBuffer } from "../../kernel-ir/plan.js";
import type { Segment } from "../../lowering/partition.js";
import type { Prepared } from "../../runtime/segment-runner.js";
import { constantOf, type GraphParts } from "../../tracing/graph.js";
import { machine } from "../../wasm-kernels/device.js";
import type { Launch } from "../../wasm-kernels/launches.js";
import { code } from "./code.js";
import { loadStraight } from "./straight.js";

/** A constant is a node of the entry, or else the bytes that planning folded it to. */
export type BufferEntry =
  | readonly ["input", index: number]
  | readonly ["constant", content: number | readonly number[]]
  | readonly ["result", bytes: number, replaces?: number]
  | readonly ["temporary", bytes: number, offset: number];

export type LaunchEntry =
  | readonly [
      entry: string,
      words: readonly number[],
      relocations: readonly number[],
      items: number,
      itemCost: number,
      isCopy: boolean,
    ]
  | readonly [check: number, buffer: number, byteOffset: number];

/** A segment's straight program as plain data. It has no keys: a module renames most properties. */
export type Opening = readonly [
  key: string,
  buffers: readonly BufferEntry[],
  launches: readonly LaunchEntry[],
  arenaBytes: number,
  scratchBytes: number,
  results: readonly number[],
  resultTypes: readonly ConcreteType[],
  assigned: readonly number[],
];

export function keyOf(
  entry: GraphParts,
  { nodes }: Segment,
  inputs: readonly EagerTensor[],
): string {
  return [entry.nodes.indexOf(nodes[0]), ...inputs.map(({ type }) => typeKey(type))].join();
}

function bufferOf([kind, first, second]: BufferEntry): PlanBuffer {
  if (kind === "input") return { kind, index: first };
  if (kind === "result") return { kind, bytes: first, replaces: second };
  if (kind === "temporary") return { kind, bytes: first, offset: second };
  if (typeof first !== "number") return { kind, storage: Storage.of(Uint8Array.from(first)) };
  return { kind, storage: constantOf(code.entry.nodes[first])!.storage };
}

function launchOf(entry: LaunchEntry): Launch | CheckStep {
  if (entry.length === 3) {
    const [index, buffer, byteOffset] = entry;
    return { kind: "check", index, place: { buffer, byteOffset } } as CheckStep;
  }
  const [name, words, relocations, items, itemCost, isCopy] = entry;
  return {
    kind: "launch",
    entry: machine().compiler.routine(name),
    words: new Int32Array(words),
    relocations: new Int32Array(relocations),
    items,
    itemCost,
    isCopy,
  };
}

export function openingFor(segment: Segment, inputs: readonly EagerTensor[]): Prepared | undefined {
  const key = keyOf(code.entry, segment, inputs);
  const opening = code.openings.find(([own]) => own === key);
  if (opening === undefined) return undefined;
  const [, buffers, launches, arenaBytes, scratchBytes, results, resultTypes, assigned] = opening;
  const executable = loadStraight({
    buffers: buffers.map(bufferOf),
    launches: launches.map(launchOf),
    arenaBytes,
    scratchBytes,
    results,
  });
  const inputTypes = inputs.map(({ type }) => type);
  // A failed check is explained by running the segment again, op by op.
  return { executable, inputTypes, resultTypes, assigned, explanations: [] };
}
