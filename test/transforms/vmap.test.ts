import { describe, expect, jest, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { graphsOf } from "../../src/tracing/graph.js";
import { ints, sample } from "../support/data.js";
import { expectClose, expectError } from "../support/expect.js";

/** What `vmap(f)` must give. */
function loop(f, ...batches: tf.Tensor[]) {
  const rows = batches.map((batch) => batch.unstack());
  return tf.stack(rows[0].map((_, n) => f(...rows.map((row) => row[n]))));
}

const anyBatch = (batches: tf.Tensor[]) =>
  batches.map(({ shape, dtype }) => tf.spec(shape.with(0, null), dtype));

/** Checks `vmap(f)` eagerly, under a trace with an unknown batch size, and around a trace. */
function expectLikeLoop(f, ...batches: tf.Tensor[]) {
  const expected = loop(f, ...batches);
  const signature = anyBatch(batches);
  for (const run of [tf.vmap(f), tf.trace(tf.vmap(f), { signature }), tf.vmap(tf.trace(f))]) {
    expectClose(run(...batches), expected);
  }
}

function opsIn(graph): string[] {
  return graph.nodes.flatMap((node) => [node.op.name, ...graphsOf(node).flatMap(opsIn)]);
}

/** A loop over the examples collects its results in a list. */
function loops(f, ...batches: tf.Tensor[]) {
  const { graph } = tf.trace(tf.vmap(f)).concrete(...anyBatch(batches)).closure;
  return opsIn(graph).includes("TensorListStack");
}

const matrix = tf.tensor([
  [1, 2, 3],
  [4, 5, 6],
]);

describe("axes", () => {
  test("the function runs once, and sees one example", () => {
    const f = jest.fn((x: tf.Tensor) => x.sum().add(x.shape[0]!).add(tf.size(x).cast("float32")));
    expectClose(tf.vmap(f)(matrix), [12, 21]);
    expect(f).toHaveBeenCalledTimes(1);
  });

  test("inAxes and outAxes nest", () => {
    const f = ({ x, scale }, [shift], power) => ({ y: x.mul(scale).add(shift).pow(power), scale });
    const mapped = tf.vmap(f, {
      inAxes: [{ x: -1, scale: null }, 0, null],
      outAxes: { y: 1, scale: null },
    });
    const { y, scale } = mapped({ x: matrix, scale: tf.tensor(2) }, [tf.tensor([0, 1, 2])], 2);
    expectClose(y, [
      [4, 25, 64],
      [64, 121, 196],
    ]);
    expectClose(scale, 2);
  });

  test("a shared result is repeated, and a variable is mapped by its value", () => {
    const w = new tf.Variable([7, 8]);
    const [same, own, nothing] = tf.vmap((x: tf.Tensor) => [w, x.neg(), null] as const)(w);
    expectClose(same, tf.stack([w, w]));
    expectClose(own, [-7, -8]);
    expect(nothing).toBeNull();
  });

  test("an empty batch gives empty results", () => {
    const f = (x, i) =>
      tf.cond(
        x.sum().greater(0),
        () => x.at(i),
        () => x.reshape([-1, 1]).max(),
      );
    expect(tf.vmap(f)(tf.zeros([0, 3]), tf.zeros([0], { dtype: "int32" })).shape).toEqual([0]);
  });

  test("it works without sizes, and without ranks", () => {
    const f = tf.grad((x: tf.Tensor) => x.mul(x.mean({ axis: 0 })).sum());
    for (const shape of [[null, null], null]) {
      expectClose(tf.trace(tf.vmap(f), { signature: [tf.spec(shape)] })(matrix), loop(f, matrix));
    }
  });
});

describe("composition", () => {
  test("a pooling's gradient without ranks", () => {
    const f = tf.grad((x: tf.Tensor) => tf.avgPool(x, 2).square().sum());
    const images = sample([2, 1, 2, 2, 1]);
    expectClose(tf.trace(tf.vmap(f), { signature: [tf.spec(null)] })(images), loop(f, images));
  });

  test("with itself", () => {
    const outer = (a, b) => tf.vmap((x) => tf.vmap(tf.trace((y) => x.mul(y)))(b))(a);
    expectClose(outer(tf.tensor([1, 10]), tf.tensor([1, 2, 3])), [
      [1, 2, 3],
      [10, 20, 30],
    ]);
    expectLikeLoop(outer, matrix, matrix);
  });

  test("per-example gradients by variables need no loop", () => {
    const model = {
      filter: new tf.Variable(sample([2, 2, 1, 2])),
      w: new tf.Variable(sample([8, 3])),
      table: new tf.Variable(sample([3, 3])),
    };
    const loss = tf.trace(({ filter, w, table }, image, label) => {
      const features = tf.conv2d(image.expandDims(0), filter, { padding: "same" }).relu();
      const logits = tf.maxPool(features, 2).reshape([1, -1]).matmul(w).add(table.gather(label));
      return tf.sparseSoftmaxCrossEntropyWithLogits(label.reshape([1]), logits).sum();
    });
    const gradients = (image, label) =>
      tf.concat(
        Object.values(tf.grad(loss)(model, image, label)).map((g) => g.reshape([-1])),
        0,
      );
    const batches = [sample([3, 4, 4, 1]), ints([2, 0, 1])];
    expectLikeLoop(gradients, ...batches);
    expect(loops(gradients, ...batches)).toBe(false);
  });

  test("under a tape", () => {
    const w = new tf.Variable([1, 2, 3]);
    const f = tf.trace((x: tf.Tensor) => x.mul(w).square().sum());
    const tape = new tf.GradientTape().watch(matrix);
    const [byW, byX] = tape.gradient(
      tape.record(() => tf.vmap(f)(matrix)),
      [w, matrix],
    );
    expectClose(byW!, [34, 116, 270]);
    expectClose(byX!, matrix.mul([2, 8, 18]));
  });

  test("over the seeds of a tape", () => {
    const x = tf.tensor([1, 2]);
    const tape = new tf.GradientTape().watch(x);
    const y = tape.record(() => x.mul(x.sum()));
    expectClose(tf.vmap((seed: tf.Tensor) => tape.gradient(y, x, { seed })!)(tf.eye(2)), [
      [4, 1],
      [2, 5],
    ]);
  });

  test("with jvp, in either order", () => {
    const f = (x: tf.Tensor) =>
      tf.cond(
        x.sum().greater(9),
        () => x.softmax(),
        () => x.cumprod(),
      );
    const slope = (x, v) => tf.jvp(f, x, v)[1];
    const directions = sample([2, 3]);
    expectLikeLoop(slope, matrix, directions);
    expectClose(tf.jvp(tf.vmap(f), matrix, directions)[1], loop(slope, matrix, directions));
  });

  test("an imported function is one call of one cached graph", () => {
    const concrete = tf.trace((x: tf.Tensor) => x.cumsum().tanh()).concrete(tf.spec([null]));
    const imported = tf.importFunction(tf.exportFunction(concrete));
    expectLikeLoop(imported, matrix);
    const twice = tf.trace(tf.vmap((x) => imported(imported(x)))).concrete(matrix);
    const [first, second, ...others] = twice.closure.graph.nodes.flatMap(graphsOf);
    expect([first === second, others]).toEqual([true, []]);
  });

  test("a batched size falls back to a loop", () => {
    const f = (x, start) => x.slice([start], [2]);
    expectLikeLoop(f, matrix, ints([1, 0]));
    expect(loops(f, matrix, ints([1, 0]))).toBe(true);
  });
});

describe("control flow", () => {
  const table = tf.tensor([10, 20, 30]);
  const lookUp = (i) =>
    tf.cond(
      i.less(3),
      () => table.gather(i),
      () => -1,
    );
  const halve = (x) =>
    tf.whileLoop(
      (y) => y.greater(1),
      (y) => y.mul(y).div(x.add(1)),
      x,
    );
  const root = (x) =>
    tf.cond(
      x.greater(0),
      () => x.sqrt(),
      () => x.neg(),
    );

  test("a branch does not fail for an example that does not take it", () => {
    expectLikeLoop(lookUp, ints([7, 1, 3, 2]));
    expectLikeLoop(lookUp, ints([7, 8]));
    expect(loops(lookUp, ints([7]))).toBe(false);
  });

  test("nor does one that does not fit the shapes", () => {
    const third = (x) =>
      tf.cond(
        tf.size(x).greater(2),
        () => x.at(2),
        () => x.sum(),
      );
    const traced = tf.trace(third, { signature: [tf.spec([null])] });
    expectClose(tf.vmap(traced)(matrix.transpose()), [5, 7, 9]);
  });

  test("switchCase takes the last branch for an index out of range", () => {
    const f = (i, x) => tf.switchCase(i, [() => x.neg(), () => tf.tensor(0), () => x.square()]);
    expectLikeLoop(f, ints([0, 1, 2, -1, 9]), tf.tensor([1, 2, 3, 4, 5]));
  });

  test("a loop runs until all are done, and not past anyone's end", () => {
    const tail = (start) =>
      tf.whileLoop(
        ([i]) => i.less(3),
        ([i, sum]) => [i.add(1), sum.add(table.gather(i))],
        [start, 0],
      )[1];
    expectLikeLoop(tail, ints([5, 0, 2, 3]));
    expect(loops(tail, ints([5]))).toBe(false);
  });

  test("a test that becomes batched on a later turn", () => {
    const f = (x) =>
      tf.whileLoop(
        (sum) => sum.less(4),
        (sum) => sum.add(x),
        0,
      );
    expectLikeLoop(f, tf.tensor([1, 3, 5]));
  });

  test("a scan and its gradient stay one loop each", () => {
    const w = new tf.Variable([0.5, -1]);
    const run = (x) => tf.scan((h, row) => h.mul(w).add(row).tanh(), x, tf.zeros([2])).sum();
    const byW = (x) => tf.grad(() => run(x))(w);
    const batch = sample([3, 4, 2]);
    expectLikeLoop(byW, batch);
    const { graph } = tf.trace(tf.vmap(byW)).concrete(...anyBatch([batch])).closure;
    expect(opsIn(graph).filter((op) => op.endsWith("While"))).toHaveLength(2);
  });

  test("lists may differ in length, and start from shared items", () => {
    const f = (x, n) => {
      const start = tf.TensorList.from(table).set(1, x);
      const list = tf.whileLoop(
        (l) => n.greater(l.length),
        (l) => l.push(x),
        start,
      );
      return list.get(n.sub(1)).add(list.length);
    };
    expectLikeLoop(f, tf.tensor([1, 2, 3]), ints([1, 2, 5]));
  });

  test.each([
    ["cond", root, tf.tensor([4, -9, 0])],
    ["whileLoop", halve, tf.tensor([0.5, 3, 9])],
    ["scan", (x) => tf.scan((a, row) => a.mul(row), x, 1).sum(), matrix],
  ])("gradients of %s, inside and outside", (_, f, x) => {
    expectLikeLoop(tf.grad(f), x);
    const total = tf.grad((all: tf.Tensor) => tf.vmap(f)(all).sum());
    for (const run of [total, tf.trace(total)]) expectClose(run(x), loop(tf.grad(f), x));
  });
});

describe("effects", () => {
  test("each example draws its own numbers, in one draw", () => {
    const draw = () => tf.randomUniform([2]);
    const x = tf.zeros([8]);
    const branched = (y) => tf.cond(y.equal(0), draw, () => tf.zeros([2]));
    const runs = [draw, tf.trace(draw), branched, () => tf.vmap(draw)(x)].map((f) => tf.vmap(f));
    tf.setSeed(1);
    const numbers = runs.flatMap((run) => [...run(x).dataSync()]);
    expect(new Set(numbers).size).toBe(3 * 16 + 128);
    tf.setSeed(1);
    expectClose(tf.trace(runs[0])(x).reshape([-1]), numbers.slice(0, 16));
    expect(loops(draw, x)).toBe(false);
  });

  test("a shared assignment happens once, and a message shows the whole batch", () => {
    const calls = new tf.Variable(0);
    const log = jest.spyOn(console, "log").mockImplementation(() => {});
    tf.vmap((x) => [calls.assignAdd(1), tf.print("x is", x)])(tf.tensor([1, 2]));
    expect([calls.item(), log.mock.calls]).toEqual([1, [["x is [1, 2]"]]]);
    log.mockClear();
    tf.vmap((x) =>
      tf.cond(
        x.greater(1),
        () => tf.print(x),
        () => {},
      ),
    )(tf.tensor([1, 2, 3]));
    expect(log.mock.calls).toEqual([["2"], ["3"]]);
    log.mockRestore();
  });

  test("an assertion must hold for every example", () => {
    const f = tf.vmap((x: tf.Tensor) => tf.assert(x.less(2), "too large"));
    expectError(() => f(tf.tensor([1, 2])), "INVALID_ARGUMENT", "too large");
  });
});

describe("mistakes", () => {
  const add = tf.vmap((x: tf.Tensor, y: tf.Tensor) => x.add(y));

  test("sizes that disagree", () => {
    const signature = [tf.spec([null, 3]), tf.spec([null])];
    for (const run of [add, tf.trace(add, { signature })]) {
      const message = /arguments\[0\] has 2 examples and arguments\[1\] has 1/;
      expectError(() => run(matrix, tf.ones([1])), "INVALID_ARGUMENT", "vmap", message);
    }
  });

  test.each([
    [() => add(matrix, tf.tensor(1)), "arguments[1] is float32[], which has no axis"],
    [() => add(matrix, 1 as never), "null in inAxes"],
    [() => tf.vmap(tf.add, { inAxes: [0] })(matrix, matrix), "1 entries for 2 arguments"],
    [() => tf.vmap(tf.neg, { inAxes: null })(matrix), "no argument is mapped"],
    [() => tf.vmap(tf.neg, { inAxes: 2 })(matrix), "axis 2 is out of range"],
    [() => tf.vmap(tf.neg, { axis: 1 } as never), "inAxes"],
    [() => tf.vmap(tf.neg, { inAxes: 0.5 }), "integers and nulls"],
    [() => tf.vmap(tf.neg, { outAxes: null })(matrix), "result differs between the examples"],
    [() => tf.vmap((x: tf.Tensor) => x.sum().item())(matrix), "item() cannot read a batched"],
    [() => tf.vmap((x: tf.Tensor) => x.add([1, 2]))(matrix), "shapes [3] and [2]"],
    [() => tf.vmap((x: tf.Tensor) => tf.where(x.greater(2)))(matrix), "one shape for all examples"],
    [() => tf.vmap((x: tf.Tensor) => tf.where(x))(tf.zeros([0, 2])), "vmap() has no example"],
    [() => tf.vmap((i) => tf.unsortedSegmentSum([1], i, 2))(ints([[2], [0]])), "out of range"],
  ])("bad input %#", (action, message) => {
    expectError(action, "INVALID_ARGUMENT", message);
  });

  test("a tape on the other side of vmap", () => {
    const w = new tf.Variable(2);
    const [outer, inner] = [new tf.GradientTape(), new tf.GradientTape()];
    const within = tf.vmap((x: tf.Tensor) => outer.gradient(x.mul(w), w));
    expectError(() => outer.record(() => within(matrix)), "FAILED_PRECONDITION", "the same side");
    const y = tf.vmap((x: tf.Tensor) => inner.record(() => x.mul(w)))(matrix);
    expectError(() => inner.gradient(y, w), "FAILED_PRECONDITION", "the same side");
  });

  test("a batched value in a variable", () => {
    const v = new tf.Variable(0);
    const assign = (x) => void v.assign(x);
    const sometimes = (x) =>
      tf.cond(
        x.greater(1),
        () => assign(1),
        () => {},
      );
    for (const f of [assign, tf.trace(assign), (x) => new tf.Variable(x), sometimes]) {
      expectError(() => tf.vmap(f)(tf.tensor([1, 2])), "FAILED_PRECONDITION", "vmap()");
    }
    expect(v.item()).toBe(0);
  });

  test("a batched tensor that escapes", () => {
    let kept: tf.Tensor;
    const doubled = tf.trace(() => kept.mul(2));
    const f = tf.vmap((x: tf.Tensor) => ((kept = x), doubled()));
    expectClose(f(tf.tensor([1, 2])), [2, 4]);
    expectClose(f(tf.tensor([3, 4])), [6, 8]);
    for (const use of [() => kept.neg(), () => kept.item(), doubled]) {
      expectError(use, "FAILED_PRECONDITION", "escaped from vmap()");
    }
  });
});
