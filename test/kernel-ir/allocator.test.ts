import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { Allocator } from "../../src/kernel-ir/allocator.js";

test("blocks never overlap, and merge back into one", () => {
  const actions = fc.array(
    fc.oneof(fc.record({ take: fc.nat(5000) }), fc.record({ give: fc.nat() })),
    { maxLength: 200, size: "max" },
  );
  const property = fc.property(actions, (list) => {
    const allocator = new Allocator().extend(64);
    const live = [];
    for (const { take, give } of list) {
      if (take === undefined) {
        live.splice(give % live.length, 1).forEach((block) => allocator.free(block));
        continue;
      }
      const block =
        allocator.allocate(take) ?? allocator.extend(allocator.shortfall(take)).allocate(take);
      const end = block.address + block.size;
      expect([block.address % 64, block.size >= take, end <= allocator.size]).toEqual([
        0,
        true,
        true,
      ]);
      expect(
        live.some(({ address, size }) => address < end && block.address < address + size),
      ).toBe(false);
      live.push(block);
    }
    for (const block of live) allocator.free(block);
    expect(allocator.allocate(allocator.size).address).toBe(0);
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
});
