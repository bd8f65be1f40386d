/** The native device against the CPU. libtensorflow never unloads, so this has a process of its own. */
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { setImmediate as nextTurn } from "node:timers/promises";
import * as tf from "tracefn";
import { assertClose } from "./close.js";

tf.configureTensorFlow({ cpuDevices: 2, intraOpThreads: 2 });
const native = (fn) => tf.withDevice("tensorflow", fn);
const SECOND = "/job:localhost/replica:0/task:0/device:CPU:1";
const execute = (...args) => tf.currentContext().execute(...args);
const x = tf.tensor([1, -2, 3, 4, 5, -6], { shape: [2, 3] });

test("lists its devices, and takes their short names", () => {
  const names = tf.listDevices().map(({ name }) => name);
  assert(names.includes("tensorflow") && names.includes(SECOND));
  for (const name of ["/cpu:1", "/device:CPU:1", "CPU:1"]) assert.equal(x.to(name).device, SECOND);
  assert.throws(() => x.to("/device:GPU:7"), { code: "NOT_FOUND" });
  assert.throws(() => x.to("/job:worker/task:0"), /connectCluster/);
  assert.throws(() => tf.configureTensorFlow({ cpuDevices: 3 }), { code: "FAILED_PRECONDITION" });
});

test("eager ops leave their results there, and fail as on the CPU", () => {
  const f = () => x.reshape([3, 2]).matmul(x).softmax().sum({ axis: 0 });
  assert.equal(native(f).add(1).device, "tensorflow");
  assertClose(native(f), f());
  assert.deepEqual(native(() => tf.where(x.greater(4))).toArray(), [[1n, 1n]]);
  assert.throws(() => native(() => x.matmul(x)), { code: "INVALID_ARGUMENT", op: "MatMul" });
});

test("an error in a function names the op and its line, and keeps earlier effects", () => {
  const count = new tf.Variable(0);
  const f = tf.trace((i) => {
    count.assignAdd(1);
    return tf.gather(x.add(count), i);
  });
  const expected = { code: "INVALID_ARGUMENT", op: "GatherV2", location: /device\.js:\d+/ };
  assert.throws(() => native(() => f(tf.tensor(9, { dtype: "int32" }))), expected);
  assert.equal(count.item(), 1);
  const pure = tf.trace((i) => tf.gather(x, i).neg());
  assert.throws(() => native(() => pure(tf.tensor(9, { dtype: "int32" }))), expected);
});

test("an op without a kernel runs on the CPU", () => {
  const bytes = tf.tensor([[3]], { dtype: "uint8" });
  const f = (a) => a.matmul(a).add(a);
  for (const g of [f, tf.trace(f)]) {
    const { ops } = tf.reportPlacement(() =>
      assert.deepEqual(native(() => g(bytes)).toArray(), [[12]]),
    );
    assert.deepEqual(
      ops.map(({ device }) => device),
      ["cpu", "tensorflow"],
    );
  }
});

test("so does one in a branch, and the effects before it happen once", () => {
  const count = new tf.Variable(0);
  const f = tf.trace((p, a) => {
    count.assignAdd(1);
    return tf.cond(
      p,
      () => a.matmul(a),
      () => a,
    );
  });
  const result = native(() => f(tf.tensor(true), tf.tensor([[3]], { dtype: "uint8" })));
  assert.deepEqual([result.item(), count.item()], [9, 1]);
});

test("so do ranks that a kernel does not take, and a pooling window beyond its image", () => {
  const pool = (a) => tf.avgPool(a, 5, { strides: 1, padding: "same" }).square().sum();
  for (const [f, shape] of [
    [(a) => a.add(a.reshape([1, 2, 1, 2, 1, 2, 2])), [2, 1, 2, 1, 2, 1, 2]],
    [(a) => a.argmax({ axis: 2 }).cast("float32"), [2, 1, 2, 1, 2, 1, 2, 1]],
    [tf.grad(pool), [1, 4, 4, 2]],
  ]) {
    const a = tf.randomUniform(shape);
    for (const g of [f, tf.trace(f)])
      assertClose(
        native(() => g(a)),
        f(a),
      );
  }
});

test("no rewrite changes a value, however a function is called", async () => {
  const tiny = tf.trace((a) => tf.sub(1, a).add(1e-10));
  const choose = (p, a) =>
    tf.cond(
      p,
      () => tiny(a),
      () => a,
    );
  const loose = tf.trace(choose, { signature: [tf.spec(null, "bool"), tf.spec([])] });
  const [yes, one] = [tf.tensor(true), tf.tensor(1)];
  for (const call of [
    () => tiny(one),
    () => tiny.async(one),
    () => tf.trace(choose)(yes, one),
    () => loose(yes, one),
  ]) {
    assert.equal((await native(call)).item(), Math.fround(1e-10));
  }
});

test("the gradients of dilated and grouped convolutions run on the CPU", () => {
  const images = tf.randomUniform([1, 6, 6, 4]);
  for (const [depth, dilations] of [
    [4, 2],
    [2, 1],
  ]) {
    const gradients = tf.grad(([a, w]) => tf.conv2d(a, w, { dilations }).square().sum());
    const args = [images, tf.randomUniform([2, 2, depth, 2])];
    for (const g of [gradients, tf.trace(gradients)]) {
      native(() => g(args)).forEach((result, i) => assertClose(result, gradients(args)[i]));
    }
  }
});

test("a variable stays there, and neither its snapshots nor its twins change", () => {
  const [v, twin] = [new tf.Variable(x), new tf.Variable(x)];
  const double = tf.trace(() => void v.assignAdd(v));
  native(double);
  const snapshot = v.read();
  twin.assign(v);
  native(() => (double(), double(), v.assignSub(x)));
  assert.equal(v.device, "tensorflow");
  assertClose(v, x.mul(7));
  for (const old of [snapshot, twin]) assertClose(old, x.mul(2));
});

test("training and random draws agree with the CPU", () => {
  const train = () => {
    tf.setSeed(1);
    const model = { w: new tf.Variable(tf.randomNormal([3, 2])) };
    const optimizer = new tf.Adam({ learningRate: 0.1 });
    const loss = () =>
      x
        .matmul(model.w)
        .add(tf.randomUniform([2]))
        .square()
        .mean();
    const step = tf.trace(() => optimizer.minimize(loss, model));
    for (let i = 0; i < 5; i++) step();
    optimizer.minimize(loss, model);
    return model.w;
  };
  assertClose(native(train), train());
});

test("tapes work across devices, and through loops", () => {
  const power = tf.trace(
    (a) =>
      tf.whileLoop(
        ([i]) => i.less(3),
        ([i, y]) => [i.add(1), y.mul(a).sin()],
        [tf.tensor(0), a],
      )[1],
  );
  const mixed = tf.trace((a) =>
    native(() => tf.withDevice("cpu", () => a.cos()).mul(a)).to(SECOND),
  );
  const gradient = tf.grad((a) => mixed(native(() => power(a))).sum());
  const expected = tf.grad((a) => power(a).cos().mul(power(a)).sum())(x);
  assertClose(gradient(x), expected);
  assertClose(
    native(() => tf.trace(gradient)(x)),
    expected,
  );
});

test("jitCompile goes through XLA", () => {
  const v = new tf.Variable(0);
  const f = tf.trace((a) => (v.assignAdd(1), a.exp().sum()), { jitCompile: true });
  assertClose(
    native(() => f(x)),
    x.exp().sum(),
  );
  assert.equal(v.item(), 1);
  const roots = tf.trace((a) => execute("MatrixSquareRoot", [a]), {
    jitCompile: true,
  });
  assert.throws(() => native(() => roots(tf.eye(2))), /XLA/);
});

test("a function that XLA would not do justice to runs without it", () => {
  const [{ warn }, warnings] = [console, []];
  console.warn = (text) => warnings.push(text);
  const checked = tf.trace((a) => (tf.assert(a.sum().less(0), "too much"), a), {
    jitCompile: true,
  });
  assert.throws(() => native(() => checked(x)), /too much/);
  const cube = (a) =>
    tf.whileLoop(
      ([i]) => i.less(2),
      ([i, y]) => [i.add(1), y.mul(a)],
      [tf.tensor(0), a],
    )[1];
  const gradient = tf.trace(
    tf.grad((a) => cube(a).sum()),
    { jitCompile: true },
  );
  assertClose(
    native(() => gradient(x)),
    x.square().mul(3),
  );
  console.warn = warn;
  assert.match(warnings[0], /without XLA/);
});

test("sizes that tracing left open are checked at inner calls and in loops", () => {
  const open = { signature: [tf.spec([null])] };
  const length = tf.trace((a) => tf.tensor(a.dim(0)), { signature: [tf.spec([3])] });
  const outer = tf.trace((a) => length(a), open);
  const replaced = tf.trace(
    (a) =>
      tf.whileLoop(
        (y) => y.sum().less(1),
        () => a,
        tf.zeros([3]),
      ),
    open,
  );
  for (const f of [outer, tf.trace((a) => outer(a), open), replaced]) {
    assert.equal(
      native(() => f(tf.ones([3])))
        .sum()
        .item(),
      3,
    );
    assert.throws(() => native(() => f(tf.ones([2]))), { code: "INVALID_ARGUMENT" });
  }
});

test("asynchronous calls keep their order, and an endless loop can be cancelled", async () => {
  const total = new tf.Variable(0);
  const add = tf.trace((a) => total.assignAdd(a).read());
  const sums = await Promise.all([1, 2].map((n) => native(() => add.async(tf.tensor(n)))));
  assertClose(tf.stack(sums), tf.tensor([1, 3]));
  const isPositive = (y) => y.greater(0);
  const onCpu = (y) => tf.withDevice("cpu", () => y.abs());
  for (const [turn, options] of [[(y) => y], [onCpu], [(y) => y, { jitCompile: true }]]) {
    const endless = tf.trace(
      (a) => tf.whileLoop(isPositive, (y) => turn(y).add(add(a)), a),
      options,
    );
    const call = native(() => endless.async(tf.tensor(1), { signal: AbortSignal.timeout(200) }));
    await assert.rejects(call, { code: "CANCELLED" });
  }
  assert.equal(native(() => add(tf.tensor(1))).item(), 4);
});

test("a ParallelDevice uses TensorFlow's collectives", () => {
  const replicas = new tf.ParallelDevice(["/cpu:0", SECOND]);
  const packed = replicas.pack([tf.tensor([1, 5]), tf.tensor([3, 4])]);
  for (const [result, expected] of [
    [tf.allReduce(packed, { reduction: "mean" }), [2, 4.5]],
    [tf.allReduce(packed, { reduction: "max" }), [3, 5]],
    [tf.allGather(packed), [1, 5, 3, 4]],
    [tf.broadcastFrom(packed, 1), [3, 4]],
    [tf.broadcastFrom(packed, 0), [1, 5]],
  ]) {
    for (const each of replicas.unpack(result)) assert.deepEqual(each.toArray(), expected);
  }
});

/** Calls `action` on each turn of the event loop until `work` is done. */
async function meanwhile(work, action) {
  let isDone = false;
  const done = work().finally(() => (isDone = true));
  for (; !isDone; await nextTurn()) action();
  await done;
}

test("collectives that overlap keep their own tensors", () => {
  const replicas = new tf.ParallelDevice(["/cpu:0", SECOND]);
  const sum = tf.trace((a) => tf.allReduce(a));
  const [small, large] = [replicas.pack([1, 2]), replicas.pack([10, 20])];
  const work = async () => {
    for (let i = 0; i < 100; i++) assert.equal((await sum.async(small)).item(), 3);
  };
  return meanwhile(work, () => assert.equal(sum(large).item(), 30));
});

test("other code sees a trainer's variables between steps only", async () => {
  const model = { w: new tf.Variable(tf.zeros([2048])) };
  const options = {
    model,
    optimizer: new tf.SGD({ learningRate: 1 }),
    devices: ["/cpu:0", SECOND],
  };
  const trainer = await tf.dataParallel((a) => model.w.sum().mul(a.mean()).neg(), options);
  const work = async () => {
    while (trainer.steps < 20) await trainer.step(tf.ones([2]));
  };
  await meanwhile(work, () =>
    assert.equal(model.w.mean().item(), options.optimizer.iterations.item()),
  );
  assert.equal(model.w.mean().item(), 20);
});

test("any of TensorFlow's ops can be called, exported and imported", () => {
  const invert = (a) => execute("MatrixInverse", [a], { adjoint: true })[0];
  const matrix = tf.tensor([1, 2, 0, 4], { shape: [2, 2] });
  const expected = tf.tensor([1, 0, -0.5, 0.25], { shape: [2, 2] });
  assertClose(
    native(() => invert(matrix)),
    expected,
  );
  assert.throws(() => invert(matrix), { code: "UNIMPLEMENTED" });
  const bytes = native(() => tf.exportFunction(tf.trace(invert).concrete(matrix)));
  const imported = native(() => tf.importFunction(bytes));
  assertClose(
    native(() => imported(matrix)),
    expected,
  );
  assert.throws(() => imported(matrix), /withDevice\("tensorflow"/);
  const [text] = native(() => execute("AsString", [x]));
  assertClose(native(() => execute("StringToNumber", [text]))[0], x);
});

test("such an op may take bytes that are no text, a table, or several variables", async () => {
  const [bytes] = native(() => execute("SerializeTensor", [x]));
  const parse = () => execute("ParseTensor", [bytes], { out_type: "float32" })[0];
  for (const f of [parse, tf.trace(parse)]) assertClose(native(f), x);

  const keys = tf.tensor([1n, 2n]);
  const types = { key_dtype: "int64", value_dtype: "float32" };
  const [table] = native(() => execute("AnonymousMutableHashTable", [], types));
  native(() => execute("LookupTableInsertV2", [table, keys, tf.tensor([7, 8])]));
  const find = tf.trace((k) => execute("LookupTableFindV2", [table, k, tf.tensor(0)])[0]);
  const { signal } = new AbortController();
  assert.deepEqual((await native(() => find.async(keys.add(1), { signal }))).toArray(), [8, 0]);

  const [weight, momentum] = [new tf.Variable(5), new tf.Variable(4)];
  const rest = [1, 1, 0.5].map((value) => tf.tensor(value));
  native(() => execute("ResourceApplyMomentum", [weight.handle, momentum.handle, ...rest]));
  assert.deepEqual([weight.item(), momentum.item()], [2, 3]);
});

test("a model that needs such an op loads there, unless the op has state", async () => {
  const folder = mkdtempSync(join(tmpdir(), "tracefn-"));
  const signatures = native(() => ({
    singular: tf.trace((a) => ({ v: execute("Svd", [a])[2] })).concrete(x),
    random: tf
      .trace((a) => ({ v: execute("RandomGamma", [tf.tensor([1], { dtype: "int32" }), a])[0] }))
      .concrete(x),
  }));
  await tf.save(folder, { signatures });
  assert.deepEqual((await tf.load(folder)).signatures.singular.unsupportedOps, ["Svd"]);
  const { singular, random } = (await native(() => tf.load(folder))).signatures;
  assertClose(
    native(() => singular({ a: x }).v),
    native(() => signatures.singular(x).v),
  );
  assert.deepEqual(random.unsupportedOps, ["RandomGamma"]);
  rmSync(folder, { recursive: true });
});

test("DLPack checks strides, and calls the deleter once", async () => {
  assertClose(tf.fromDLPack(tf.toDLPack(x)), x);
  const { default: koffi } = await import("koffi");
  let deletions = 0;
  const deleter = koffi.register(() => deletions++, koffi.pointer(koffi.proto("void", ["void *"])));
  const copyOf = (type, values) => {
    const address = koffi.alloc(type, values.length);
    koffi.encode(address, type, values, values.length);
    return koffi.address(address);
  };
  const float32OfRank2 = 2n | (2n << 32n) | (32n << 40n) | (1n << 48n);
  const managed = (strides) => {
    const [data, shape] = [copyOf("float", [0, ...x.dataSync()]), copyOf("int64", [2, 3])];
    return copyOf("uint64", [
      data,
      1n,
      float32OfRank2,
      shape,
      copyOf("int64", strides),
      4n,
      0n,
      deleter,
    ]);
  };
  assert.throws(() => tf.fromDLPack(managed([1, 2])), /not row-major/);
  assert.equal(deletions, 0);
  const taken = tf.fromDLPack(managed([3, 1]));
  assertClose(taken, x);
  taken.dispose();
  assert.equal(deletions, 1);
});

test("dropped tensors are freed in a loop that never yields", () => {
  const big = native(() => tf.ones([2 ** 20]));
  const kept = big.mul(3);
  const before = process.memoryUsage.rss();
  for (let i = 0; i < 400; i++) big.add(i);
  assert(process.memoryUsage.rss() - before < 2 ** 30);
  assert.equal(kept.mean().item(), 3);
});

test("so are dropped resources of TensorFlow's own", () => {
  const attrs = { value_dtype: "float32", initial_num_buckets: 2 ** 16 };
  const keys = [tf.tensor(-1n), tf.tensor(-2n)];
  const before = process.memoryUsage.rss();
  // Each takes 768 KiB.
  for (let i = 0; i < 1200; i++)
    native(() => execute("AnonymousMutableDenseHashTable", keys, attrs));
  assert(process.memoryUsage.rss() - before < 2 ** 29);
});

test("tensors and variables outlive a reset", () => {
  const v = native(() => new tf.Variable(x.add(1)).assignAdd(x));
  const f = tf.trace(() => v.assignAdd(x).read());
  native(f);
  tf.resetTensorFlow();
  assertClose(native(f), x.mul(4).add(1));
});
