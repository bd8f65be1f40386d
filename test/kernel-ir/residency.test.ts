import { expect, test } from "@jest/globals";
import { Census, Member } from "../../src/kernel-ir/census.js";
import { Residency } from "../../src/kernel-ir/residency.js";

const MIB = 2 ** 20;

/** A device whose buffers each hold one repeated byte. It counts what it is asked to do. */
function device({ limit = Infinity, spillBatch = 0 } = {}) {
  const counts = { used: 0, peak: 0, batches: 0, spilled: 0 };
  const view = ({ room, byteLength }) => new Uint8Array(byteLength).fill(room.value);
  const residency = new Residency({
    name: "the test's memory",
    budget: 4 * MIB,
    limit,
    spillBatch,
    allocate(bytes) {
      if (counts.used + bytes > limit) return null;
      counts.peak = Math.max(counts.peak, (counts.used += bytes));
      return { bytes, value: -1 };
    },
    free(room) {
      counts.used -= room.bytes;
      room.value = -1;
    },
    write: (room, bytes) => void (room.value = bytes[0]),
    view,
    copyOut(batch) {
      counts.batches++;
      counts.spilled += batch.length;
      return batch.map(view);
    },
  });
  function read(storage) {
    residency.beginRun();
    residency.keep(storage);
    return residency.roomOf(storage).value;
  }
  function make(bytes, value) {
    residency.beginRun();
    const storage = residency.create(bytes);
    residency.roomOf(storage).value = value;
    return storage;
  }
  return { counts, make, read };
}

test("large buffers that were dropped are freed without a copy, in a loop that never yields", () => {
  const { counts, make, read } = device();
  const kept = [];
  for (let i = 0; i < 200; i++) {
    const storage = make(MIB / 4, i);
    read(storage);
    if (i % 50 === 0) kept.push(storage);
  }
  expect(kept.map(read)).toEqual([0, 50, 100, 150]);
  expect(counts.spilled).toBeLessThan(50);
  expect(counts.peak).toBeLessThan(8 * MIB);
});

test("buffers that wait for their first use, as a model's weights do, stay past the budget", () => {
  const { counts, make, read } = device();
  const weights = Array.from({ length: 16 }, (_, i) => make(MIB, i));
  expect(weights.map(read)).toEqual([...weights.keys()]);
  expect(counts.spilled).toBe(0);
});

test.each([2 ** 13, 2 ** 17])("live buffers of %d bytes may outgrow the memory", (bytes) => {
  const { counts, make, read } = device({ limit: 32 * bytes, spillBatch: 7 * bytes });
  const storages = Array.from({ length: 100 }, (_, i) => make(bytes, i));
  expect(storages.map(read)).toEqual([...storages.keys()]);
  expect(counts.spilled / counts.batches).toBeGreaterThan(4);
});

test("a buffer moves to the device that uses it", () => {
  const [first, second] = [device(), device()];
  const storage = first.make(MIB, 7);
  expect([second.read(storage), first.counts.used, second.counts.used]).toEqual([7, 0, MIB]);
});

test("a census that overflows the stack never misses a member", () => {
  const census = new Census();
  const members = Array.from({ length: 300 }, () => new Member());
  for (const member of members) census.enrol(member);
  const counts = [];
  (function dive() {
    try {
      dive();
    } catch {
      // The stack is full.
    }
    if (counts.at(-1) !== 300) counts.push(census.survivors()?.length);
  })();
  expect(new Set(counts.filter((count) => count !== undefined))).toEqual(new Set([300]));
});
