import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import * as tf from "tracefn";
import type { Tensor } from "tracefn";

export const PIXELS = 28 * 28;
export const CLASSES = 10;

export interface Examples {
  /** A row of pixels for each image, from 0 to 1. */
  images: Tensor;
  /** The class of each image. */
  labels: Tensor;
}

/** Reads a gzipped IDX file of bytes: its rank is in byte 3, then come its sizes and its values. */
function readIdx(name: string): Tensor {
  const file = gunzipSync(readFileSync(new URL(`../data/${name}`, import.meta.url)));
  const shape = Array.from({ length: file[3] }, (_, axis) => file.readUInt32BE(4 + 4 * axis));
  return tf.tensor(file.subarray(4 + 4 * shape.length), { shape });
}

export function loadExamples(part: "train" | "test"): Examples {
  return {
    images: readIdx(`${part}-images-idx3-ubyte.gz`).reshape([-1, PIXELS]).cast("float32").div(255),
    labels: readIdx(`${part}-labels-idx1-ubyte.gz`).cast("int64"),
  };
}

export function randomBatch({ images, labels }: Examples, size: number): Examples {
  const rows = tf.randomUniform([size], { maxval: labels.size!, dtype: "int32" });
  return { images: tf.gather(images, rows), labels: tf.gather(labels, rows) };
}
