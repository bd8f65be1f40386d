/** What a long-lived program does, over and over. Nothing is disposed of, and each chore checks itself. */
import assert from "node:assert/strict";
import { setImmediate } from "node:timers/promises";
import * as tf from "tracefn";

const UNARY = ["tanh", "sigmoid", "relu", "abs", "neg", "sin", "cos"];
const BINARY = ["add", "sub", "mul", "maximum", "minimum"];
const WIDTH = 64;

function assertClose(actual, expected) {
  const error = actual.sub(expected).abs().max().item();
  assert.ok(error < 1e-3, `the results differ by ${error}`);
}

const hasCode = (code) => (error) => error instanceof tf.TraceFnError && error.code === code;

/**
 * Gives the chores by name. `below(n)` draws a whole number. With `isNarrow`, shapes and kernels
 * come from a few, so that the caches stop growing within seconds.
 */
export function makeChores(below, isNarrow) {
  const size = (most) => (isNarrow ? most - below(2) : 1 + below(most));
  const pick = (items) => items[below(items.length)];
  const batch = (most = 300) => tf.randomNormal([size(most), WIDTH]);
  const matrix = () => tf.randomNormal([WIDTH, WIDTH], { stddev: 0.1 });

  const weights = new tf.Variable(matrix());
  const layer = (x) => x.matmul(weights).tanh().softmax();
  const [byShape, anyShape] = [{}, { signature: [tf.spec([null, WIDTH])] }].map((options) =>
    tf.trace(layer, options),
  );
  const applied = tf.trace((x, fn) => fn(x));
  const row = tf.trace((x, index) => tf.gather(x.mul(2), index));
  const counter = new tf.Variable(0);
  const endless = tf.trace((x) =>
    tf.whileLoop(
      (y) => y.abs().min().greaterEqual(0),
      (y) => (counter.assignAdd(1), y.matmul(weights).tanh()),
      x,
    ),
  );

  return {
    shapes() {
      // Some are large enough for threads, and for the census.
      const x = batch(below(8) === 0 ? 5000 : 300);
      assertClose(pick([byShape, anyShape])(x), layer(x));
    },

    closures() {
      const [x, captured, scale] = [batch(), matrix(), below(1e6) / 1e6];
      const fn = (y) => y.matmul(captured).mul(scale);
      assertClose(below(2) ? tf.trace(fn)(x) : applied(x, fn), fn(x));
    },

    training() {
      const model = [new tf.Variable(matrix()), new tf.Variable(tf.zeros([WIDTH]))];
      const optimizer = new (pick([tf.SGD, tf.Adam]))();
      const loss = (x) => x.matmul(model[0]).add(model[1]).square().mean();
      const step = (x) => optimizer.minimize(() => loss(x), model);
      const [x, run] = [batch(), below(2) ? tf.trace(step) : step];
      const [first, , last] = [run(x), run(x), run(x)];
      assert.ok(last.item() < first.item(), "the loss did not fall");
    },

    kernels() {
      const steps = Array.from({ length: isNarrow ? 1 : 3 }, () => [pick(UNARY), pick(BINARY)]);
      const fn = (x) => steps.reduce((y, [unary, binary]) => tf[binary](tf[unary](y), x), x);
      const x = batch();
      assertClose(tf.trace(fn)(x), fn(x));
    },

    gradients() {
      const [x, direction] = [batch(40), below(1e6) / 1e6];
      const loss = (y) => pick([layer, byShape, anyShape])(y).square().sum();
      const gradient = tf.grad(loss)(x);
      const [, tangent] = tf.jvp(loss, [x], [tf.fill(x.shape, direction)]);
      assertClose(tangent, gradient.sum().mul(direction));
      assertClose(tf.vmap(tf.grad((y) => loss(y.reshape([1, WIDTH]))))(x), gradient);
    },

    loops() {
      const [x, decay] = [batch(20), below(1e6) / 1e6];
      const fn = (y) =>
        tf.scan((sum, item) => sum.mul(decay).add(item), y, tf.zeros([WIDTH])).sum();
      assertClose(tf.trace(tf.grad(fn))(x), tf.grad(fn)(x));
    },

    imports() {
      const [x, captured] = [batch(), matrix()];
      const fn = (y) => y.matmul(captured).relu();
      const concrete = tf.trace(fn, { name: `f${below(1e9)}` }).concrete(tf.spec([null, WIDTH]));
      assertClose(tf.importFunction(tf.exportFunction(concrete))(x), fn(x));
    },

    errors() {
      const x = batch();
      const isInvalid = hasCode("INVALID_ARGUMENT");
      assert.throws(() => x.matmul(tf.zeros([WIDTH + size(1000), 2])), isInvalid);
      assert.throws(() => tf.trace((y) => y.exp().reshape([-1, x.size + 1]))(x), isInvalid);
      assert.throws(() => row(x, tf.tensor(1000 + below(1e6), { dtype: "int32" })), isInvalid);
      assert.throws(() => tf.grad((y) => (y.exp(), assert.fail("the user's")))(x), /the user's/);
      assert.throws(() => tf.zeros([2 ** 30], { dtype: "float64" }), hasCode("RESOURCE_EXHAUSTED"));
    },

    async cancellations() {
      const [x, controller] = [batch(), new AbortController()];
      const cancelled = [x, x].map((y) => endless.async(y, { signal: controller.signal }));
      const next = anyShape.async(x);
      if (below(2)) await setImmediate();
      controller.abort();
      await Promise.all(cancelled.map((call) => assert.rejects(call, hasCode("CANCELLED"))));
      assertClose(await next, layer(x));
      assert.equal(counter.item(), 0);
    },
  };
}
