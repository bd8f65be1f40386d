/**
 * Traces the layers that networks are commonly made of, so that their fused kernels can ship. A
 * kernel does not depend on sizes, nor on which routine feeds it, so small examples serve for all.
 */
const CHANNELS = 16;
/** Rows this long, as a vocabulary's, are reduced in blocks: with a part left over, and without. */
const LONG_ROWS = [5000, 8192];

export function useCommonLayers(tf) {
  // No two are equal, since equal constants merge, and the kernel is then another.
  let made = 0;
  const filled = (...shape) =>
    tf.tensor(new Float32Array(shape.reduce((a, b) => a * b, 1)).fill(++made), { shape });
  const [scale, offset, mean, variance] = Array.from({ length: 4 }, () => filled(CHANNELS));
  const [weights, filter] = [filled(CHANNELS, CHANNELS), filled(3, 3, CHANNELS, CHANNELS)];
  const use = (layer, ...shape) => tf.trace(layer)(filled(...shape));
  const dense = (x) => x.matmul(weights);
  const convolve = (x) => tf.conv2d(x, filter, { padding: "same" });

  const none = (x) => x;
  const biased = (x) => x.add(offset);
  const layerNorm = (x) => tf.layerNorm(x, { scale, offset });
  const affines = [
    none,
    biased,
    (x) => x.mul(scale).add(offset),
    (x) => tf.batchNorm(x, mean, variance, { scale, offset }),
  ];
  const activations = [
    ...[none, tf.relu, tf.relu6, tf.leakyRelu, tf.elu, tf.silu, tf.sigmoid, tf.tanh, tf.gelu],
    (x) => tf.gelu(x, { approximate: true }),
  ];

  const heads = [tf.softmax, tf.logSoftmax, (x) => x.argmax({ axis: -1 })];

  // The sum of a residual is written in either order.
  const joins = [(y, x) => y.add(x), (y, x) => x.add(y)];
  for (const rows of [1, 8]) {
    for (const affine of affines) {
      for (const activation of activations) {
        use((x) => activation(affine(dense(x))), rows, CHANNELS);
      }
      for (const join of joins) {
        for (const activation of [none, tf.relu, tf.relu6]) {
          use((x) => activation(join(affine(dense(x)), x)), rows, CHANNELS);
        }
      }
    }
    for (const head of [...heads, layerNorm]) {
      for (const affine of [none, biased]) use((x) => head(affine(dense(x))), rows, CHANNELS);
    }
    for (const length of LONG_ROWS) {
      for (const head of heads) use(head, rows, length);
    }
    for (const join of joins) use((x) => layerNorm(join(biased(dense(x)), x)), rows, CHANNELS);
  }

  for (const activation of [...activations, layerNorm]) {
    use(activation, 8, CHANNELS);
    for (const join of joins) use((x) => join(activation(biased(x)), x), 8, CHANNELS);
  }

  const border = [0, 1, 1, 0].map((size) => [size, size]);
  const afterImages = [
    (x) => x.mean({ axis: [1, 2] }),
    (x) => tf.maxPool(x, 2),
    (x) => tf.avgPool(x, 2),
    (x) => tf.pad(x, border),
    (x) => tf.concat([x, x], 3),
  ];
  for (const batch of [1, 2]) {
    for (const after of afterImages) {
      for (const affine of affines) {
        for (const activation of [none, tf.relu, tf.relu6]) {
          use((x) => after(activation(affine(convolve(x)))), batch, 6, 6, CHANNELS);
        }
      }
    }
  }

  for (const batch of [1, 2]) {
    for (const causal of [false, true]) {
      const swap = (x) => x.transpose([0, 2, 1, 3]);
      const project = (x) => x.matmul(filled(CHANNELS, CHANNELS)).add(filled(CHANNELS));
      const byHead = (x) => swap(project(x).reshape([batch, 8, 2, -1]));
      const attend = (x) => tf.attention(byHead(x), byHead(x), byHead(x), { causal });
      use((x) => dense(swap(attend(x)).reshape(x.shape)), batch, 8, CHANNELS);
    }
  }
}
