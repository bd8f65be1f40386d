import type { PartialShape } from "./shape.js";
import type { TensorType } from "./tensor-type.js";
import type { Tensor } from "./tensor.js";

/** What running something does beside computing results. Each includes the ones before it. */
export type Effect = "none" | "reads" | "writes";

/** A function as an attribute of an op: a finished graph. */
export abstract class AbstractFunction {
  abstract readonly name: string;
  abstract readonly effect: Effect;
  abstract readonly parameterTypes: readonly TensorType[];
  abstract readonly resultTypes: readonly TensorType[];
}

type SingleAttr = boolean | number | string | PartialShape | Tensor | AbstractFunction;

export type AttrValue = SingleAttr | readonly SingleAttr[];

/** An op's attributes under TensorFlow's names, without those that its inputs' dtypes imply. */
export type Attrs = Readonly<Record<string, AttrValue | undefined>>;
