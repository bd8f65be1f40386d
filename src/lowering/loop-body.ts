import type { DenseDType } from "../abstract/dtype.js";
import { internal } from "../abstract/errors.js";
import type { Shape } from "../abstract/shape.js";
import { compose, denseLayout, type Layout } from "../kernel-ir/layout.js";
import type { Operand } from "../kernel-ir/plan.js";
import { rewrite, Scalar } from "../kernel-ir/scalar.js";
import type { Uniform, Value } from "../kernel-ir/value.js";

/** Where a stored value's elements start. */
export interface Home {
  readonly buffer: number;
  readonly offset: number;
}

export interface TypedOperand extends Operand {
  readonly dtype: DenseDType | null;
}

export interface Memory {
  /** Whether the value has been stored by an earlier step. */
  holds(value: Value): boolean;
  /** Also takes a view of consecutive elements of such a value. */
  homeOf(value: Value): Home;
}

/** Gathers what one turn of a loop over `shape` computes, down to the values that are in memory. */
export class LoopBody {
  /** They are the kernel's accesses from number 1 on: number 0 is where it stores. */
  readonly operands: TypedOperand[] = [];
  readonly uniforms: Uniform[] = [];
  readonly #elements = new Map<Value, Map<string, Scalar>>();

  constructor(
    readonly shape: Shape,
    private readonly memory: Memory,
  ) {}

  /** The values that it computes rather than loads. */
  get fused(): Value[] {
    return [...this.#elements.keys()].filter((value) => !this.memory.holds(value));
  }

  /** The element of `value` that each turn reads: the one at the position that `layout` gives. */
  element(value: Value, layout: Layout = denseLayout(this.shape)): Scalar {
    let byLayout = this.#elements.get(value);
    if (byLayout === undefined) this.#elements.set(value, (byLayout = new Map()));
    const key = `${layout.offset}+${layout.strides.join()}`;
    if (!byLayout.has(key)) byLayout.set(key, this.#compute(value, layout));
    return byLayout.get(key)!;
  }

  #compute(value: Value, layout: Layout): Scalar {
    const { dtype } = value;
    const { offset, strides } = layout;
    if (value.kind === "uniform")
      return new Scalar("uniform", dtype, [], this.uniforms.push(value) - 1);
    if (this.memory.holds(value)) {
      const home = this.memory.homeOf(value);
      const operand = { dtype, buffer: home.buffer, offset: home.offset + offset, strides };
      return new Scalar("load", dtype, [], this.operands.push(operand));
    }
    switch (value.kind) {
      case "positions": {
        const operand = { dtype: null, buffer: null, offset, strides };
        return new Scalar("position", dtype, [], this.operands.push(operand));
      }
      case "view": {
        const composed = compose(layout, value);
        if (composed === null) throw internal("a fused view is not affine");
        return this.element(value.source, composed);
      }
      case "map":
        return rewrite(value.body, (node) =>
          node.op === "operand" ? this.element(value.operands[Number(node.value)], layout) : node,
        );
      case "lookup": {
        const at = this.element(value.at, layout);
        const operand = {
          dtype,
          ...this.memory.homeOf(value.source),
          strides: strides.map(() => 0),
        };
        return new Scalar("lookup", dtype, [at], this.operands.push(operand));
      }
      default:
        throw internal(`a value of kind ${value.kind} is read before it is stored`);
    }
  }
}
