/** What the schedules of convolution and pooling share: `native/emscripten/window.h`. */
import type { WindowAxis } from "../../kernel-ir/routine.js";

export function axisWords({
  input,
  output,
  size,
  stride,
  dilation,
  padding,
}: WindowAxis): number[] {
  return [input, output, size, stride, dilation, padding];
}

/**
 * The windows that cover one input are `outputs` apart, and each meets it `taps` earlier in the
 * window than the one before.
 */
export function coveringSteps({ stride, dilation }: WindowAxis): { outputs: number; taps: number } {
  const common = greatestCommonDivisor(stride, dilation);
  return { outputs: dilation / common, taps: stride / common };
}

export function greatestCommonDivisor(a: number, b: number): number {
  return b === 0 ? a : greatestCommonDivisor(b, a % b);
}
