/** Op records: all that tracefn knows about an op, in one place. */
import type { Attrs, Effect } from "../../abstract/attrs.js";
import type { DType } from "../../abstract/dtype.js";
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { internal, TraceFnError } from "../../abstract/errors.js";
import type { PartialShape, Shape } from "../../abstract/shape.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import type { ArrayType, Value } from "../../kernel-ir/value.js";
import type { AttrSchema, AttrsOf } from "./attr.js";
import type { Size } from "./call.js";
import type { Operand } from "./operand.js";
import { type Argument, parseArguments } from "./signature.js";

/** An output's shape, with more where more is known. The dtype comes from the signature. */
export type Inferred = PartialShape | (Partial<TensorType> & { readonly shape: PartialShape });

/** Gives the reason for a failed check, from the row-major position of the first false element. */
export type Explanation = (position: number, inputs: readonly Tensor[]) => string;

export interface Lowering<A> {
  readonly attrs: A;
  /** What `infer` made of the inputs' actual shapes. */
  readonly outputs: readonly ArrayType[];
  /** The elements of input number `index`, which must be one of `staticInputs`. */
  valuesOf(index: number): Shape;
  /** Fails the op with INVALID_ARGUMENT, before its results are computed, unless all of `ok`. */
  check(ok: Value, explain: Explanation): void;
}

/** What a gradient rule may read of the forward call. */
export interface Backward<A> {
  readonly inputs: readonly Tensor[];
  readonly outputs: readonly Tensor[];
  readonly attrs: A;
  /** The gradient of each output, or null where none arrived. */
  readonly upstream: readonly (Tensor | null)[];
}

/** A gradient that is zero but for `rows`, added at `indices` along the first axis of `table`. */
export interface RowGradient {
  readonly table: Tensor;
  readonly indices: Tensor;
  readonly rows: Tensor;
}

/** For each input, how to compute its gradient; only those needed are called. None passes null. */
export type Partials = readonly ((() => Tensor | RowGradient | null) | null)[];

/** What a batching rule may read of the call that one example makes. */
export interface Batching<A = Attrs> {
  readonly op: Op;
  readonly attrs: A;
  /** The number of examples. */
  readonly size: Size;
  /** What `infer` made of one example's inputs. */
  readonly outputs: readonly TensorType[];
  /** Runs the same op, with its attributes but for those that are `changed`. */
  run(inputs: readonly Tensor[], changed?: Attrs): Tensor[];
}

/** A plain tensor is in the stacked layout. Undefined asks for a loop over them. */
export type BatchResults = readonly (Tensor | Operand)[] | undefined;

interface Rules<A> {
  /**
   * Checks the inputs and gives the shape of each output. It runs while tracing, when sizes, ranks
   * and `values` may be unknown, and again before the op runs, when every shape is known and so
   * are the `values` of `staticInputs`. So `lower` and `run` see only inputs that passed it.
   * An integer output whose `values` it gives in full is a constant, and needs no `lower`.
   */
  infer(inputs: readonly TensorType[], attrs: A): readonly Inferred[];
  /** Builds the outputs as kernel IR, which fuses and runs on every device. */
  lower?(inputs: readonly Value[], lowering: Lowering<A>): readonly Value[];
  /**
   * For what kernel IR cannot say (shapes that depend on data, effects, opaque dtypes): computes
   * the outputs by running other ops eagerly. It borrows its inputs and returns new handles; other
   * tensors that its ops return are disposed of afterwards. With `lower`, it serves opaque inputs.
   * It calls functions, never a tensor's methods: a standalone module has none.
   */
  run?(inputs: readonly EagerTensor[], attrs: A): readonly Tensor[];
  /** Written in ops, so that it is differentiable too. `dy` is the first output's gradient. */
  gradient?(dy: Tensor, backward: Backward<A>): Partials;
  /**
   * For `vmap`: computes the outputs of all the examples at once, in ops. It sees only inputs that
   * passed `infer`. None of the static ones is batched, and each list can be stacked.
   */
  batch?(inputs: readonly Operand[], batching: Batching<A>): BatchResults;
  /**
   * A shortcut to the tangent of the one output, from those of the inputs, which are null where
   * they are zero. Without it, forward mode transposes `gradient`.
   */
  tangent?(tangents: readonly (Tensor | null)[], run: Omit<Backward<A>, "upstream">): Tensor | null;
}

interface Traits {
  /** TensorFlow's name. One that starts with "_" serves other ops' `run`, and is never traced. */
  readonly name: string;
  /** The dtypes that each type attribute of the inputs may take; the default is any dense one. */
  readonly types?: Readonly<Record<string, readonly DType[]>>;
  /** Inputs whose elements decide the shape of the computation: axes, sizes, paddings. */
  readonly staticInputs?: readonly string[];
  /** Set when only the shapes of the inputs matter, never their elements. */
  readonly readsShapesOnly?: boolean;
  /** Set when each element of the result depends on those of the inputs at its own index. */
  readonly isElementwise?: boolean;
  /** Set when the op is linear in its floats and lists together, so that it is its own tangent. */
  readonly isLinear?: boolean;
  /** An op that "writes" is never pruned; one that "reads" keeps its place among the writes. */
  readonly effect?: Effect;
  /**
   * Set when the first input is a variable's handle. `lower` gets the variable's value in its
   * place, and if the op writes, returns the new value after the outputs.
   */
  readonly accessesVariable?: boolean;
}

export interface OpDefinition<S extends AttrSchema> extends Traits, Rules<AttrsOf<S>> {
  readonly inputs: Readonly<Record<string, string>>;
  readonly outputs: Readonly<Record<string, string>>;
  /** Without those that the dtypes and the number of the inputs imply. */
  readonly attrs?: S;
}

export interface Op extends Traits, Rules<Attrs> {
  readonly inputs: readonly Argument[];
  readonly outputs: readonly Argument[];
  readonly attrs: AttrSchema;
}

const registry = new Map<string, Op>();

export function defineOp<const S extends AttrSchema = Record<never, never>>(
  definition: OpDefinition<S>,
): void {
  const { name, inputs, outputs, attrs = {} } = definition;
  if (registry.has(name)) throw internal(`the op ${name} is defined twice`);
  const record = definition as Traits & Rules<never> as Traits & Rules<Attrs>;
  registry.set(name, {
    ...record,
    inputs: parseArguments(inputs),
    outputs: parseArguments(outputs),
    attrs,
  });
}

export function hasOp(name: string): boolean {
  return registry.has(name);
}

let foreignOps: ((name: string) => Op | undefined) | undefined;

/** Wires in the ops that a device has and tracefn lacks. `find` answers only under that device. */
export function setForeignOps(find: typeof foreignOps): void {
  foreignOps = find;
}

export function findForeignOp(name: string): Op | undefined {
  return foreignOps?.(name);
}

export function findOp(name: string): Op {
  const op = registry.get(name) ?? findForeignOp(name);
  if (op) return op;
  const reason = "tracefn has no such op. docs/ops.md lists those that it has.";
  throw new TraceFnError("UNIMPLEMENTED", reason, { op: name });
}

export function allOps(): Op[] {
  return [...registry.values()];
}
