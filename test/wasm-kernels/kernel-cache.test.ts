import { afterAll, expect, test } from "@jest/globals";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { KernelCache } from "../../src/wasm-kernels/kernel-cache.js";
import { runScript } from "../support/script.js";

const root = mkdtempSync(join(tmpdir(), "tracefn-cache-"));
afterAll(() => rmSync(root, { recursive: true }));
const module = new Uint8Array([1, 2, 3]);

test("a file that is cut short, altered or misnamed counts as missing", () => {
  const folder = join(root, "damaged");
  const cache = new KernelCache(folder);
  cache.write("a", module);
  expect(cache.read("a")).toEqual(module);
  const whole = readFileSync(join(folder, "a.kernel"));
  writeFileSync(join(folder, "b.kernel"), whole);
  expect(cache.read("b")).toBeUndefined();
  for (const damaged of [
    whole.subarray(0, -1),
    Buffer.concat([whole.subarray(0, -1), Buffer.of(9)]),
    "",
  ]) {
    writeFileSync(join(folder, "a.kernel"), damaged);
    expect(cache.read("a")).toBeUndefined();
  }
});

test("a folder that cannot be made is no error", () => {
  writeFileSync(join(root, "file"), "");
  const cache = new KernelCache(join(root, "file", "kernels"));
  cache.write("a", module);
  expect(cache.read("a")).toBeUndefined();
});

test("it is bounded, and leaves other files alone", () => {
  const folder = mkdtempSync(join(root, "bounded"));
  writeFileSync(join(folder, "notes.txt"), "");
  for (let i = 0; i < 30; i++) new KernelCache(folder, 8).write(`k${i}`, module);
  expect(readdirSync(folder).length).toBeLessThanOrEqual(9);
  expect(readdirSync(folder)).toContain("notes.txt");
});

test("Binaryen's thread starts only for a kernel that is neither shipped nor cached", () => {
  const run = () =>
    runScript(
      async (tf) => {
        let workers = 0;
        process.on("worker", () => workers++);
        const settled = () => new Promise((resolve) => setTimeout(() => resolve(workers)));
        const x = tf.tensor([
          [1, 2],
          [3, 4],
        ]);
        const eager = [x.matmul(x).add(1).relu().sum().item(), await settled()];
        return [
          ...eager,
          tf
            .trace((t) => t.square().neg().sum())(x)
            .item(),
          await settled(),
        ];
      },
      { env: { TRACEFN_CACHE_DIR: join(root, "process") } },
    );
  expect(run()).toEqual([58, 0, -30, 1]);
  expect(run()).toEqual([58, 0, -30, 0]);
});

test("the usual layers need no Binaryen, whatever their weights and sizes", () => {
  const workers = runScript(
    async (tf) => {
      let workers = 0;
      process.on("worker", () => workers++);
      tf.configure({ threads: 1 });
      const draw = (...shape) => {
        const length = shape.reduce((a, b) => a * b);
        return tf.tensor(Float32Array.from({ length }, Math.random), { shape });
      };
      const affine = () => ({ scale: draw(24), offset: draw(24) });
      const dense = (x) => x.matmul(draw(24, 24)).add(draw(24));
      const swap = (x) => x.transpose([0, 2, 1, 3]);
      const byHead = (x) => swap(dense(x).reshape([3, 10, 3, 8]));
      const attend = (x) => swap(tf.attention(byHead(x), byHead(x), byHead(x))).reshape(x.shape);
      const convolve = (x) => tf.conv2d(x, draw(3, 3, 24, 24), { padding: "same" });
      const weights = [[24, 32], [32], [32, 24], [24]].map((x) => new tf.Variable(draw(...x)));
      const [w1, b1, w2, b2] = weights;
      const loss = (x) => tf.meanSquaredError(x, x.matmul(w1).add(b1).relu().matmul(w2).add(b2));
      const optimizer = new tf.Adam({ learningRate: 0.003 });
      const layers = [
        [(x) => optimizer.minimize(() => loss(x), weights), 100, 24],
        [(x) => tf.layerNorm(dense(attend(x)).add(x), affine()), 3, 10, 24],
        [(x) => tf.batchNorm(convolve(x), draw(24), draw(24), affine()).relu(), 2, 9, 9, 24],
        [(x) => tf.gelu(dense(x)), 1, 24],
        [(x) => x.softmax(), 3, 30_000],
      ];
      for (const [layer, ...shape] of layers) tf.trace(layer)(draw(...shape));
      await new Promise((resolve) => setTimeout(resolve));
      return workers;
    },
    { env: { TRACEFN_CACHE_DIR: "off" } },
  );
  expect(workers).toBe(0);
});
