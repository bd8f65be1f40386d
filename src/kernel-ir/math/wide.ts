/**
 * Arithmetic in nearly twice the precision, on unevaluated sums of two floats (Dekker, 1971).
 * It uses `mulAdd` only where fusing makes no difference that counts.
 */
import type { Scalar, ScalarLike } from "../scalar.js";
import { bitsOf, formatOf } from "./float.js";

/** The value `head + tail`, where the tail is the smaller part. */
export interface Wide {
  readonly head: Scalar;
  readonly tail: Scalar;
}

export function widen(x: Scalar): Wide {
  return { head: x, tail: x.like(0) };
}

export function narrow({ head, tail }: Wide): Scalar {
  return head.add(tail);
}

export function exactSum(a: Scalar, b: ScalarLike): Wide {
  const head = a.add(b);
  const fromB = head.sub(a);
  return { head, tail: a.sub(head.sub(fromB)).sub(fromB.sub(b)) };
}

/** `exactSum` in half the steps, where `larger` is zero or has the larger exponent. */
export function orderedSum(larger: Scalar, smaller: Scalar): Wide {
  const head = larger.add(smaller);
  return { head, tail: smaller.sub(head.sub(larger)) };
}

/** The same value, with as much as fits moved into the head. */
export function normalize({ head, tail }: Wide): Wide {
  return orderedSum(head, tail);
}

export function add(a: Wide, b: Scalar): Wide {
  const { head, tail } = exactSum(a.head, b);
  return { head, tail: tail.add(a.tail) };
}

/** Cuts the significand in two. A mask, unlike Dekker's multiplication, cannot overflow. */
export function split(x: Scalar): Wide {
  const mask = -(2 ** Math.ceil((formatOf(x).fractionBits + 1) / 2));
  const head = bitsOf(x).and(mask).bitcast(x.dtype);
  return { head, tail: x.sub(head) };
}

/** The head is the plain product, so it is right even where that is not finite. */
export function product(a: Scalar, b: Scalar): Wide {
  const head = a.mul(b);
  const [p, q] = [split(a), split(b)];
  const rest = p.head.mul(q.head).sub(head);
  return { head, tail: p.tail.mulAdd(q.tail, p.tail.mulAdd(q.head, p.head.mulAdd(q.tail, rest))) };
}

export function multiply(a: Wide, b: Wide): Wide {
  const { head, tail } = product(a.head, b.head);
  return { head, tail: a.head.mulAdd(b.tail, a.tail.mulAdd(b.head, tail)) };
}

/** The divisor must be normalized. */
export function divide(a: Wide, b: Wide): Wide {
  const head = a.head.div(b.head);
  const undone = product(head, b.head);
  const remainder = a.head.sub(undone.head).sub(undone.tail).add(a.tail).sub(head.mul(b.tail));
  return { head, tail: remainder.div(b.head) };
}
