import * as tf from "tracefn";

export const IMAGE_SHAPE = [224, 224, 3];
const CHANNELS = [3, 64, 128, 256, 256];
const CLASSES = 10;

/** A convolutional classifier with seeded weights. A real server would `load` its model. */
export function makeClassifier(): tf.Traced<(images: tf.Tensor) => tf.Tensor> {
  tf.setSeed(1);
  const filters = CHANNELS.slice(1).map((channels, i) =>
    tf.randomNormal([3, 3, CHANNELS[i], channels], { stddev: Math.sqrt(2 / (9 * CHANNELS[i])) }),
  );
  const head = tf.randomNormal([CHANNELS.at(-1)!, CLASSES], { stddev: 0.05 });

  return tf.trace(function classify(images: tf.Tensor): tf.Tensor {
    let x = images.cast("float32").div(255);
    for (const filter of filters) {
      x = tf.maxPool(tf.conv2d(x, filter, { padding: "same" }).relu(), 2);
    }
    return x
      .mean({ axis: [1, 2] })
      .matmul(head)
      .softmax();
  });
}
