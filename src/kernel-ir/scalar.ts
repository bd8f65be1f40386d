/** Scalar expressions: what a kernel computes for one element. */
import { byteWidth, type DenseDType, isBigInt, isInteger } from "../abstract/dtype.js";
import { internal } from "../abstract/errors.js";

/**
 * The operations that every device implements. Floats follow IEEE 754, integers wrap, and nothing
 * traps. The 16-bit floats support only `select`, `cast` and `bitcast`.
 */
export type Primitive =
  | ("add" | "sub" | "mul" | "div" | "rem" | "mulAdd" | "neg" | "abs" | "min" | "max")
  | ("sqrt" | "floor" | "ceil" | "trunc" | "round")
  | ("eq" | "ne" | "lt" | "le")
  | ("and" | "or" | "xor" | "not" | "shl" | "shr")
  | ("select" | "selectRare" | "cast" | "bitcast");

/** Functions of float32 and float64 that `math/` expands into primitives. */
export type MathFunction =
  | ("exp" | "expm1" | "log" | "log1p" | "pow" | "sigmoid" | "erf" | "erfc")
  | ("sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "atan2")
  | ("sinh" | "cosh" | "tanh" | "asinh" | "acosh" | "atanh");

/** Where values enter an expression. Each carries a `value` that says which one. */
export type Leaf =
  /** The constant `value`. */
  | "literal"
  /** Operand number `value` of a `map`. */
  | "operand"
  /** In a kernel: its run-time constant number `value`. */
  | "uniform"
  /** In a kernel: the element that its access number `value` points at. */
  | "load"
  /** In a kernel: the int32 index that its access number `value` points at. */
  | "position"
  /** In a kernel: the element of its buffer number `value` at the int32 index `args[0]`. */
  | "lookup";

export type ScalarOp = Primitive | MathFunction | Leaf;

/** A JavaScript value takes the dtype of the expression beside it. */
export type ScalarLike = Scalar | number | bigint | boolean;

export class Scalar {
  constructor(
    readonly op: ScalarOp,
    readonly dtype: DenseDType,
    readonly args: readonly Scalar[] = [],
    readonly value: number | bigint = 0,
  ) {}

  add(other: ScalarLike): Scalar {
    return apply("add", this, other);
  }
  sub(other: ScalarLike): Scalar {
    return apply("sub", this, other);
  }
  mul(other: ScalarLike): Scalar {
    return apply("mul", this, other);
  }
  /** Integers truncate, and give an arbitrary value for a divisor of zero. */
  div(other: ScalarLike): Scalar {
    return apply("div", this, other);
  }
  /** The exact remainder, with the sign of this value. */
  rem(other: ScalarLike): Scalar {
    return apply("rem", this, other);
  }
  /** `this * factor + addend`, rounded once or twice as the device prefers. */
  mulAdd(factor: ScalarLike, addend: ScalarLike): Scalar {
    return apply("mulAdd", this, factor, addend);
  }
  neg(): Scalar {
    return apply("neg", this);
  }
  abs(): Scalar {
    return apply("abs", this);
  }
  /** Passes NaN on. Of two zeros it gives either. */
  min(other: ScalarLike): Scalar {
    return apply("min", this, other);
  }
  /** Passes NaN on. Of two zeros it gives either. */
  max(other: ScalarLike): Scalar {
    return apply("max", this, other);
  }
  sqrt(): Scalar {
    return apply("sqrt", this);
  }
  floor(): Scalar {
    return apply("floor", this);
  }
  ceil(): Scalar {
    return apply("ceil", this);
  }
  trunc(): Scalar {
    return apply("trunc", this);
  }
  /** Halves go to the even neighbour. */
  round(): Scalar {
    return apply("round", this);
  }

  eq(other: ScalarLike): Scalar {
    return new Scalar("eq", "bool", unify([this, other]));
  }
  ne(other: ScalarLike): Scalar {
    return new Scalar("ne", "bool", unify([this, other]));
  }
  lt(other: ScalarLike): Scalar {
    return new Scalar("lt", "bool", unify([this, other]));
  }
  le(other: ScalarLike): Scalar {
    return new Scalar("le", "bool", unify([this, other]));
  }
  gt(other: ScalarLike): Scalar {
    return new Scalar("lt", "bool", unify([other, this]));
  }
  ge(other: ScalarLike): Scalar {
    return new Scalar("le", "bool", unify([other, this]));
  }
  isNaN(): Scalar {
    return this.ne(this);
  }

  /** Like `or`, `xor` and `not`: logical on bools, bitwise on integers. */
  and(other: ScalarLike): Scalar {
    return apply("and", this, other);
  }
  or(other: ScalarLike): Scalar {
    return apply("or", this, other);
  }
  xor(other: ScalarLike): Scalar {
    return apply("xor", this, other);
  }
  not(): Scalar {
    return apply("not", this);
  }
  /** `bits` must be less than the dtype's width. */
  shl(bits: ScalarLike): Scalar {
    return apply("shl", this, bits);
  }
  /** Keeps the sign of a signed dtype. `bits` must be less than the dtype's width. */
  shr(bits: ScalarLike): Scalar {
    return apply("shr", this, bits);
  }

  /** `this ? ifTrue : ifFalse`. One of the two must be an expression, to give the dtype. */
  select(ifTrue: ScalarLike, ifFalse: ScalarLike): Scalar {
    return choose("select", this, ifTrue, ifFalse);
  }
  /** A `select` whose first choice is costly and seldom taken, so a device may skip computing it. */
  selectRare(ifTrue: ScalarLike, ifFalse: ScalarLike): Scalar {
    return choose("selectRare", this, ifTrue, ifFalse);
  }

  /**
   * Converts the value. A float truncates to an integer, and gives an arbitrary one when out of
   * range; an integer wraps; a bool is whether the value is not zero.
   */
  cast(dtype: DenseDType): Scalar {
    if (dtype === this.dtype) return this;
    return new Scalar("cast", dtype, [this]);
  }
  /** The same bits as another dtype of the same width. */
  bitcast(dtype: DenseDType): Scalar {
    if (byteWidth(dtype) !== byteWidth(this.dtype)) {
      throw internal(`${this.dtype} cannot be read as ${dtype}`);
    }
    return dtype === this.dtype ? this : new Scalar("bitcast", dtype, [this]);
  }

  /** A constant of this expression's dtype. */
  like(value: number | bigint | boolean): Scalar {
    return literal(value, this.dtype);
  }
}

export function literal(value: number | bigint | boolean, dtype: DenseDType): Scalar {
  return new Scalar("literal", dtype, [], isBigInt(dtype) ? BigInt(value) : Number(value));
}

/** An operation whose arguments and result have one dtype: `apply("exp", x)`. */
export function apply(op: Primitive | MathFunction, ...args: ScalarLike[]): Scalar {
  const unified = unify(args);
  return new Scalar(op, unified[0].dtype, unified);
}

function choose(op: Primitive, condition: Scalar, ...choices: ScalarLike[]): Scalar {
  if (condition.dtype !== "bool") throw internal(`a condition is ${condition.dtype}, not bool`);
  const unified = unify(choices);
  return new Scalar(op, unified[0].dtype, [condition, ...unified]);
}

function unify(args: readonly ScalarLike[]): Scalar[] {
  const dtype = args.find((arg) => arg instanceof Scalar)?.dtype;
  if (dtype === undefined) throw internal("an expression of constants alone has no dtype");
  return args.map((arg) => {
    if (arg instanceof Scalar) {
      if (arg.dtype !== dtype) throw internal(`an expression mixes ${dtype} and ${arg.dtype}`);
      return arg;
    }
    if (isInteger(dtype) && !Number.isInteger(Number(arg))) throw internal(`${arg} is no ${dtype}`);
    return literal(arg, dtype);
  });
}

/** Rebuilds `root` from its leaves up, passing each node through `replace` once. */
export function rewrite(root: Scalar, replace: (node: Scalar) => Scalar): Scalar {
  const done = new Map<Scalar, Scalar>();
  const visit = (node: Scalar): Scalar => {
    let result = done.get(node);
    if (result === undefined) {
      const args = node.args.map(visit);
      const changed = args.some((arg, i) => arg !== node.args[i]);
      result = replace(changed ? new Scalar(node.op, node.dtype, args, node.value) : node);
      done.set(node, result);
    }
    return result;
  };
  return visit(root);
}

/** Each node under `root` once, after its arguments. */
export function nodesOf(root: Scalar): Scalar[] {
  const nodes = new Set<Scalar>();
  const visit = (node: Scalar): void => {
    if (nodes.has(node)) return;
    node.args.forEach(visit);
    nodes.add(node);
  };
  visit(root);
  return [...nodes];
}

/** Text that is equal for expressions of equal structure. */
export function scalarKey(root: Scalar): string {
  const ids = new Map<Scalar, number>();
  let key = "";
  for (const node of nodesOf(root)) {
    const value = Object.is(node.value, -0) ? "-0" : node.value;
    key += `${node.op}.${node.dtype}.${value}(${node.args.map((arg) => ids.get(arg)).join()})`;
    ids.set(node, ids.size);
  }
  return key;
}

const COSTS: Partial<Record<ScalarOp, number>> = {
  ...{ literal: 0, operand: 0, uniform: 0, bitcast: 0, lookup: 4, div: 4, sqrt: 4, rem: 30 },
  ...{ exp: 22, expm1: 31, log: 25, log1p: 35, pow: 150, sigmoid: 30, erf: 32, erfc: 100 },
  ...{ sin: 58, cos: 58, tan: 90, asin: 32, acos: 35, atan: 35, atan2: 45 },
  ...{ sinh: 58, cosh: 38, tanh: 26, asinh: 52, acosh: 48, atanh: 49 },
};

/** Roughly how many simple instructions an expression takes. */
export function costOf(root: Scalar): number {
  return nodesOf(root).reduce((cost, node) => cost + (COSTS[node.op] ?? 1), 0);
}
