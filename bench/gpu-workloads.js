/** The workloads of workloads.js, at sizes that fill a large GPU. A software adapter gets small ones. */
import { image, uniform } from "./data.js";
import { layerNorm, plain } from "./layers.js";
import { cnn, convolutions, encoderBlock, lstm, mlp, mobileNetV2 } from "./networks.js";
import { inference, training } from "./workloads.js";

export function gpuWorkloads(isSoftware) {
  const size = (large, small) => (isSoftware ? small : large);
  const [side, rows, tokens, width] = [
    size(4096, 512),
    size(16384, 256),
    size(2048, 128),
    size(1024, 128),
  ];
  const [images, digits] = [size(32, 1), size(2048, 16)];
  const table = uniform([rows, 2048], 4);
  return [
    {
      name: `matmul ${side}³`,
      inputs: { a: uniform([side, side]), b: uniform([side, side]) },
      program: (op, { a, b }) => op.matmul(a, b),
      side,
    },
    {
      name: `skinny matmul 32×${side} by ${side}×${2 * side}`,
      inputs: { a: uniform([32, side]) },
      weights: { b: uniform([side, 2 * side]) },
      program: (op, { a, b }) => op.matmul(a, b),
    },
    {
      name: `GELU with bias and residual, ${rows}×2048`,
      inputs: { x: table },
      weights: { bias: uniform([2048]) },
      program: (op, { x, bias }) => op.add(op.gelu(op.add(x, bias)), x),
    },
    inference(`softmax ${rows}×2048`, table, plain("softmax")),
    inference(`layer norm ${rows}×2048`, table, layerNorm(2048)),
    inference(`MLP 784-256-128-10, batch ${2 * rows}`, uniform([2 * rows, 784]), mlp()),
    inference(
      `encoder block, ${tokens} tokens of ${width}`,
      uniform([tokens, width]),
      encoderBlock(width, 8),
    ),
    inference(`MobileNetV2, batch ${images}`, image([images, 224, 224, 3]), mobileNetV2()),
    inference(
      `four 3×3 convolutions, ${images}×56×56×${width / 8}`,
      image([images, 56, 56, width / 8]),
      convolutions(4, width / 8),
      { resultShape: [images, 56, 56, width / 8] },
    ),
    inference(
      `LSTM of ${width / 2}, 64 steps, batch ${8 * images}`,
      uniform([64, 8 * images, width / 2]),
      lstm(width / 2),
    ),
    training(`training step of the MLP, batch ${rows}`, uniform([rows, 784]), mlp()),
    training(`training step of a CNN, batch ${digits}`, image([digits, 28, 28, 1]), cnn()),
  ];
}
