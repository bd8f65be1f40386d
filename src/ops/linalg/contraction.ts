/** Lowers Einsum to views, sums and at most one matrix product. */
import { type Shape, sizeOf, stridesOf } from "../../abstract/shape.js";
import { assemble, map, reduce, uniform } from "../../kernel-ir/compute.js";
import { denseLayout, type Layout } from "../../kernel-ir/layout.js";
import { multiplyMatrices } from "../../kernel-ir/matmul.js";
import type { Value } from "../../kernel-ir/value.js";
import { reshape, view } from "../../kernel-ir/views.js";
import { distinct, type Equation, labelAxes, type Subscripts } from "./equation.js";

/** A value with a label for each axis. */
interface Term {
  readonly value: Value;
  readonly labels: Subscripts;
}

/** Walks the axes in `order`, and those that share a label together, along their diagonal. */
function layoutOf(shape: Shape, labels: Subscripts, order: Subscripts): Layout {
  const strides = stridesOf(shape);
  const stride = (label: string): number =>
    strides.reduce((sum, step, axis) => (labels[axis] === label ? sum + step : sum), 0);
  const sizes = order.map((label) => shape[labels.indexOf(label)] ?? 1);
  return { shape: sizes, offset: 0, strides: order.map(stride) };
}

/** A label that the term lacks gets an axis of size 1. */
function arrange({ value, labels }: Term, order: Subscripts): Value {
  return view(value, layoutOf(value.shape, labels, order));
}

function sumAllBut(term: Term, kept: Subscripts): Term {
  const order = distinct(term.labels);
  const axes = order.flatMap((label, axis) => (kept.includes(label) ? [] : axis));
  return {
    value: reduce("add", arrange(term, order), axes),
    labels: order.filter((label) => kept.includes(label)),
  };
}

/** Multiplies two terms, and sums over the labels that both have and the output has not. */
function multiply(a: Term, b: Term, output: Subscripts): Term {
  const shared = a.labels.filter((label) => b.labels.includes(label));
  const batch = output.filter((label) => shared.includes(label));
  const inner = shared.filter((label) => !output.includes(label));
  const [rows, columns] = [a, b].map(({ labels }) => labels.filter((l) => !shared.includes(l)));
  const sizes = (term: Term, labels: Subscripts): Shape =>
    layoutOf(term.value.shape, term.labels, labels).shape;
  const [m, k, n] = [sizes(a, rows), sizes(a, inner), sizes(b, columns)];

  if (sizeOf(k) === 1 || sizeOf(m) * sizeOf(n) === 1) {
    // Outer and dot products have no tile to reuse, and as maps they fuse with their neighbours.
    const labels = [...output, ...inner];
    const value = map([arrange(a, labels), arrange(b, labels)], (x, y) => x.mul(y));
    return sumAllBut({ value, labels }, output);
  }
  const matrices = (term: Term, down: Subscripts, across: Subscripts): Value =>
    reshape(arrange(term, [...batch, ...down, ...across]), [
      ...sizes(term, batch),
      ...[down, across].map((labels) => sizeOf(sizes(term, labels))),
    ]);
  const product = multiplyMatrices(matrices(a, rows, inner), matrices(b, inner, columns));
  return {
    value: reshape(product, [...product.shape.slice(0, -2), ...m, ...n]),
    labels: [...batch, ...rows, ...columns],
  };
}

export function contract(equation: Equation, operands: readonly Value[], shape: Shape): Value {
  const labels = labelAxes(equation.output, shape.length);
  const order = distinct(labels);
  const [a, b] = operands.map((value, i) => ({
    value,
    labels: labelAxes(equation.inputs[i], value.shape.length),
  }));
  const result = b
    ? multiply(sumAllBut(a, [...order, ...b.labels]), sumAllBut(b, [...order, ...a.labels]), order)
    : sumAllBut(a, order);
  const value = arrange(result, order);
  if (order.length === labels.length) return value;
  return assemble({ dtype: value.dtype, shape }, [
    { value: uniform(0, value.dtype), target: denseLayout(shape) },
    { value, target: layoutOf(shape, labels, order) },
  ]);
}
