/** JavaScript's operators, for operands that may be symbolic. */
import type { Tensor } from "../../abstract/tensor.js";
import * as ops from "../../ops/functions.js";
import { BIGINT_OPERATORS, difference } from "./bigints.js";
import { branch, overOptions, satisfies, type Truth } from "./branch.js";
import { originOf } from "./callees.js";
import { guardPrimitive, hasKey } from "./contents.js";
import { checkIdentityIsKnown } from "./identity.js";
import { type Binary, float, NUMBER_OPERATORS } from "./numbers.js";
import { toKey } from "./properties.js";
import { isObject } from "./state.js";
import { isKind, isUndecided, kindOf, narrowed } from "./symbolic.js";
import { Symbolic, tensorOf } from "./symbolic.js";

/** The operands may be anything. These types only let the compiler accept each operator. */
const NATIVE: Readonly<Record<string, (a: number, b: number) => unknown>> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "%": (a, b) => a % b,
  "**": (a, b) => a ** b,
  "&": (a, b) => a & b,
  "|": (a, b) => a | b,
  "^": (a, b) => a ^ b,
  "<<": (a, b) => a << b,
  ">>": (a, b) => a >> b,
  ">>>": (a, b) => a >>> b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "==": (a, b) => a == b,
  "===": (a, b) => a === b,
};

const COMPARISONS: Readonly<Record<string, Binary | undefined>> = {
  "<": ops.less,
  "<=": ops.lessEqual,
  ">": ops.greater,
  ">=": ops.greaterEqual,
  "==": ops.equal,
  "===": ops.equal,
};

export function truthOf(value: unknown): Truth {
  return satisfies(value, (option) => {
    if (!isUndecided(option)) return Boolean(option);
    if (kindOf(option) === "boolean") return option as Symbolic;
    // NaN is neither above nor below 0.
    const x = tensorOf(option);
    return new Symbolic(x.greater(0).logicalOr(x.less(0)));
  });
}

export function not(value: unknown): Truth {
  const truth = truthOf(value);
  if (typeof truth === "boolean") return !truth;
  const { wrapped, fact } = truth;
  return new Symbolic(
    wrapped.logicalNot(),
    fact && { tag: fact.tag, ifTrue: fact.ifFalse, ifFalse: fact.ifTrue },
  );
}

export function isNullish(value: unknown): Truth {
  return satisfies(value, (option) => option == null);
}

/** `&&`, `||` and `??`, which give one of their operands. */
export function logical(operator: string, left: unknown, right: () => unknown): unknown {
  if (operator === "??") return branch(isNullish(left), right, () => narrowed(left));
  const isBoolean = kindOf(left) === "boolean";
  const kept = (): unknown => (isBoolean ? operator === "||" : narrowed(left));
  return operator === "&&"
    ? branch(truthOf(left), right, kept)
    : branch(truthOf(left), kept, right);
}

/** The float64 of `Number(value)`. */
export function numberOf(value: unknown): Tensor {
  if (!isUndecided(value)) return float(Number(value));
  return kindOf(value) === "number" ? tensorOf(value) : tensorOf(value).cast("float64");
}

/** What an operator makes of an object before it looks at the types. */
function primitiveOf(value: unknown): unknown {
  if (isUndecided(value) || !isObject(value)) return value;
  const own = value.valueOf();
  return isUndecided(own) || !isObject(own) ? own : (value as unknown as string) + "";
}

function compare(operator: string, left: unknown, right: unknown): Truth {
  if (!isUndecided(left) && !isUndecided(right)) {
    if (operator.startsWith("==")) checkIdentityIsKnown(left, right);
    return NATIVE[operator](left as number, right as number) as boolean;
  }
  if (operator === "===" && kindOf(left) !== kindOf(right)) return false;
  if (operator === "==" && (left == null || right == null)) return false;
  const [a, b] = [left, right].map(primitiveOf);
  const [isBigA, isBigB] = [a, b].map((value) => kindOf(value) === "bigint");
  const op = COMPARISONS[operator]!;
  if (isBigA && isBigB) return new Symbolic(op(tensorOf(a), tensorOf(b)));
  if (isBigA) return new Symbolic(op(difference(tensorOf(a), numberOf(b)), float(0)));
  if (isBigB) return new Symbolic(op(float(0), difference(tensorOf(b), numberOf(a))));
  return new Symbolic(op(numberOf(a), numberOf(b)));
}

function calculate(operator: string, left: unknown, right: unknown): unknown {
  const natively = (): unknown => NATIVE[operator](left as number, right as number);
  if (!isUndecided(left) && !isUndecided(right)) return natively();
  const [a, b] = [left, right].map(primitiveOf);
  const kinds = [a, b].map(kindOf);
  if (operator === "+" && kinds.includes("string")) return `${text(a)}${text(b)}`;
  if (!kinds.includes("bigint")) {
    return new Symbolic(NUMBER_OPERATORS[operator](numberOf(a), numberOf(b)));
  }
  const op = BIGINT_OPERATORS[operator];
  if (op && kinds[0] === kinds[1]) return new Symbolic(op(tensorOf(a), tensorOf(b)));
  // JavaScript's own error.
  return NATIVE[operator](1n as unknown as number, op ? 1 : (1n as unknown as number));
}

/** A real value of the same type, for the questions that only the type decides. */
export function sampleOf(value: unknown): unknown {
  const kind = kindOf(value);
  return isUndecided(value) && isKind(kind)
    ? { number: 0, boolean: false, bigint: 0n }[kind]
    : value;
}

/**
 * An operator makes a primitive of an object, such as a date, from what that holds. JavaScript would
 * pass over a `valueOf` that gives a symbolic value, so the user's own is called here.
 */
export function asOperand(value: unknown): unknown {
  if (!isObject(value) || isUndecided(value)) return value;
  guardPrimitive(value, { isLenient: true });
  const { valueOf } = value;
  const isUsers = typeof valueOf === "function" && originOf(valueOf) === "converted";
  if (!isUsers || Symbol.toPrimitive in value) return value;
  const own: unknown = valueOf.call(value);
  return isUndecided(own) || !isObject(own) ? own : value;
}

/** Whether the operator makes primitives of its operands. */
function coerces(operator: string, operands: readonly unknown[]): boolean {
  if (operator !== "==") return operator !== "===";
  return operands.some((x) => !isObject(x)) && operands.every((x) => x != null);
}

export function binary(operator: string, left: unknown, right: unknown): unknown {
  if (operator.startsWith("!")) return not(binary(operator.replace("!", "="), left, right));
  if (operator === "instanceof") {
    return satisfies(left, (a) => sampleOf(a) instanceof (right as typeof Object));
  }
  if (operator === "in") {
    return satisfies(right, (b) => hasKey(sampleOf(b) as object, toKey(left)));
  }
  if (coerces(operator, [left, right])) [left, right] = [left, right].map(asOperand);
  if (!COMPARISONS[operator]) {
    return overOptions(left, (a) => overOptions(right, (b) => calculate(operator, a, b)));
  }
  // Only an equality can be asked of every option: an order may fail, as it does for a tensor.
  const over = operator === "===" || left == null || right == null ? satisfies : overOptions;
  return over(left, (a) => over(right, (b) => compare(operator, a, b)) as Truth);
}

export function unary(operator: string, operand: unknown): unknown {
  if (operator === "!") return not(operand);
  return overOptions(operator === "typeof" ? operand : asOperand(operand), (value) => {
    if (operator === "typeof") return kindOf(value);
    const isBig = kindOf(value) === "bigint";
    if (operator === "~") return binary("^", value, isBig ? -1n : -1);
    if (operator === "+")
      return isUndecided(value) && !isBig
        ? new Symbolic(numberOf(value))
        : +(sampleOf(value) as number);
    if (!isUndecided(value)) return -(value as number);
    return isBig ? binary("-", 0n, value) : new Symbolic(numberOf(value).neg());
  });
}

/** `++` and `--`: the old value as a number or a bigint, and the new one. */
export function stepped(operator: string, operand: unknown): unknown[] {
  const old = overOptions(operand, (value) =>
    kindOf(value) === "bigint" ? value : unary("+", value),
  );
  return [
    old,
    overOptions(old, (value) => binary(operator, value, kindOf(value) === "bigint" ? 1n : 1)),
  ];
}

/** `value`, which is about to go into a string. A symbolic one then refuses. */
function text(value: unknown): unknown {
  guardPrimitive(value);
  return isUndecided(value) ? new Symbolic(tensorOf(value)) : value;
}

/** One part of a template literal. */
export function stringOf(value: unknown): unknown {
  return overOptions(value, (option) => `${text(option)}`);
}
