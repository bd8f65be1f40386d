/** Turns scalar expressions into WGSL functions. */
import type { DenseDType } from "../../abstract/dtype.js";
import { internal } from "../../abstract/errors.js";
import { combine } from "../../kernel-ir/kernel.js";
import { expandMathWithoutFloat64 } from "../../kernel-ir/math/index.js";
import { nodesOf, Scalar } from "../../kernel-ir/scalar.js";
import type { Combiner } from "../../kernel-ir/value.js";
import { instructionFor } from "./instructions.js";
import type { Shader } from "./shader.js";
import { Statements } from "./statements.js";
import { constant, hiddenConstant, refuseFloat64, typeOf } from "./values.js";

/** WGSL's limit. More travel in a structure. */
const MAX_ARGUMENTS = 255;

/** Gives the text of a call. */
export type Callable = (...args: string[]) => string;

/** Gives the value of a `uniform`, or of a `lookup` at the `i32` position `at`. */
export type ReadLeaf = (leaf: Scalar, at: string) => string;

/** Adds to the shader the function that `build` describes, of arguments with these dtypes. */
export function defineFunction(
  shader: Shader,
  dtypes: readonly DenseDType[],
  build: (...args: Scalar[]) => Scalar,
  readLeaf?: ReadLeaf,
): Callable {
  const args = dtypes.map((dtype, i) => new Scalar("operand", dtype, [], i));
  const signature = dtypes.map((dtype, i) => `x${i}: ${typeOf(dtype)}`).join(", ");
  const described = build(...args);
  for (const { dtype } of nodesOf(described)) refuseFloat64(dtype);
  const root = expandMathWithoutFloat64(described);
  const body = new Statements();
  const isPacked = args.length > MAX_ARGUMENTS;
  const known = new Map(args.map((arg, i) => [arg, isPacked ? `x.x${i}` : `x${i}`]));
  body.line(`return ${new Scope(body, known, readLeaf).compute(root)};`);
  const pack = isPacked ? shader.define("struct", ` { ${signature} }`) : undefined;
  const name = shader.define(
    "fn",
    `(${pack ? `x: ${pack}` : signature}) -> ${typeOf(root.dtype)} {\n${body}\n}`,
  );
  return (...values) => `${name}(${pack ? `${pack}(${values.join(", ")})` : values.join(", ")})`;
}

export function defineCombiner(shader: Shader, combiner: Combiner, dtype: DenseDType): Callable {
  return defineFunction(shader, [dtype, dtype], (a, b) => combine(combiner, a, b));
}

/** The expressions that have been computed at one place in a function. */
class Scope {
  constructor(
    private readonly body: Statements,
    private readonly known: Map<Scalar, string>,
    private readonly readLeaf?: ReadLeaf,
  ) {}

  compute(node: Scalar): string {
    if (node.op === "literal") return constant(node.value, node.dtype);
    if (!this.known.has(node)) {
      const name = node.op === "selectRare" ? this.#selectRare(node) : this.#emit(node);
      this.known.set(node, name);
    }
    return this.known.get(node)!;
  }

  #emit(node: Scalar): string {
    if (node.op === "uniform" || node.op === "lookup") {
      if (this.readLeaf === undefined) throw internal(`a ${node.op} is outside a kernel`);
      return this.body.let(this.readLeaf(node, node.args.map((at) => this.compute(at))[0]));
    }
    // WGSL refuses an expression of constants alone if it overflows.
    const args = node.args.every(({ op }) => op === "literal")
      ? node.args.map(({ value, dtype }) => hiddenConstant(value, dtype))
      : node.args.map((arg, i) =>
          i === 0 && isHornerStep(node) ? this.#horner(arg) : this.compute(arg),
        );
    return this.body.let(instructionFor(node, args));
  }

  /** The inner steps of a polynomial leave nothing to regroup, so they need no pinning. */
  #horner(node: Scalar): string {
    if (!isHornerStep(node) || this.known.has(node)) return this.compute(node);
    const [sum, x, coefficient] = node.args;
    return `fma(${this.#horner(sum)}, ${this.compute(x)}, ${this.compute(coefficient)})`;
  }

  #selectRare({ args: [condition, rare, usual] }: Scalar): string {
    const { body } = this;
    const result = body.var(this.compute(usual));
    body.block(`if (${this.compute(condition)})`, () => {
      const inner = new Scope(body, new Map(this.known), this.readLeaf);
      body.line(`${result} = ${inner.compute(rare)};`);
    });
    return result;
  }
}

function isHornerStep({ op, dtype, args }: Scalar): boolean {
  return (
    op === "mulAdd" && dtype === "float32" && args[1].op !== "literal" && args[2].op === "literal"
  );
}
