/** Traces the training steps of plain networks, so that their fused kernels can ship. */
const [SIDE, CHANNELS, CLASSES] = [6, 16, 10];
/** The gradient of a mean is folded into a constant for a small batch, and not for a large one. */
const BATCHES = [8, 128];

export function useCommonTraining(tf) {
  for (const batch of BATCHES) train(tf, batch);
}

function train(tf, batch) {
  const learningRate = 0.1;
  const optimizers = [
    () => new tf.SGD({ learningRate }),
    () => new tf.SGD({ learningRate, momentum: 0.9 }),
    () => new tf.Adam({ learningRate }),
    () => new tf.AdamW({ learningRate }),
  ];
  const losses = [
    [tf.softmaxCrossEntropyWithLogits, tf.zeros([batch, CLASSES])],
    [tf.sparseSoftmaxCrossEntropyWithLogits, tf.zeros([batch], { dtype: "int32" })],
    [tf.meanSquaredError, tf.zeros([batch, CLASSES])],
  ];
  const images = tf.zeros([batch, SIDE, SIDE, CHANNELS]);
  const variables = (...shapes) => shapes.map((shape) => new tf.Variable(tf.zeros(shape)));
  const dense = (x, [kernel, bias]) => x.reshape([batch, -1]).matmul(kernel).add(bias);
  const convolve = (x, [filter, bias]) => tf.conv2d(x, filter, { padding: "same" }).add(bias);
  // Each has its weights, the number of its outputs, and its function.
  const hiddenLayers = [
    [
      variables([SIDE * SIDE * CHANNELS, CHANNELS], [CHANNELS]),
      CHANNELS,
      (x, w) => dense(x, w).relu(),
    ],
    [
      variables([3, 3, CHANNELS, CHANNELS], [CHANNELS]),
      (SIDE / 2) ** 2 * CHANNELS,
      (x, w) => tf.maxPool(convolve(x, w).relu(), 2),
    ],
  ];

  for (const [weights, outputs, hidden] of hiddenLayers) {
    const head = variables([outputs, CLASSES], [CLASSES]);
    for (const [loss, labels] of losses) {
      for (const makeOptimizer of optimizers) {
        const optimizer = makeOptimizer();
        const lossOf = (x, y) => loss(y, dense(hidden(x, weights), head)).mean();
        tf.trace((x, y) => optimizer.minimize(() => lossOf(x, y), [weights, head]))(images, labels);
      }
    }
  }
}
