/**
 * Runs a routine's schedule on the committed modules, with nothing of the runtime between, and
 * checks the calling contract on the way.
 */
import { expect } from "@jest/globals";
import { readFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import {
  type DenseDType,
  isBigInt,
  STORAGE_ARRAYS,
  type TypedArray,
} from "../../src/abstract/dtype.js";
import type { Routine } from "../../src/kernel-ir/routine.js";
import { scheduleRoutine, scheduleRows } from "../../src/wasm-kernels/routines/index.js";
import type { Pass, StagedRoutine } from "../../src/wasm-kernels/routines/schedule.js";

export interface Buffer {
  readonly dtype: DenseDType;
  readonly values: readonly (number | bigint)[];
}

type Entries = Record<string, (args: number, begin: number, end: number) => void>;

// Untouched pages cost nothing, and every pointer is then past 2 GiB.
const PAGES = 40_000;
const END = PAGES * 65_536;
const STACK_TOP = 2 ** 31 + 2 ** 20;
const GUARD_BYTES = 256;
/** Fills guard zones, outputs and scratch. It reads as NaN, or as -1. */
const POISON = 0xff;

// Under jest, looking up a global in a hot loop is very slow.
const { floor, imul } = Math;
const { is } = Object;

const memory = new WebAssembly.Memory({ initial: PAGES, maximum: 65_536, shared: true });
const bytes = new Uint8Array(memory.buffer);

function instantiate(file: string): Entries {
  const code = readFileSync(new URL(`../../native/emscripten/${file}`, import.meta.url));
  if (!WebAssembly.validate(code)) setFlagsFromString("--experimental-wasm-relaxed-simd");
  const env = {
    memory,
    __stack_pointer: new WebAssembly.Global({ value: "i32", mutable: true }, STACK_TOP),
    __memory_base: 0,
    __table_base: 0,
    __indirect_function_table: new WebAssembly.Table({ initial: 0, element: "anyfunc" }),
  };
  return new WebAssembly.Instance(new WebAssembly.Module(code), { env }).exports as Entries;
}

const MODULES = [instantiate("routines.wasm"), instantiate("routines.relaxed.wasm")];

/** A seeded source of integers from `low` to `high`, both included. */
function randomIntegers(seed: number) {
  return (low: number, high: number) => {
    seed = (imul(seed, 1_664_525) + 1_013_904_223) >>> 0;
    return low + floor((seed / 2 ** 32) * (high - low + 1));
  };
}

export const random = randomIntegers(1);

export function randomValues(length: number, limit = 4): number[] {
  return Array.from({ length }, () => random(-limit, limit));
}

interface Run {
  readonly entries: Entries;
  /** The input that ends where the memory does, so that reading past it traps. */
  readonly last: number;
  /** Whether to run each pass as several ranges, last first. */
  readonly splits: boolean;
  /** Whether to pack the second input first, where the schedule allows. */
  readonly packs?: boolean;
  /** Whether to go by rows, where the routine can. */
  readonly byRows?: boolean;
}

/** Every engine's micro-kernels run here, whichever this one would choose. */
const REGISTER_BLOCKS = [
  [4, 2],
  [6, 2],
  [6, 4],
];
const HAS_TILING = /^(matmul|convolve)/;
const REGISTERS_WORD = 8;

function scheduleOf(routine: StagedRoutine, { byRows }: Run) {
  const banded = byRows && scheduleRows(routine);
  return banded ? { ...banded, passes: [...banded.passes, banded.rows] } : scheduleRoutine(routine);
}

function run(routine: Routine, inputs: Buffer[], outputs: Buffer[], options: Run) {
  const schedule = scheduleOf(routine, options);
  const { scratchBytes, packing } = schedule;
  let { passes } = schedule;
  const guards: Uint8Array[] = [];
  let top = END;
  const allocate = (size: number, alignment: number) => {
    const start = floor((top - size) / alignment) * alignment;
    guards.push(bytes.subarray(start + size, top), bytes.subarray(start - GUARD_BYTES, start));
    bytes.fill(POISON, start - GUARD_BYTES, top);
    top = start - GUARD_BYTES;
    return start;
  };
  const place = ({ dtype, values }: Buffer, alignment?: number) => {
    const Elements = STORAGE_ARRAYS[dtype];
    const width = Elements.BYTES_PER_ELEMENT;
    return new Elements(
      memory.buffer,
      allocate(values.length * width, alignment ?? width),
      values.length,
    );
  };
  const last = place(inputs[options.last]);
  const sources = inputs.map((input, i) => (i === options.last ? last : place(input)));
  inputs.forEach((input, i) => sources[i].set(elementsOf(input) as never));
  const results = outputs.map((output) => place(output, 64));
  const pointers = [...sources, ...results].map((array) => array.byteOffset);
  pointers.push(allocate(scratchBytes, 64));

  const launch = ({ entry, words, items }: Pass, pointers: number[]) => {
    const args = [...pointers, ...words];
    if (HAS_TILING.test(entry)) {
      args.splice(pointers.length + REGISTERS_WORD, 2, ...REGISTER_BLOCKS[random(0, 2)]);
    }
    const address = allocate(4 * args.length, 4);
    new Uint32Array(memory.buffer, address, args.length).set(args);
    for (let end = items; end > 0;) {
      const begin = options.splits ? Math.max(0, end - random(1, Math.ceil(items / 4))) : 0;
      options.entries[entry](address, begin, end);
      end = begin;
    }
  };
  if (options.packs && packing) {
    const packed = allocate(packing.bytes, 64);
    launch(packing.pass, [END, pointers[1], packed, END]);
    const restored = packing.original?.unpack(bytes.subarray(packed, packed + packing.bytes));
    if (restored) {
      expectSame(new STORAGE_ARRAYS[inputs[1].dtype](restored.buffer), sources[1], routine);
    }
    pointers[1] = packed;
    ({ passes } = scheduleOf({ ...routine, stage: "packed" }, options));
  }
  for (const pass of passes) launch(pass, pointers);
  expect(guards.every((guard) => guard.every((byte) => byte === POISON))).toBe(true);
  inputs.forEach((input, i) => expectSame(sources[i], elementsOf(input), routine));
  return results.map((result) => result.slice());
}

/** The values as the dtype holds them. */
function elementsOf({ dtype, values }: Buffer) {
  const array = new STORAGE_ARRAYS[dtype](values.length);
  array.set((isBigInt(dtype) ? values.map(BigInt) : values) as never);
  return array;
}

/** Much faster than `toEqual` on long arrays, and names the routine. */
function expectSame(actual: TypedArray, expected: TypedArray, routine: Routine) {
  const at = expected.findIndex((value, i) => !is(value, actual[i]));
  if (at < 0) return;
  throw new Error(
    `element ${at} is ${actual[at]}, not ${expected[at]}, in ${JSON.stringify(routine)}`,
  );
}

/** The first output of each module, which must not depend on how the items are split. */
export function runRoutine(routine: Routine, inputs: Buffer[], dtype: DenseDType, size: number) {
  const outputs = [{ dtype, values: new Array(size) }];
  return MODULES.map((entries) => {
    const [whole] = run(routine, inputs, outputs, { entries, last: 0, splits: false });
    const [split] = run(routine, inputs, outputs, { entries, last: 0, splits: true, packs: true });
    expectSame(split, whole, routine);
    return whole as Float32Array | Float64Array;
  });
}

/** Expects exact results, so the inputs should be values whose sums do not round. */
export function checkRoutine(routine: Routine, inputs: Buffer[], expected: Buffer[]) {
  MODULES.forEach((entries, i) => {
    const [packs, byRows] = [random(0, 1) === 0, random(0, 2) === 0];
    const options = { entries, last: random(0, inputs.length - 1), splits: i === 0, packs, byRows };
    const results = run(routine, inputs, expected, options);
    expected.forEach((output, j) => expectSame(results[j], elementsOf(output), routine));
  });
}
