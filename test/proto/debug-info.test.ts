import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { decode, encode } from "../../src/proto/wire.js";

function failureOf(action: () => unknown): tf.TraceFnError {
  try {
    action();
  } catch (error) {
    return error as tf.TraceFnError;
  }
  throw new Error("nothing failed");
}

const table = tf.tensor([1, 2, 3]);
const index = tf.spec([], "int32");

describe("an imported function fails at the line of the traced one", () => {
  const programs: Record<string, (i: tf.Tensor) => tf.Tensor> = {
    "in a fused kernel": (i) => {
      const scaled = table.mul(i.cast("float32"));
      return scaled.gather(i).exp();
    },
    "in a nested call": (i) => {
      const inner = tf.trace((j: tf.Tensor) => table.gather(j));
      return inner(i).neg();
    },
    "in a loop": (i) => {
      const [, total] = tf.whileLoop(
        ([j]) => j.less(i),
        ([j, sum]) => [j.add(1), sum.add(table.gather(j))],
        [tf.tensor(0, { dtype: "int32" }), tf.tensor(0)],
      );
      return total;
    },
    "in an assertion": (i) => {
      tf.assert(i.less(3), "too large");
      return i;
    },
  };
  test.each(Object.keys(programs))("%s", (name) => {
    const traced = tf.trace(programs[name]).concrete(index);
    const { location } = failureOf(() => traced(tf.tensor(7, { dtype: "int32" })));
    const once = tf.importFunction(tf.exportFunction(traced));
    const twice = tf.importFunction(tf.exportFunction(once));
    expect(location).toMatch(/debug-info\.test\.ts:\d+:\d+$/);
    expect([once, twice].map((fn) => failureOf(() => fn(7)).location)).toEqual([
      location,
      location,
    ]);
  });
});

test("equal functions from different lines keep their own", () => {
  const lookUp = [
    tf.trace((i: tf.Tensor) => table.gather(i), { name: "lookUp" }),
    tf.trace((i: tf.Tensor) => table.gather(i), { name: "lookUp" }),
  ];
  const both = tf.trace((i: tf.Tensor, j: tf.Tensor) => lookUp[0](i).add(lookUp[1](j)));
  const imported = tf.importFunction(tf.exportFunction(both.concrete(index, index)));
  const [first, second] = [() => imported(7, 0), () => imported(0, 7)].map((call) =>
    Number(failureOf(call).location!.split(":").at(-2)),
  );
  expect(second).toBe(first + 1);
});

describe("a GraphDebugInfo beside the library", () => {
  const traced = tf.trace((i: tf.Tensor) => table.gather(i), { name: "f" }).concrete(index);
  const bare = tf.exportFunction(traced, { debugInfo: false });
  const locationWith = (debugInfo?: Uint8Array) =>
    failureOf(() => tf.importFunction(bare, { debugInfo })(7)).location;

  test("gives the positions that a bare export lacks", () => {
    const { location } = failureOf(() => traced(tf.tensor(7, { dtype: "int32" })));
    expect(Buffer.from(bare).includes("debug-info.test")).toBe(false);
    expect(locationWith()).not.toBe(location);
    expect(locationWith(tf.exportDebugInfo(traced))).toBe(location);
    const { name_to_trace_id } = decode("DebugInfo", tf.exportDebugInfo(traced))!;
    expect(name_to_trace_id.map(({ key }) => key)).toContain("GatherV2@f");
  });

  test("may hold Python's stacks, whose text stays text", () => {
    const files = ["main.py", "mo\x1b[2Jdel.py", "/lib/site-packages/tensorflow/ops.py"];
    const file_line_cols = [0, 1, 2, 9].map((file_index) => ({ file_index, line: 4 }));
    const traces = [{ key: "GatherV2@f", value: { file_line_cols } }];
    expect(locationWith(encode("DebugInfo", { files, traces }))).toBe("mo\ufffd[2Jdel.py:4");
  });

  test("is refused when it is damaged", () => {
    const debugInfo = tf.exportDebugInfo(traced).subarray(0, 9);
    expect(() => tf.importFunction(bare, { debugInfo })).toThrow(/no GraphDebugInfo/);
  });
});

test("a SavedModel and a library that `load` reads keep their lines too", async () => {
  const traced = tf.trace((i: tf.Tensor) => table.gather(i)).concrete(index);
  const { location } = failureOf(() => traced(tf.tensor(7, { dtype: "int32" })));
  const folder = mkdtempSync(join(tmpdir(), "tracefn-debug-"));
  const locationIn = async (name: string) => {
    const { serving_default: run } = (await tf.load(join(folder, name))).signatures;
    return failureOf(() => run({ [Object.keys(run.inputSpecs)[0]]: 7 })).location;
  };
  try {
    await tf.save(join(folder, "saved"), { signatures: { serving_default: traced } });
    writeFileSync(join(folder, "library.pb"), tf.exportFunction(traced));
    expect([await locationIn("saved"), await locationIn("library.pb")]).toEqual([
      location,
      location,
    ]);
    writeFileSync(join(folder, "saved/debug/saved_model_debug_info.pb"), "damaged");
    expect(await locationIn("saved")).toMatch(/the node "GatherV2"/);
  } finally {
    rmSync(folder, { recursive: true });
  }
});
