/** Where tensors lie and ops run, with a GPU beside the CPU. */
import { afterEach, describe, expect, jest, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { Channel } from "../../src/webgpu/channel.js";
import { expectClose, expectError } from "../support/expect.js";

const onGpu = <T>(fn: () => T) => tf.withDevice("gpu", fn);
const placed = (fn) => tf.reportPlacement(fn).ops.map(({ op, device }) => `${op} ${device}`);

/** The commands that `fn` sends to the GPU's thread and waits for. */
function waitsOf(fn) {
  const ask = jest.spyOn(Channel.prototype, "ask");
  fn();
  return ask.mock.calls.map(([command]) => command);
}

afterEach(() => {
  jest.restoreAllMocks();
  tf.configure({ devicePolicy: "silent", maxGpuBytes: Infinity });
});

test("the list names the CPU, and the adapter and whether it is software", () => {
  const [cpu, gpu] = tf.listDevices();
  expect([cpu.name, gpu.name]).toEqual(["cpu", "gpu"]);
  expect(gpu.isSoftware).toBe(/llvmpipe/.test(gpu.description));
  expectError(() => tf.withDevice("gpu:7", () => 0), "NOT_FOUND", '"gpu:7"', "listDevices()");
  expect(tf.withDevice("gpu:0", () => tf.ones([2])).device).toBe("gpu");
});

describe("a tensor", () => {
  test("is made and computed where withDevice says, also after an await", async () => {
    const x = tf.tensor([1, 2]);
    const pending = onGpu(async () => {
      await x.add(x).data();
      return [tf.tensor([1]), x.add(x), tf.withDevice("cpu", () => x.add(x))];
    });
    expect(x.add(x).device).toBe("cpu");
    expect((await pending).map(({ device }) => device)).toEqual(["gpu", "gpu", "cpu"]);
    expect(x.device).toBe("cpu");
  });

  test("draws ops to its device outside any withDevice", () => {
    const y = tf.tensor([1, 2]).add(tf.tensor([3, 4]).to("gpu"));
    expect([y.device, y.toArray(), y.to("cpu").device]).toEqual(["gpu", [4, 6], "cpu"]);
  });

  test("passes its gradient back through to(), onto its own device", () => {
    const slope = tf.grad((x: tf.Tensor) => x.to("gpu").square().sum())(tf.tensor([1, 2]));
    expect([slope.device, slope.toArray()]).toEqual(["cpu", [2, 4]]);
    const cube = (x) => x.to("gpu").pow(3);
    expectClose(tf.grad(tf.grad(cube))(tf.tensor(2)), 12);
    expectClose(tf.jvp(cube, [tf.tensor(2)], [tf.tensor(1)])[1], 12);
    expectClose(tf.vmap(tf.grad(cube))(tf.tensor([1, 2])), [3, 12]);
  });

  test("is read without blocking, as it was when the read began", async () => {
    const v = onGpu(() => new tf.Variable(tf.ones([2])).assignAdd([1, 2]));
    const doubled = v.add(v);
    let reads;
    expect(waitsOf(() => (reads = [v.data(), doubled.data()]))).toEqual([]);
    v.assignAdd([1, 1]);
    doubled.dispose();
    expect(v.toArray()).toEqual([3, 4]);
    expect((await Promise.all(reads)).map((values) => [...values])).toEqual([
      [2, 3],
      [4, 6],
    ]);
  });

  test.each(["bool", "uint8", "int16", "int64", "float16"] as const)(
    "of %s survives the way there and back",
    (dtype) => {
      const x = tf.range(5001).floorMod(7).cast(dtype);
      expectClose(onGpu(() => x.reverse(0)).to("cpu"), x.reverse(0), 0);
    },
  );
});

test("a variable's copy on another device is never stale, and never written over", () => {
  const v = new tf.Variable(tf.ones([2000]));
  const total = () => onGpu(() => v.sum()).item();
  expect(total()).toBe(2000);
  v.assignAdd(tf.ones([2000]));
  expect(total()).toBe(4000);
  onGpu(() => v.assignAdd(tf.ones([2000])));
  const before = v.read();
  tf.withDevice("cpu", () => v.assignAdd(tf.ones([2000])));
  expect([v.device, total(), tf.withDevice("cpu", () => before.sum()).item()]).toEqual([
    "cpu",
    8000,
    6000,
  ]);
});

describe("a traced call", () => {
  test("keeps its variables on the GPU, and waits for nothing", () => {
    const w = new tf.Variable(tf.zeros([4]));
    const optimizer = new tf.Adam({ learningRate: 0.1 });
    const step = tf.trace((x) => optimizer.minimize(() => w.sub(x).square().sum(), [w]));
    const x = tf.tensor([1, 2, 3, 4]);
    onGpu(() => [step(x), step(x)]);
    expect(waitsOf(() => onGpu(() => Array.from({ length: 300 }, () => step(x))))).toEqual([]);
    expect(w.device).toBe("gpu");
    expectClose(w.read(), x, 1e-3);
  });

  test("runs a counted loop, and its gradient, without waiting for a turn", () => {
    const total = (xs) => tf.scan((sum, x) => sum.mul(x).sin(), xs, tf.ones([2])).sum();
    const slope = tf.trace(tf.grad(total));
    const [short, long] = [3, 40].map((turns) => tf.ones([turns, 2]));
    for (const xs of [short, long])
      expectClose(
        onGpu(() => slope(xs)),
        slope(xs),
      );
    expect(waitsOf(() => onGpu(() => slope(long)))).toEqual(
      waitsOf(() => onGpu(() => slope(short))),
    );
  });

  test("waits only once for the checks of a loop's counter, and still fails past the end", () => {
    const total = tf.trace((rows, count) => {
      const start = { i: tf.tensor(0, { dtype: "int32" }), sum: tf.zeros([2]) };
      const turn = ({ i, sum }) => ({ i: i.add(1), sum: sum.add(rows.gather(i)) });
      return tf.whileLoop(({ i }) => i.less(count), turn, start).sum;
    });
    const rows = onGpu(() => tf.ones([9, 2]));
    expectClose(total(rows, 9), [9, 9]);
    expect(waitsOf(() => total(rows.add(1), 9)).filter((x) => x === "read")).toEqual([]);
    for (let i = 0; i < 2; i++) expectError(() => total(rows, 10), "INVALID_ARGUMENT", "index 9");
  });

  test("fails where the CPU does, and leaves its variables as the CPU does", () => {
    const [before, after] = [0, 0].map((x) => new tf.Variable(x));
    const fn = tf.trace((i) => {
      before.assignAdd(1);
      after.assign(tf.gather([1, 2], i));
    });
    expectError(
      () => onGpu(() => fn(tf.tensor(2, { dtype: "int32" }))),
      "INVALID_ARGUMENT",
      "Gather",
      "gpu-device.test",
    );
    expect([before.item(), after.item()]).toEqual([1, 0]);
  });

  test("obeys withDevice and to() inside it, under a gradient too", () => {
    const fn = tf.trace((x) =>
      onGpu(() => x.exp())
        .to("cpu")
        .sin(),
    );
    const x = tf.tensor([0.5]);
    expect(placed(() => fn(x))).toEqual(["Exp gpu", "Snapshot cpu", "Sin cpu"]);
    expect(placed(() => onGpu(() => fn(x)))).toEqual(["Exp gpu", "Snapshot cpu", "Sin gpu"]);
    const slope = tf.grad((x: tf.Tensor) => fn(x).sum());
    expect(placed(() => slope(x))).toContain("Exp gpu");
    expectClose(slope(x), [Math.exp(0.5) * Math.cos(Math.exp(0.5))]);
  });
});

describe("float64", () => {
  const mixed = (x) => {
    const wide = x.cast("float64");
    const narrow = x.exp();
    const wider = wide.exp();
    return [narrow.neg(), wider.cast("float32")];
  };
  const x = onGpu(() => tf.tensor([1]));

  test("runs on the CPU, in one crossing, and the report says why", () => {
    const report = tf.reportPlacement(() => tf.trace(mixed)(x));
    expect(report.ops.map(({ op, device }) => `${op} ${device}`)).toEqual([
      "Cast cpu",
      "Exp cpu",
      "Cast cpu",
      "Exp gpu",
      "Neg gpu",
    ]);
    expect(String(report)).toMatch(
      /3 on cpu, 2 on gpu\n {2}Cast \(float64\) on cpu: .*no float64 .*gpu-device.test/,
    );
    expect(onGpu(() => tf.tensor(1, { dtype: "float64" }).exp()).item()).toBeCloseTo(Math.E, 15);
  });

  test.each([
    ["eager", (x) => x.cast("float64")],
    ["traced", tf.trace(mixed)],
  ])("is an error, or one warning, by policy: %s", (_, fn) => {
    tf.configure({ devicePolicy: "error" });
    expectError(
      () => onGpu(() => fn(x)),
      "FAILED_PRECONDITION",
      "Cast",
      "no float64",
      "gpu-device.test",
    );
    tf.configure({ devicePolicy: "warn" });
    const warn = jest.spyOn(console, "warn").mockImplementation(() => {});
    const counts = [1, 2].map(() => (onGpu(() => fn(x)), warn.mock.calls.length));
    expect(counts[0]).toBeGreaterThan(0);
    expect(counts[1]).toBe(counts[0]);
  });
});

test("an op without a shader runs on the CPU, and the rest of its call on the GPU", () => {
  const boxes = tf.tensor([
    [0, 0, 1, 1],
    [0, 0, 1, 1],
    [2, 2, 3, 3],
  ]);
  const fn = tf.trace((scores) => tf.nonMaxSuppression(boxes, scores.neg(), 3));
  const scores = tf.tensor([-1, -3, -2]);
  const { ops } = tf.reportPlacement(() =>
    expect(onGpu(() => fn(scores)).toArray()).toEqual([1, 2]),
  );
  expect(ops[0]).toMatchObject({ op: "Neg", device: "gpu" });
  expect(ops.filter(({ device }) => device === "cpu")).toMatchObject([
    { reason: expect.stringMatching("no shader") },
  ]);
});

test("the policy covers inputs on another device, but not numbers, sizes or to()", () => {
  const x = tf.tensor([1, 2]);
  tf.configure({ devicePolicy: "error" });
  expectError(
    () => onGpu(() => x.neg()),
    "FAILED_PRECONDITION",
    'from "cpu" to "gpu"',
    'to("gpu")',
  );
  const y = x.to("gpu").add(1).reshape([2, 1]);
  expectError(
    () => tf.withDevice("cpu", () => y.neg()),
    "FAILED_PRECONDITION",
    'from "gpu" to "cpu"',
  );
  expect(onGpu(() => y.add(tf.randomUniform([1]))).device).toBe("gpu");
  expectError(() => tf.configure({ devicePolicy: "loud" }), "INVALID_ARGUMENT", '"warn"');
});

test("the policy lets gradients, constant results and moves of any kind pass", () => {
  const x = tf.tensor([1, 2]);
  const y = x.to("gpu");
  const v = new tf.Variable(x);
  const moved = (x) => x.to("gpu").mul(y).mean();
  tf.configure({ devicePolicy: "error" });
  expectClose(tf.grad((y) => y.mul(y).mean())(y), [1, 2]);
  expectClose(tf.grad(moved)(x), [0.5, 1]);
  expectClose(
    onGpu(() => tf.trace(moved)(x)),
    2.5,
  );
  expectClose(tf.trace(tf.zerosLike)(y).add(y), [1, 2]);
  expectClose(tf.trace((y) => y.add(tf.tensor([1, 2])))(y), [2, 4]);
  expect(v.assign(v.to("gpu")).device).toBe("gpu");
  expectError(() => tf.trace((x) => x.add(y))(x), "FAILED_PRECONDITION", 'from "cpu" to "gpu"');
});

test("numbers and random state that the GPU has used draw no later op there", () => {
  const x = tf.tensor([1, 2]);
  const noisy = () => x.add(tf.randomUniform([2]));
  for (const fn of [() => x.add(17.5), noisy, tf.trace(noisy)]) {
    expect([onGpu(fn).device, fn().device]).toEqual(["gpu", "cpu"]);
  }
});

test("a gradient runs where its op did, and a trace does not keep its first caller's device", () => {
  const x = tf.tensor([1, 2]);
  const square = (x) => x.mul(x).sum();
  const inside = (x) => onGpu(() => square(x));
  for (const slope of [tf.grad(inside), tf.trace(tf.grad(inside)), tf.grad(tf.trace(inside))]) {
    expect(placed(() => expectClose(slope(x), [2, 4]))).not.toContain("Mul cpu");
  }
  const shift = tf.trace((x) => x.add(tf.tensor([1, 2])));
  for (const fn of [shift, tf.trace(tf.grad(square)), tf.grad(tf.trace(square))]) {
    expect([onGpu(() => fn(x)).device, fn(x).device]).toEqual(["gpu", "cpu"]);
  }
  expect(tf.trace(() => x.to("gpu"))().device).toBe("gpu");
});

describe("memory", () => {
  const MIB = 2 ** 20;

  test("stays bounded in a loop that never yields, and what is kept stays right", () => {
    const sizes = new Map();
    let most = 0;
    for (const method of ["tell", "ask"]) {
      const real = Channel.prototype[method];
      jest.spyOn(Channel.prototype, method).mockImplementation(function (command, ...args) {
        if (/create/i.test(command)) sizes.set(args[0], args[1]);
        if (command === "destroy") sizes.delete(args[0]);
        most = Math.max(
          most,
          [...sizes.values()].reduce((a, b) => a + b, 0),
        );
        return real.call(this, command, ...args);
      });
    }
    const { isSoftware } = tf.listDevices()[1];
    const [turns, bound] = isSoftware ? [200, 300 * MIB] : [1600, 2400 * MIB];
    let x = onGpu(() => tf.zeros([MIB]));
    const kept = [];
    for (let i = 0; i < turns; i++) {
      x = x.add(1);
      if (i % (turns / 4) === 0) kept.push(x);
    }
    expect(most).toBeLessThan(bound);
    expect(kept.map((each) => each.max().item())).toEqual(
      [0, 1, 2, 3].map((i) => (i * turns) / 4 + 1),
    );
  });

  test("holds more live tensors than its limit, refuses a call that cannot fit, and goes on", () => {
    tf.configure({ maxGpuBytes: 32 * MIB });
    const all = Array.from({ length: 16 }, (_, i) => onGpu(() => tf.fill([MIB], i)));
    expect(all.map((x) => x.max().item())).toEqual(all.map((_, i) => i));
    expectError(() => tf.addN(all), "RESOURCE_EXHAUSTED", "the GPU's memory of at most 32 MiB");
    expect(tf.addN(all.slice(0, 4)).min().item()).toBe(6);
  });

  test("refuses a tensor that the adapter cannot bind", () => {
    const huge = () => onGpu(() => tf.ones([2 ** 31 - 2], { dtype: "int64" }));
    expectError(huge, "RESOURCE_EXHAUSTED", "can bind at once");
  });
});
