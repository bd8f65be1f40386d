/** The routines at seeded, ragged sizes: alone, in bands, and with packed weights. */
import { expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { randomStream, sample } from "./data.js";

/** Gives a function and the shapes of its inputs. `size(n)` is from 1 to `n`. */
type Layer = (size: (most: number) => number) => [(...xs: tf.Tensor[]) => tf.Tensor, ...number[][]];

const windowOf = (size) => ({
  strides: size(2),
  padding: size(2) === 1 ? ("same" as const) : ("valid" as const),
});
const imagesOf = (size, channels) => [size(3), 3 + size(9), 3 + size(9), channels];

const LAYERS: Record<string, Layer> = {
  network(size) {
    const [m, k, n] = [size(150), size(70), size(70)];
    return [(x, w, b) => x.matmul(w).add(b).relu().softmax(), [m, k], [k, n], [n]];
  },
  "few rows"(size) {
    const k = size(2500);
    return [(x, w) => x.matmul(w), [size(9), k], [k, size(21)]];
  },
  "transposed products"(size) {
    const [batch, k] = [size(3), size(40)];
    return [(a, b) => tf.einsum("bki,bjk->bij", a, b), [batch, k, size(30)], [batch, size(30), k]];
  },
  attention: (size) => [
    (x) => tf.attention(x, x, tf.layerNorm(x), { causal: true }),
    [size(3), size(90), size(19)],
  ],
  convolution(size) {
    const [window, channels] = [windowOf(size), size(11)];
    const filter = [size(4), size(4), channels, size(21)];
    return [(x, w) => tf.conv2d(x, w, window).relu(), imagesOf(size, channels), filter];
  },
  Winograd(size) {
    const channels = 15 + size(8);
    const filter = [3, 3, channels, 15 + size(8)];
    return [(x, w) => tf.conv2d(x, w, { padding: "same" }), imagesOf(size, channels), filter];
  },
  depthwise(size) {
    const [window, channels, side] = [windowOf(size), size(37), 1 + size(3)];
    const filter = [side, side, channels, size(2)];
    return [(x, w) => tf.depthwiseConv2d(x, w, window).relu(), imagesOf(size, channels), filter];
  },
  pooling(size) {
    const [window, side] = [windowOf(size), size(3)];
    const pool = (x) => tf.maxPool(x, side, window).add(tf.avgPool(x, side, window));
    return [pool, imagesOf(size, size(37))];
  },
  "scans and sorts": (size) => [
    (x) => tf.topK(x.cumsum({ axis: 0 }).cumsum({ axis: 1 }), 3).values.add(x.sort().max()),
    [size(20), 2 + size(150)],
  ],
};

export function testCheckedLayers(rounds: number) {
  test.each(Object.keys(LAYERS))("%s at ragged sizes", (name) => {
    const random = randomStream(name.length);
    for (let round = 0; round < rounds; round++) {
      const [fn, ...shapes] = LAYERS[name]((most) => 1 + Math.floor(random() * most));
      const dtype = round % 3 === 2 ? "float64" : "float32";
      const inputs = shapes.map((shape) => sample(shape, { dtype, low: -0.5, high: 0.5 }));
      const [first, ...weights] = inputs;
      const gradients = tf.trace(
        tf.grad((xs: tf.Tensor[]) =>
          fn(...xs)
            .square()
            .sum(),
        ),
      )(inputs);
      // As constants, the weights are packed.
      const packed = tf.trace((x: tf.Tensor) => fn(x, ...weights))(first);
      expect(
        packed
          .sub(fn(...inputs))
          .abs()
          .max()
          .item(),
      ).toBeLessThan(1e-3);
      expect(gradients.map((dx) => tf.isFinite(dx).all().item())).not.toContain(false);
    }
  });
}
