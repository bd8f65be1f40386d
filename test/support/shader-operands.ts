/** Seeded operands for the tests of shaders. */
import { sizeOf } from "../../src/abstract/shape.js";
import { constant, map } from "../../src/kernel-ir/compute.js";
import { convolve } from "../../src/kernel-ir/convolution.js";
import { multiplyMatrices } from "../../src/kernel-ir/matmul.js";
import { permute } from "../../src/kernel-ir/views.js";
import { randomStream } from "./data.js";

export const random = randomStream(6);
export const times = (length, make) => Array.from({ length }, (_, i) => make(i));
export const below = (limit) => Math.floor(random() * limit);
export const filled = (shape, dtype, draw) => constant(times(sizeOf(shape), draw), dtype, shape);
export const floats = (shape) => filled(shape, "float32", () => 4 * random() - 2);
/** Sums of these are exact in any order. */
export const small = (shape, dtype = "float32") =>
  filled(shape, dtype, () => (dtype === "bool" ? random() < 0.99 : below(9)));
export const indices = (shape, limit) => filled(shape, "int32", () => below(limit));

export function axis(input, size, stride, padding, dilation = 1) {
  const output = Math.floor((input + 2 * padding - (size - 1) * dilation - 1) / stride) + 1;
  return { input, output, size, stride, dilation, padding };
}

/** A bias and a bound, as a map that a routine can take in. */
export function withEpilogue(x) {
  return map([x, small(x.shape.slice(-1), x.dtype)], (x, bias) => x.sub(bias).max(5));
}

/** A transposed factor lies in memory with its last two axes swapped. */
export function product(
  [m, k, n],
  { batches = [[], []], transposed = [false, false], dtype = "float32" } = {},
) {
  const factorOf = ([rows, columns], i) => {
    const batch = batches[i];
    if (!transposed[i]) return small([...batch, rows, columns], dtype);
    const order = [...batch.keys(), batch.length + 1, batch.length];
    return permute(small([...batch, columns, rows], dtype), order);
  };
  return multiplyMatrices(factorOf([m, k], 0), factorOf([k, n], 1));
}

/** The output and the two gradients. */
export function convolutions(batch, y, x, [inputChannels, outputChannels, groups]) {
  const input = small([batch, y.input, x.input, inputChannels]);
  const output = small([batch, y.output, x.output, outputChannels]);
  const filter = small([y.size, x.size, inputChannels / groups, outputChannels]);
  const operands = {
    output: [input, filter],
    inputGradient: [output, filter],
    filterGradient: [input, output],
  };
  return Object.entries(operands).map(([computes, pair]) =>
    convolve(computes as never, pair, { batch, y, x, groups, inputChannels, outputChannels }),
  );
}
