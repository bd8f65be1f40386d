/** A reference interpreter for the primitives that the math functions expand into. */
import { STORAGE_ARRAYS } from "../../../src/abstract/dtype.js";
import { nodesOf, type Scalar } from "../../../src/kernel-ir/scalar.js";

const scratch = new ArrayBuffer(8);
const views = Object.fromEntries(
  Object.entries(STORAGE_ARRAYS).map(([dtype, array]) => [dtype, new array(scratch, 0, 1)]),
);

function halves(x) {
  const head = x * 134217729 - (x * 134217729 - x);
  return [head, x - head];
}

function fusedMulAdd(a, b, c) {
  const [product, [ah, al], [bh, bl]] = [a * b, halves(a), halves(b)];
  const sum = product + c;
  const lost = product - (sum - (sum - product)) + (c - (sum - product));
  const error = lost + (ah * bh - product + ah * bl + al * bh + al * bl);
  return error ? sum + error : sum;
}

const PRIMITIVES = {
  ...{ add: (a, b) => a + b, sub: (a, b) => a - b, mul: (a, b) => a * b, div: (a, b) => a / b },
  ...{
    neg: (a) => -a,
    abs: Math.abs,
    min: (a, b) => Math.min(a, b),
    max: (a, b) => Math.max(a, b),
  },
  ...{ sqrt: Math.sqrt, trunc: Math.trunc },
  round: (a) => (Math.abs(a % 1) === 0.5 ? 2 * Math.round(a / 2) : Math.round(a)),
  ...{ eq: (a, b) => a === b, ne: (a, b) => a !== b, lt: (a, b) => a < b, le: (a, b) => a <= b },
  ...{ and: (a, b) => a & b, or: (a, b) => a | b, xor: (a, b) => a ^ b, not: (a) => !a },
  ...{ shl: (a, b) => a << b, shr: (a, b) => a >> b },
  ...{ select: (c, a, b) => (c ? a : b), selectRare: (c, a, b) => (c ? a : b) },
};

function operation(node: Scalar, fused: boolean) {
  const [from, to] = [views[node.args[0]?.dtype], views[node.dtype]];
  switch (node.op) {
    case "literal":
      return () => node.value;
    case "cast":
      return (a) => (typeof a === "bigint" ? Number(BigInt.asIntN(32, a)) : a);
    case "bitcast":
      return (a) => ((from[0] = a), to[0]);
    case "mulAdd":
      return fused ? fusedMulAdd : (a, b, c) => ((to[0] = a * b), to[0] + c);
    default:
      return PRIMITIVES[node.op];
  }
}

export function evaluator(root: Scalar, fused: boolean): (...operands: number[]) => number {
  const nodes = nodesOf(root);
  const steps = nodes.map((node) => ({
    node,
    run: operation(node, fused),
    args: node.args.map((arg) => nodes.indexOf(arg)),
    view: views[node.dtype],
  }));
  return (...operands) => {
    const values = [];
    for (const { node, run, args, view } of steps) {
      if (node.op === "operand") view[0] = operands[Number(node.value)];
      else view[0] = run(values[args[0]], values[args[1]], values[args[2]]);
      values.push(view[0]);
    }
    return values.at(-1);
  };
}
