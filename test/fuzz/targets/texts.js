/** The small languages. None of this reaches a driver, a connection, or a file that it names. */
import assert from "node:assert";
import { readFileSync, writeFileSync } from "node:fs";
import { join as joinLocal } from "node:path";
import { readInputs } from "../../../src/cli/inputs/read-inputs.js";
import * as paths from "../../../src/formats/file-system/path.js";
import * as tf from "../../../src/index.js";
import * as cluster from "../../../src/libtensorflow/cluster/spec.js";
import { KernelCache } from "../../../src/wasm-kernels/kernel-cache.js";
import { mount, unlessRefused } from "../sandbox.js";
import { argumentFor, exercise } from "./messages.js";

function commandInput(name, texts, words) {
  const specs = [[null, 2], [null], null, [null, 1, 2]];
  const dtypes = ["float32", "int64", "bool", "uint8"];
  const options = [{}, {}, { header: true }, { header: false }, { decimal: "," }];
  return {
    words,
    seeds: () => texts.map((text, way) => ({ text, way })),
    prepare: ({ text, way }) => ({ bytes: Buffer.from(text), way: way >>> 0 }),
    async run({ bytes, way }) {
      const input = [`${await mount({ [name]: bytes })}/${name}`];
      const x = tf.spec(specs[way % 4], dtypes[(way >> 2) % 4]);
      await readInputs({ x }, { input, ...options[way % 5] });
    },
  };
}

export const csv = commandInput(
  "x.csv",
  [
    "a,b\n1.5,2\n3,4e2\n",
    "1,5\n2,25\n",
    'Title\n\nsep=;\n;a;b\n0;"1.234,5";nan\n1;1 000;-inf\n',
    "# note\n1 2\n 3\t4\r\n",
    "0|1\n0.5|1.5\ntrue|99999999999999999999\n",
    Buffer.from("\ufeff1\t2\n", "utf16le"),
  ],
  [..."\n,;|\t .1e-", "sep=", "#N/A", "1,234", "1.234", "```", "\x1a", "true"],
);

export const json = commandInput(
  "x.json",
  [
    "[[1, 2], [3.5, NaN]]",
    '{"instances": [{"x": 1}, {"x": "2"}]}',
    "[1, 2]\n[3, 4]\n",
    "{x: [[[true, 0]]], /* y */}",
    "[[9007199254740993, -1]]",
  ],
  [...'[]{},"\\ \n', '{"x":', '"inputs"', "null", "//", "1e400"],
);

const onesOf = (shape) => argumentFor({ shape, dtype: "float32" });

export const einsum = {
  words: [..."abij,", "->", "...", "😀"],
  seeds: () => [
    { equation: "ij,jk->ik", shapes: [[2, 3], [3, 2]] },
    { equation: "...ii->...i", shapes: [[2, 3, 3]] },
    { equation: "a...b, b..., ab", shapes: [[2, 1, 3], [3, 2], [2, 3]] },
    { equation: "i,->ii", shapes: [[2], []] },
  ], // prettier-ignore
  prepare: ({ equation, shapes }) => [equation, shapes.map(onesOf)],
  run([equation, inputs]) {
    const fn = (...xs) => tf.einsum(equation, ...xs);
    unlessRefused(() =>
      exercise(tf.trace(fn, { signature: inputs.map(() => tf.spec(null)) }), inputs),
    );
    exercise(fn, inputs);
  },
};

export const index = {
  words: [":", "...", "newAxis"],
  seeds: () => [
    { shape: [3, 4, 2], indices: [0, [1, null, 2], "...", "newAxis"] },
    { shape: [3, 4], indices: [":", [-1, 0, -1]] },
    { shape: [3, 4, 2], indices: [{ tensor: [0, -1] }, "...", { tensor: 1 }] },
  ],
  prepare: ({ shape, indices }) => [
    onesOf(shape),
    indices.map((x) => (x?.tensor === undefined ? x : tf.tensor(x.tensor, { dtype: "int32" }))),
  ],
  run([input, indices]) {
    const fn = (x) => x.at(...indices);
    unlessRefused(() => exercise(tf.trace(fn, { signature: [tf.spec(null)] }), [input]));
    exercise(fn, [input]);
  },
};

export const deviceName = {
  words: ["/job:", "/task:", "/replica:0", "device:", "CPU", "GPU", ":0"],
  seeds: () => ["cpu:0", "/job:worker/replica:0/task:1/device:GPU:0", "/job:a/cpu:0"],
  prepare(name) {
    // The other names would start a driver. A job that no cluster has is only looked up.
    assert(!/^(gpu|tensorflow|\/(?!job:)|[CG]PU)|localhost/.test(name));
    return name;
  },
  run: (name) => tf.withDevice(name, () => {}),
};

export const clusterSpec = {
  words: ["worker", "client", "localhost", "[::1]", ":2222", "__proto__"],
  seeds() {
    const jobs = { worker: ["a.invalid:1", "[::1]:2"], ps: { 3: "b.invalid:3" } };
    const config = { cluster: jobs, task: { type: "worker", index: 1 } };
    return [config, JSON.stringify(config)];
  },
  run(config) {
    process.env.TF_CONFIG = typeof config === "string" ? config : JSON.stringify(config);
    const members = cluster.membersOf(cluster.specOrDefault());
    cluster.serverDef(members, cluster.findSelf(members), {});
  },
};

const TREE = Object.fromEntries(
  ["a", "b/c.npy", "b/d/e/f/g", "b/d/[x]", ".h"].map((x) => [x, "1"]),
);

export const path = {
  words: [..."*?[]{},!()|/", "**/", "..", "://", "%2", "{1..3}", "+(", "[[:alpha:]]", "file://"],
  seeds: () => [
    ...["**/*.npy", "{a,b}/[c-d]*", "b/../a", "b/d/\\[x]"].map((x) => `memory://fuzz/${x}`),
    ...["https://host.invalid/a%20b/c?d#e", "file:///a/b", "C:\\a\\b", "a/b"],
  ],
  async run(text) {
    paths.staysInside(paths.withSuffix(paths.join(text, text), ".index"));
    await mount(TREE);
    await tf.glob(text);
    await tf.loadTensors(text);
  },
};

const folder = joinLocal(JSON.parse(process.argv[2]).folder, "kernelCache", "files");
const [cache, file] = [new KernelCache(folder), joinLocal(folder, "key.kernel")];
const module = Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0);

export const kernelCache = {
  seeds: () => (cache.write("key", module), [readFileSync(file)]),
  run(bytes) {
    writeFileSync(file, bytes);
    assert.deepStrictEqual(cache.read("key") ?? module, module);
  },
};
