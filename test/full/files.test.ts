/** Files go from Python's TensorFlow to tracefn and back. See files_tensorflow.py. */
import { afterAll, beforeAll, describe, expect, test } from "@jest/globals";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { tensorflowEnvironment } from "../../scripts/toolchains.js";
import * as tf from "../../src/index.js";
import { expectClose } from "../support/expect.js";
import { TIMEOUT_MS } from "../support/tensorflow.js";

const folder = mkdtempSync(join(tmpdir(), "tracefn-files-"));
const at = (path: string) => join(folder, path);
afterAll(() => rmSync(folder, { recursive: true }));

const seen = {};

function runPython(verb: "write" | "read") {
  const script = fileURLToPath(new URL("files_tensorflow.py", import.meta.url));
  execFileSync(join(tensorflowEnvironment(), "bin", "python"), [script, verb, folder], {
    env: { ...process.env, TF_ENABLE_ONEDNN_OPTS: "0", TF_CPP_MIN_LOG_LEVEL: "2" },
    stdio: "pipe",
    maxBuffer: Infinity,
  });
  Object.assign(seen, JSON.parse(readFileSync(at(`${verb}.json`), "utf8")));
}

function answerOf(job: string, part?: string) {
  const answer = part === undefined ? seen[job] : answerOf(job)[part];
  if (answer.error) throw new Error(answer.error);
  return answer;
}

const rows = tf.range(12).cast("float32").reshape([4, 3]).div(5.5).sub(1);
const OPTIMIZERS = {
  Adam: () => new tf.Adam({ learningRate: 0.1 }),
  SGD: () => new tf.SGD({ learningRate: 0.1, momentum: 0.9 }),
  RMSProp: () => new tf.RMSProp({ learningRate: 0.1, momentum: 0.5, centered: true }),
};

function training(name: string) {
  const variables = [new tf.Variable([1, -2]), new tf.Variable(3)];
  const model = { w: variables[0], layers: [{ "a/b.c": variables[1] }] };
  const optimizer = OPTIMIZERS[name]();
  const gradients = () => variables.map((x) => x.mul(2));
  const step = () => optimizer.applyGradients(gradients(), variables);
  return { root: { model, optimizer }, variables, step };
}

function linearModel() {
  const w = new tf.Variable([[0.5], [-1], [2]], { name: "dense/w" });
  const [b, total] = [
    new tf.Variable(0.25),
    new tf.Variable(0, { dtype: "int32", trainable: false }),
  ];
  const predict = tf.trace((rows) => ({ y: rows.matmul(w).add(b).tanh(), bias: b.read() }));
  const count = tf.trace(({ by, "a-b": more }) => [total.assignAdd(by.sub(more).mul(by)), by]);
  const int = tf.spec([], "int32");
  const signatures = {
    serving_default: predict.concrete(tf.spec([null, 3])),
    count: count.concrete({ by: int, "a-b": int }),
  };
  return { w, b, predict, signatures };
}

const scale = new tf.Variable([0.5, 0.25, -0.75]);
const times = (count, turn, start) =>
  tf.whileLoop(
    ([i]) => i.less(count),
    ([i, state]) => [i.add(1), turn(state)],
    [tf.tensor(0), start],
  )[1];
const turn = (y) => y.mul(scale).sin().add(y);
const branch = (x) =>
  tf.cond(
    x.sum().greater(1.5),
    () => x,
    () => turn(x),
  );
const CONTROL_FLOW = {
  loop: (x) => times(3, turn, x),
  noTurn: (x) => times(0, turn, x.mul(scale)),
  nested: (x) => times(2, (y) => times(2, turn, y), x),
  call: (x) => times(2, tf.trace(turn), x),
  swap: (x) => times(3, ([a, b, c]) => [b, a.mul(b).mul(c), b], [x, turn(x), x.cos()])[1],
  branch,
  branchInLoop: (x) => times(4, branch, x),
  choice: (x) => tf.switchCase(tf.argmax(x).cast("int32"), [() => x, () => x.exp(), () => turn(x)]),
  scan: (x) => tf.scan((state, item) => turn(state.mul(item)), x, x),
  mapFn: (x) => tf.mapFn(turn, x),
};

describe("tracefn reads", () => {
  beforeAll(() => runPython("write"), TIMEOUT_MS);

  test.each(Object.keys(OPTIMIZERS))("a checkpoint, and goes on as %s would", async (name) => {
    const { root, variables, step } = training(name);
    await tf.restoreCheckpoint(at(`theirs/${name}`), root);
    step();
    variables.forEach((x, i) => expectClose(x, answerOf("write_checkpoints")[name][i]));
  });

  test("sliced variables in two shards", async () => {
    expect(answerOf("write_sliced")).toContain("model.data-00001-of-00002");
    const root = {
      axis0: new tf.Variable(tf.zeros([200, 3])),
      axis1: new tf.Variable(tf.zeros([200, 3])),
    };
    await tf.restoreCheckpoint(at("theirs/sliced"), root);
    const whole = tf.range(600).cast("float32").reshape([200, 3]);
    for (const variable of Object.values(root)) expectClose(variable, whole, 0);
  });

  test.each(["plain", "compressed"])("a %s .npz of every dtype and order", async (kind) => {
    const tensors = await tf.loadTensors(at(`theirs/${kind}.npz`));
    expect(Object.keys(tensors)).toEqual(answerOf("write_arrays"));
    for (const [name, tensor] of Object.entries(tensors)) {
      const dtype = name.split(" ")[0];
      const values = Array.from({ length: 24 }, (_, i) => (dtype === "bool" ? i > 0 : i));
      expectClose(tensor, tf.tensor(values, { shape: [2, 3, 4], dtype }), 0);
    }
  });
});

describe("TensorFlow reads", () => {
  const [model, trainings] = [linearModel(), new Map()];
  const arrays = {
    "a/b é": tf.tensor([[1n], [-2n]]),
    flag: tf.tensor(true),
    half: tf.tensor([0.5, 2], { dtype: "float16" }),
  };
  const keras = {};

  beforeAll(async () => {
    for (const name of Object.keys(OPTIMIZERS)) {
      const { root, variables, step } = training(name);
      for (let count = 0; count < 2; count++) {
        step();
        await tf.saveCheckpoint(at(`ours/${name}/é"`), root);
      }
      step();
      trainings.set(name, variables);
    }
    await tf.save(at("ours/model"), { signatures: model.signatures });
    writeFileSync(at("ours/frozen.pb"), tf.exportGraphDef(model.signatures.serving_default));
    const signatures = Object.entries(CONTROL_FLOW).map(([name, f]) => [
      name,
      tf.trace(f).concrete(tf.spec([3])),
    ]);
    await tf.save(at("ours/control"), { signatures: Object.fromEntries(signatures) });
    await tf.saveTensor(at("ours/alone.npy"), rows);
    await tf.saveTensors(at("ours/arrays.npz"), arrays);

    const loaded = await tf.load(at("theirs/keras"));
    const predict = () => loaded.signatures.serving_default({ rows }).output_0;
    const [optimizer, loss] = [
      new tf.Adam({ learningRate: 0.05 }),
      () => predict().sub(1).square().mean(),
    ];
    Object.assign(keras, { before: predict(), firstLoss: loss().item() });
    for (let step = 0; step < 20; step++) optimizer.minimize(loss, loaded);
    Object.assign(keras, { after: predict(), lastLoss: loss().item() });
    await tf.save(at("ours/keras"), { signatures: loaded.signatures });
    runPython("read");
  }, TIMEOUT_MS);

  test.each(Object.keys(OPTIMIZERS))("a checkpoint, and goes on as %s would", (name) => {
    trainings.get(name).forEach((x, i) => expectClose(x, answerOf("read_checkpoints")[name][i]));
  });

  test("a SavedModel in a session, and a frozen graph", () => {
    expectClose(model.predict(rows).y, answerOf("read_model_as_a_server").y);
    expectClose(model.predict(rows).y, answerOf("read_frozen"));
  });

  test("a SavedModel, which it runs, trains and saves", async () => {
    const { first, trained, counts, names } = answerOf("read_model");
    const { w, b, predict } = linearModel();
    expectClose(predict(rows).y, first.y);
    expect(first.bias).toBe(0.25);
    new tf.SGD({ learningRate: 0.1 }).minimize(() => predict(rows).y.square().sum(), [w, b]);
    expectClose(predict(rows).y, trained.y);
    expect(counts).toEqual([-2, -4].map((output_0) => ({ output_0, output_1: 2 })));
    expect(names).toEqual(["dense/w:0", "variable:0", "variable_1:0"]);
    const again = await tf.load(at("theirs/again"));
    expectClose(again.signatures.serving_default({ rows }).y, trained.y);
  });

  test.each(Object.entries(CONTROL_FLOW))("and differentiates %s", (name, f) => {
    const [tape, x] = [new tf.GradientTape(), tf.tensor([0.5, -0.25, 1])];
    tape.watch(x);
    const ours = tape.gradient(
      tape.record(() => f(x).sum()),
      [x, scale],
    );
    ours.forEach((gradient, i) => expectClose(gradient, answerOf("read_control_flow", name)[i]));
  });

  test("its own Keras export, after tracefn has fine-tuned it", () => {
    expectClose(keras.before, answerOf("write_keras"));
    expect(keras.lastLoss).toBeLessThan(keras.firstLoss / 4);
    expectClose(keras.after, answerOf("read_keras").output_0);
  });

  test(".npy and .npz", () => {
    expect(answerOf("read_arrays")).toEqual({
      alone: ["float32", rows.toArray()],
      "a/b é": ["int64", [[1], [-2]]],
      flag: ["bool", true],
      half: ["float16", [0.5, 2]],
    });
  });
});
