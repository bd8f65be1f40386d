import { currentContext, MutableTensor } from "../../abstract/context.js";
import {
  DENSE,
  type DType,
  INDICES,
  isDense,
  NUMBERS,
  type TypedArray,
} from "../../abstract/dtype.js";
import { Cell, currentSettler, EagerTensor } from "../../abstract/eager-tensor.js";
import { blame, invalid } from "../../abstract/errors.js";
import { apiMethod, checkArguments } from "../../abstract/public.js";
import { formatType, type TensorType, typesAgree } from "../../abstract/tensor-type.js";
import type { StatedArray, Tensor } from "../../abstract/tensor.js";
import { map } from "../../kernel-ir/compute.js";
import type { Value } from "../../kernel-ir/value.js";
import { attr } from "../core/attr.js";
import { call, callMany, type TensorLike, toTensor } from "../core/call.js";
import { defineOp } from "../core/op.js";

defineOp({
  name: "ReadVariableOp",
  inputs: { resource: "resource" },
  outputs: { value: "dtype" },
  attrs: { dtype: attr.type(DENSE) },
  effect: "reads",
  accessesVariable: true,
  infer([resource], { dtype }) {
    const held = resource.contents?.[0];
    if (held && held.dtype !== dtype) throw invalid(`the variable is ${held.dtype}, not ${dtype}.`);
    return [held?.shape ?? null];
  },
  lower: ([current]) => [current],
  gradient: (dy) => [() => dy],
});

// TensorFlow's gradients ask for this. It is no effect, since a variable keeps its shape.
defineOp({
  name: "VariableShape",
  inputs: { input: "resource" },
  outputs: { output: "out_type" },
  attrs: { out_type: attr.type(INDICES, "int32") },
  readsShapesOnly: true,
  infer([{ contents }]) {
    const values = contents?.[0].shape;
    return [values ? { shape: [values.length], values } : [null]];
  },
});

function defineAssignment(
  name: string,
  types: readonly DType[],
  next: (current: Value, value: Value) => Value,
): void {
  defineOp({
    name,
    inputs: { resource: "resource", value: "dtype" },
    outputs: {},
    types: { dtype: types },
    effect: "writes",
    accessesVariable: true,
    infer([resource, value]) {
      const held = resource.contents?.[0];
      if (held === undefined || typesAgree(held, value)) return [];
      throw invalid(
        `the variable is ${formatType(held)}, but the value is ${formatType(value)}. ` +
          "A variable keeps its dtype and shape: cast, reshape or broadcast the value.",
      );
    },
    lower: ([current, value]) => [next(current, value)],
  });
}

defineAssignment("AssignVariableOp", DENSE, (_, value) => value);
defineAssignment("AssignAddVariableOp", NUMBERS, (...both) => map(both, (x, y) => x.add(y)));
defineAssignment("AssignSubVariableOp", NUMBERS, (...both) => map(both, (x, y) => x.sub(y)));

export interface VariableOptions {
  /** What an exported function calls it. */
  name?: string;
  /** The dtype that JavaScript values take. */
  dtype?: DType;
  /** Whether tapes watch it by themselves. The default is true. */
  trainable?: boolean;
}

const owners = new WeakMap<EagerTensor, Variable>();

/** A tensor whose value can be replaced. An op that is given one reads its value at that moment. */
export class Variable extends MutableTensor {
  /** @internal */
  readonly handle: EagerTensor;
  readonly name: string;
  readonly trainable: boolean;

  constructor(initial: TensorLike, options: VariableOptions = {}) {
    checkArguments("Variable", "initial, { trainable, name, dtype }", [initial, options]);
    const { name = "variable", dtype, trainable = true } = options;
    const [given, value] = initialValue(initial, dtype);
    const contents: TensorType[] = [value.type];
    super(value.type);
    this.name = name;
    this.trainable = trainable;
    const cell = new Cell(value, name, trainable);
    this.handle = new EagerTensor({ dtype: "resource", shape: [], contents }, cell);
    owners.set(this.handle, this);
    // Tapes and accumulators must see where the value came from. To a trace it is a constant.
    const context = currentContext();
    if (context.parent && !context.isTracing) this.assign(given);
  }

  /** @internal The variable whose handle a trace captured. */
  static ofHandle(handle: EagerTensor): Variable {
    return owners.get(handle)!;
  }

  /** The value now, as a tensor that later assignments leave as it is. */
  @apiMethod("")
  read(): Tensor {
    return call("ReadVariableOp", [this.handle], { dtype: this.dtype });
  }

  @apiMethod("value")
  assign(value: TensorLike): this {
    return this.#update("AssignVariableOp", value);
  }

  @apiMethod("delta")
  assignAdd(delta: TensorLike): this {
    return this.#update("AssignAddVariableOp", delta);
  }

  @apiMethod("delta")
  assignSub(delta: TensorLike): this {
    return this.#update("AssignSubVariableOp", delta);
  }

  #update(op: string, value: TensorLike): this {
    callMany(op, [this.handle, toTensor(value, this.dtype)]);
    return this;
  }

  override get device(): string {
    return this.handle.device;
  }

  override data<T extends ArrayBufferView = Float32Array>(): Promise<StatedArray<T>> {
    const [context, settler] = [currentContext(), currentSettler()];
    const read = (): Promise<StatedArray<T>> => context.readVariable(this).data<T>();
    if (settler === undefined || context.parent !== null) return read();
    const cell = this.handle.payload as Cell;
    return settler.afterWrites(cell, () => cell.value.data<T>());
  }

  /** @internal */
  elements(reader: string): TypedArray {
    return currentContext().readVariable(this).elements(reader);
  }

  /** @internal */
  formatValues(): string {
    return this.handle.formatValues();
  }

  dispose(): void {
    this.handle.dispose();
  }

  override toString(): string {
    return `Variable ${formatType(this.type)}`;
  }
}

function initialValue(
  initial: TensorLike,
  dtype: DType | undefined,
): [given: Tensor, own: EagerTensor] {
  try {
    const value = toTensor(initial, dtype);
    if (!isDense(value.dtype)) throw invalid(`a variable cannot hold a ${value.dtype} tensor.`);
    if (dtype && value.dtype !== dtype) {
      throw invalid(`the initial value is ${value.dtype}, not ${dtype}. Use cast().`);
    }
    const given = value instanceof Variable ? value.read() : value;
    return [given, currentContext().lift(given)];
  } catch (error) {
    throw blame(error, "Variable");
  }
}
