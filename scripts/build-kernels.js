// Assembles the kernels of common ops and layers into the package, so that they need no Binaryen.
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { Storage } from "../dist/abstract/storage.js";
import * as tf from "../dist/index.js";
import { setDevice } from "../dist/runtime/eager-context.js";
import { assemble } from "../dist/wasm-kernels/assembler.js";
import { emitKernel } from "../dist/wasm-kernels/emit/kernels.js";
import { packageFile } from "../dist/abstract/package-files.js";
import { SHIPPED_KERNELS, shippedFile } from "../dist/wasm-kernels/shipped-kernels.js";
import { useCommonLayers } from "./common-layers.js";
import { useCommonTraining } from "./common-training.js";

const UNARY = `neg abs square sqrt rsqrt exp log sin cos erf tanh sigmoid relu floor round
  softmax logSoftmax transpose`;
const BINARY = `add sub mul div pow maximum minimum squaredDifference
  equal notEqual less lessEqual greater greaterEqual`;
const REDUCTIONS = "sum mean max min argmax argmin";

const named = (names) => names.split(/\s+/).map((name) => tf[name]);
const blank = (shape, dtype) =>
  tf.tensor(new Array(shape.reduce((a, b) => a * b, 1)).fill(0), { shape, dtype });

function useCommonOps() {
  const [scalar, row, column, matrix] = [[], [16], [8, 1], [8, 16]].map((shape) => blank(shape));
  const pairs = [
    [matrix, matrix],
    [matrix, scalar],
    [scalar, matrix],
    [matrix, row],
    [matrix, column],
  ];
  for (const op of named(UNARY)) op(matrix);
  for (const op of named(BINARY)) for (const pair of pairs) op(...pair);
  for (const op of named(REDUCTIONS)) for (const axis of [undefined, 0, 1]) op(matrix, { axis });
  for (const dtype of ["int32", "int64", "uint8", "bool", "float64"])
    matrix.cast(dtype).cast("float32");
  for (const dtype of ["float32", "int32"]) tf.zeros([16], { dtype }).add(1);
  tf.where(matrix.less(0), matrix, matrix);
  tf.range(16);
  tf.randomUniform([16]);
  tf.randomNormal([16]);
}

/** A device that only notes the text of each kernel, and gives results without meaning. */
const texts = new Set();
setDevice({
  home: null,
  lacks: [],
  store: (array) => Storage.of(array.slice()),
  load({ steps, buffers, results }) {
    for (const { kernel } of steps.filter(({ kind }) => kind === "loop")) {
      for (const relaxedSimd of [false, true]) texts.add(emitKernel(kernel, { relaxedSimd }));
    }
    const resultOf = ({ bytes, storage, index }, inputs) =>
      (storage ?? inputs[index])?.retain() ?? Storage.of(new Uint8Array(bytes));
    return { run: (inputs) => results.map((buffer) => resultOf(buffers[buffer], inputs)) };
  },
});
useCommonOps();
useCommonLayers(tf);
useCommonTraining(tf);

const folder = packageFile(`${SHIPPED_KERNELS}/`);
const files = new Map([...texts].map((text) => [shippedFile(text).href, text]));
mkdirSync(folder, { recursive: true });
for (const name of readdirSync(folder)) {
  if (!files.has(new URL(name, folder).href)) rmSync(new URL(name, folder));
}
for (const [href, text] of files) {
  if (!existsSync(new URL(href))) writeFileSync(new URL(href), assemble(text));
}
