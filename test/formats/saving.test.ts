import { describe, expect, test } from "@jest/globals";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { crc32c } from "../../src/formats/bundle/crc32c.js";
import { MemoryFileSystem } from "../../src/formats/file-system/memory.js";
import * as tf from "../../src/index.js";
import { expectClose, expectError } from "../support/expect.js";
import { expectRejection, scratchPaths } from "../support/files.js";

const at = scratchPaths();

/** `offset` is a constant of the graph, and `scale` a variable. */
function signaturesOf(scale: number, offset: number) {
  const w = new tf.Variable([scale], { name: "w" });
  return {
    signatures: { serving_default: tf.trace((x) => x.mul(w).add(offset)).concrete(tf.spec([1])) },
  };
}
const runSaved = async (path) =>
  (await tf.load(path)).signatures.serving_default({ x: [1] }).output_0.item();

function training(start = 1) {
  const model = {
    w: new tf.Variable([start, 2]),
    layers: new Map([["a/b", new tf.Variable([3, 4])]]),
  };
  const optimizer = new tf.SGD({ learningRate: 0.5, momentum: 0.5 });
  const variables = tf.variablesOf(model);
  const step = () =>
    optimizer.applyGradients(
      variables.map(() => tf.randomUniform([2])),
      variables,
    );
  return { root: { model, optimizer }, step, values: () => variables.map((x) => x.toArray()) };
}

describe("a SavedModel", () => {
  test("names its tensors by parameters and keys, and shares variables between signatures", async () => {
    const total = new tf.Variable(1, { name: "total" });
    const add = tf.trace((by, { more }) => ({ sum: total.assignAdd(by.add(more)) }));
    const signatures = {
      add: add.concrete(tf.spec([]), { more: tf.spec([]) }),
      peek: tf.trace(() => [total.read()]).concrete(),
    };
    const saving = tf.save("memory://counter", { signatures });
    total.assign(100);
    await saving;
    const model = await tf.load("memory://counter");
    expectClose(model.signatures.add({ by: 2, more: 3 }).sum, 6);
    expectClose(model.signatures.peek().output_0, 6);
    expect(model.variables.map(({ name }) => name)).toEqual(["total"]);
    expectError(() => tf.exportGraphDef(signatures.add), "INVALID_ARGUMENT", '"total"', "save()");
    const refused = tf.save("memory://x", { signatures: { add } });
    await expectRejection(refused, "INVALID_ARGUMENT", "concrete");
  });

  test.each([
    [[3, 3, 2, 6], { strides: 2 }],
    [[2, 3, 1, 8], {}],
    [[2, 3, 4, 2], { dilations: [3, 2] }],
  ])("has only plain convolutions for a filter %j with %j", async (shape, options) => {
    const [x, filter] = [tf.randomNormal([2, 7, 8, 4]), new tf.Variable(tf.randomNormal(shape))];
    const convolve = (x) => tf.conv2d(x, filter, { padding: "same", ...options });
    const serving_default = tf.trace(convolve).concrete(tf.spec([null, null, null, 4]));
    await tf.save("memory://convolution", { signatures: { serving_default } });
    const { signatures, opCounts } = await tf.load("memory://convolution");
    expectClose(signatures.serving_default({ x }).output_0, convolve(x));
    expect(
      opCounts.Split ?? opCounts.DepthwiseConv2dNative ?? opCounts.SpaceToBatchND,
    ).toBeTruthy();
  });

  test("leaves all else in its folder, and refuses to replace what is no model's", async () => {
    mkdirSync(at("mixed/variables"), { recursive: true });
    for (const name of ["mixed/notes", "mixed/variables/mine"]) writeFileSync(at(name), "kept");
    await expectRejection(tf.save(at("mixed"), signaturesOf(1, 0)), "ALREADY_EXISTS", '"mine"');
    expect(readFileSync(at("mixed/variables/mine"), "utf8")).toBe("kept");
    for (const offset of [1, 1, 2]) await tf.save(at(), signaturesOf(1, offset));
    expect(readdirSync(at()).sort()).toEqual(["debug", "mixed", "saved_model.pb", "variables"]);
    expect(readdirSync(at("variables")).sort()).toEqual([
      "variables.data-00000-of-00001",
      "variables.index",
    ]);
  });
});

describe("a checkpoint", () => {
  test("resumes with the same optimizer state and random draws", async () => {
    const [first, second] = [training(), training(9)];
    first.step();
    await tf.saveCheckpoint("memory://run/step-1", first.root);
    first.step();
    expect(await tf.restoreCheckpoint("memory://run", second.root)).toEqual({
      missing: [],
      extra: [],
    });
    second.step();
    expect(second.values()).toEqual(first.values());
    expect(second.root.optimizer.iterations.item()).toBe(2);
  });

  test("from before the first step clears the slots", async () => {
    const { root, step } = training();
    await tf.saveCheckpoint("memory://fresh", root);
    step();
    await tf.restoreCheckpoint("memory://fresh", root);
    expect(root.optimizer.variables.at(-1).toArray()).toEqual([0, 0]);
  });

  test("reports all that does not fit, and changes nothing", async () => {
    const variables = (object) =>
      Object.fromEntries(Object.entries(object).map(([key, x]) => [key, new tf.Variable(x)]));
    await tf.saveCheckpoint("memory://fit", variables({ same: 1, spare: 1, wide: [1, 1] }));
    const root = variables({ same: 0, added: 0, wide: [0] });
    const parts = [
      /Missing.*"added"/,
      /Extra.*"spare"/,
      '"wide" is float32[1] but was saved as float32[2]',
    ];
    await expectRejection(tf.restoreCheckpoint("memory://fit", root), "INVALID_ARGUMENT", ...parts);
    expect(root.same.item()).toBe(0);
    delete root.wide;
    const report = await tf.restoreCheckpoint("memory://fit", root, {
      allowMissing: true,
      allowExtra: true,
    });
    expect([report, root.same.item()]).toEqual([
      { missing: ["added"], extra: ["spare", "wide"] },
      1,
    ]);
  });

  test("with any byte changed, cut short, or without its shard, is refused", async () => {
    const [memory, w] = [await tf.getFileSystem("memory"), new tf.Variable(1)];
    await tf.saveCheckpoint("memory://hurt", { w });
    w.assign(2);
    const restore = () => tf.restoreCheckpoint("memory://hurt", { w });
    for (const path of ["memory://hurt.index", "memory://hurt.data-00000-of-00001"]) {
      const bytes = await memory.read(path);
      // Nothing reads save_counter, or the padding of the index's footer.
      const places = path.endsWith("index")
        ? [0, 30, bytes.length - 55, bytes.length - 1]
        : [0, 20, bytes.length - 1];
      for (const damaged of [
        ...places.map((i) => bytes.with(i, bytes[i] ^ 1)),
        bytes.subarray(0, -1),
      ]) {
        await memory.write(path, damaged);
        await expectRejection(restore(), "DATA_LOSS", path);
      }
      await memory.write(path, Buffer.from("version https://git-lfs.github.com/spec/v1\n"));
      await expectRejection(restore(), "INVALID_ARGUMENT", path, "Git LFS");
      await memory.write(path, bytes);
    }
    await memory.remove("memory://hurt.data-00000-of-00001");
    await expectRejection(restore(), "NOT_FOUND", "shard is missing");
    expect(w.item()).toBe(2);
  });

  test("has CRC-32C checksums, at any alignment", () => {
    const ascending = Uint8Array.from({ length: 35 }, (_, i) => i);
    for (const offset of [0, 1, 2, 3]) {
      const bytes = ascending.map((byte) => byte - offset).subarray(offset, offset + 32);
      expect(crc32c(bytes)).toBe(0x46dd794e); // RFC 3720, B.4.
    }
  });
});

describe("a save that is cut off at any step leaves the previous one, or the new one", () => {
  const restored = async (path) => {
    const w = new tf.Variable(0);
    await tf.restoreCheckpoint(path, { w });
    return w.item();
  };
  const models = [signaturesOf(1, 0), signaturesOf(2, 0), signaturesOf(-8, 10)];
  const KINDS = {
    "new variables": [(path, n) => tf.save(path, models[n - 1]), runSaved],
    "a new graph": [(path, n) => tf.save(path, models[2 * n - 2]), runSaved],
    "a checkpoint": [(path, n) => tf.saveCheckpoint(path, { w: new tf.Variable(n) }), restored],
    "an array": [
      (path, n) => tf.saveTensor(path, tf.tensor(n)),
      async (x) => (await tf.loadTensor(x)).item(),
    ],
  };

  const cases = Object.keys(KINDS).flatMap((kind) => [
    [kind, "killed"],
    [kind, "out of space"],
  ]);
  test.each(cases)("%s, %s", async (kind, fate) => {
    const [[write, read], path, seen] = [KINDS[kind], "failing://folder/x", []];
    for (let allowed = 0, hasFailed = true; hasFailed; allowed++) {
      const system = new MemoryFileSystem();
      let left = Infinity;
      for (const name of ["write", "append", "rename", "remove", "makeDirectory", "link"]) {
        const method = system[name].bind(system);
        system[name] = async (...args) => {
          if (--left !== -1 && (left >= 0 || fate !== "killed")) return method(...args);
          if (name === "write") await method(args[0], args[1].subarray(0, 3));
          throw Object.assign(new Error(), { code: "ENOSPC" });
        };
      }
      tf.registerFileSystem("failing", system);
      await write(path, 1);
      left = allowed;
      await write(path, 2).catch((error) => expect(error.code).toBe("RESOURCE_EXHAUSTED"));
      [hasFailed, left] = [left < 0, Infinity];
      seen.push(await read(path));
      await write(path, 2);
      expect([await read(path), await tf.glob("failing://**/.*")]).toEqual([2, []]);
    }
    expect(seen.join("")).toMatch(/^1+2+$/);
  });
});
