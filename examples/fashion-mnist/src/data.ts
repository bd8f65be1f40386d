import * as tf from "tracefn";
import type { Tensor } from "tracefn";
import { inRepository, readIdx } from "../../shared/files.ts";

export const PIXELS = 28 * 28;
export const CLASSES = 10;

export interface Examples {
  /** A row of pixels for each image, from 0 to 1. */
  images: Tensor;
  /** The class of each image. */
  labels: Tensor;
}

export function loadExamples(part: "train" | "test"): Examples {
  const prefix = inRepository(`examples/fashion-mnist/data/${part}`);
  return {
    images: readIdx(`${prefix}-images-idx3-ubyte.gz`)
      .reshape([-1, PIXELS])
      .cast("float32")
      .div(255),
    labels: readIdx(`${prefix}-labels-idx1-ubyte.gz`).cast("int64"),
  };
}

export function randomBatch({ images, labels }: Examples, size: number): Examples {
  const rows = tf.randomUniform([size], { maxval: labels.size!, dtype: "int32" });
  return { images: tf.gather(images, rows), labels: tf.gather(labels, rows) };
}
