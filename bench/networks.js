/** The larger workloads' networks, as layers. */
import { uniform } from "./data.js";
import { conv, dense, depthwise, layer, layerNorm, plain } from "./layers.js";
import { residual, selfAttention, sequence } from "./layers.js";

export const mlp = () => sequence(dense(784, 256, "relu"), dense(256, 128, "relu"), dense(128, 10));

/** For 28×28 images of one channel. */
export const cnn = () =>
  sequence(
    conv(3, 1, 16, { activation: "relu" }),
    plain("maxPool"),
    conv(3, 16, 32, { activation: "relu" }),
    plain("maxPool"),
    plain("flatten"),
    dense(7 * 7 * 32, 10),
  );

export const convolutions = (depth, channels) =>
  sequence(
    ...Array.from({ length: depth }, () => conv(3, channels, channels, { activation: "relu" })),
  );

export const encoderBlock = (width, heads) =>
  sequence(
    residual(selfAttention(width, heads), dense(width, width)),
    layerNorm(width),
    residual(dense(width, 4 * width), plain("gelu"), dense(4 * width, width)),
    layerNorm(width),
  );

/** From Sandler et al. (2018), table 2: expansion, outputs, blocks, and the first block's stride. */
const MOBILENET_STAGES = [
  [1, 16, 1, 1],
  [6, 24, 2, 2],
  [6, 32, 3, 2],
  [6, 64, 4, 2],
  [6, 96, 3, 1],
  [6, 160, 3, 2],
  [6, 320, 1, 1],
];

/** With its batch norms folded into the convolutions, as a converter leaves it. */
export function mobileNetV2() {
  const activation = "relu6";
  let channels = 32;
  const layers = [conv(3, 3, channels, { stride: 2, activation })];
  for (const [expansion, outputs, blocks, stride] of MOBILENET_STAGES) {
    for (let i = 0; i < blocks; i++, channels = outputs) {
      const wide = channels * expansion;
      const block = sequence(
        ...(expansion > 1 ? [conv(1, channels, wide, { activation })] : []),
        depthwise(3, wide, { stride: i === 0 ? stride : 1, activation }),
        conv(1, wide, outputs),
      );
      layers.push(i === 0 ? block : residual(block));
    }
  }
  const head = [conv(1, channels, 1280, { activation }), plain("globalMean"), dense(1280, 1000)];
  return sequence(...layers, ...head);
}

/** The last output of an LSTM over `[steps, batch, width]`. The gates are in ONNX's order. */
function lstmLoop(op, x, kernel, recurrent, bias) {
  const [steps, batch, width] = x.shape;
  // What does not depend on the state is one product, ahead of the loop.
  const projected = op.dense(op.reshape(x, [steps * batch, width]), kernel, bias, {});
  function step([hidden, cell], row) {
    const gates = op.add(op.matmul(hidden, recurrent), row);
    const [input, output, forget, fresh] = op.split(gates, 4);
    const kept = op.mul(op.sigmoid(forget), cell);
    const next = op.add(kept, op.mul(op.sigmoid(input), op.tanh(fresh)));
    return [op.mul(op.sigmoid(output), op.tanh(next)), next];
  }
  const initial = [op.zeros([batch, width]), op.zeros([batch, width])];
  return op.fold(step, op.reshape(projected, [steps, batch, 4 * width]), initial)[0];
}

/** An engine that has an LSTM operator uses that. */
export function lstm(width) {
  const matrix = uniform([width, 4 * width], Math.sqrt(3 / width));
  return layer(
    { kernel: matrix, recurrent: matrix, bias: uniform([4 * width]) },
    (op, x, { kernel, recurrent, bias }) =>
      op.lstm?.(x, kernel, recurrent, bias) ?? lstmLoop(op, x, kernel, recurrent, bias),
  );
}
