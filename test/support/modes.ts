import * as tf from "../../src/index.js";

type Wrap = <F extends (...args: never[]) => unknown>(f: F) => F;

const asIs: Wrap = (f) => f;
const traced: Wrap = (f) => tf.trace(f) as never;

/** Where a transform stands to a trace: `inner` wraps the function, and `outer` its derivative. */
export const MODES: [name: string, inner: Wrap, outer: Wrap][] = [
  ["eager", asIs, asIs],
  ["around a traced call", traced, asIs],
  ["inside a trace", asIs, traced],
];

export const doubles = (values) => tf.tensor(values, { dtype: "float64" });

/** The derivative of a function of one scalar, by each mode. */
export const forward = (f) => (x) => tf.jvp(f, x, tf.onesLike(x))[1] as tf.Tensor;
export const reverse = (f) => (x) => tf.grad(f)(x) as tf.Tensor;

/** Matches the position of the line that calls it. */
export function thisLine() {
  const [, file, line] = /([\w.-]+):(\d+):\d+\)?$/.exec(new Error().stack!.split("\n")[2])!;
  return `${file}:${line}:`;
}
