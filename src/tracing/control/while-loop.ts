import { currentContext } from "../../abstract/context.js";
import { describeValue, invalid } from "../../abstract/errors.js";
import { isPlainObject } from "../../abstract/nest.js";
import { api } from "../../abstract/public.js";
import { StandIn } from "../../abstract/stand-in.js";
import { formatType, TensorSpec, typesAgree } from "../../abstract/tensor-type.js";
import { Tensor } from "../../abstract/tensor.js";
import { record } from "../record.js";
import { checkCallback, type Condition, toCondition } from "./arguments.js";
import { emitLoop } from "./emit.js";
import {
  type Agreement,
  agreeWith,
  type Tensors,
  tensorsOf,
  type TensorsLike,
  withTensors,
} from "./structure.js";
import { RESIZING_REMEDY } from "./while-op.js";

/** The carried structure, or part of it, with specs in place of tensors. */
export type ShapeInvariants<T> = T extends Tensor
  ? TensorSpec
  : { readonly [Key in keyof T]?: ShapeInvariants<T[Key]> };

export interface LoopOptions<T> {
  /** A spec, with null for each size that may change, for the carried tensors that change shape. */
  shapeInvariants?: ShapeInvariants<Tensors<T>>;
}

const CARRYING: Agreement = {
  sides: ["the loop carries", "the body gave"],
  remedy: RESIZING_REMEDY,
};

/**
 * Replaces the carried structure by `body` of it for as long as `test` of it holds, and gives the
 * last. Numbers in `initial` become tensors. A trace records both functions once.
 */
export const whileLoop = api(
  "whileLoop",
  "test, body, initial, { shapeInvariants }",
  <const T>(
    test: (carried: Tensors<T>) => Condition,
    body: (carried: Tensors<T>) => NoInfer<TensorsLike<T>>,
    initial: T,
    { shapeInvariants }: NoInfer<LoopOptions<T>> = {},
  ): Tensors<T> => {
    checkCallback(test, "the test");
    checkCallback(body, "the body");
    let carried = withTensors(initial);
    const model = relax(carried, shapeInvariants, "shapeInvariants");
    const holds = (values: unknown): Tensor => toCondition(test(values as Tensors<T>), "the test");
    const turn = (values: unknown): unknown =>
      agreeWith(model, body(values as Tensors<T>), CARRYING);
    if (currentContext().isTracing) return traceLoop(holds, turn, model, carried) as Tensors<T>;
    // The functions get copies, as they do under a trace, so they may change them in place.
    let condition = holds(withTensors(carried));
    const advance = ([, values]: Tested): Tested => {
      const next = turn(withTensors(values));
      return [holds(withTensors(next)), next];
    };
    while (!(condition instanceof StandIn)) {
      if (!condition.item<boolean>()) return carried as Tensors<T>;
      [condition, carried] = advance([condition, carried]);
    }
    // Under `vmap`, the examples now disagree on whether to go on.
    const rest = traceLoop<Tested>(
      ([goesOn]) => goesOn,
      advance,
      [condition, model],
      [condition, carried],
    );
    return rest[1] as Tensors<T>;
  },
);

/** The carried structure, with what the test made of it. */
type Tested = readonly [condition: Tensor, carried: unknown];

function traceLoop<T>(
  holds: (carried: T) => Tensor,
  turn: (carried: T) => T,
  model: T,
  initial: T,
): T {
  const first = tensorsOf(initial);
  const { closure } = record("loopTest", (values) => holds(values as T), [model], first);
  const step = record("loopBody", (values) => turn(values as T), [model], first);
  return step.pack(emitLoop(closure, step.closure, first)) as T;
}

/** `carried` with each spec of `invariants` in place of its tensor. */
function relax(carried: unknown, invariants: unknown, place: string): unknown {
  if (invariants === undefined) return carried;
  if (carried instanceof Tensor) {
    if (invariants instanceof TensorSpec && typesAgree(invariants, carried.type)) return invariants;
    throw invalid(
      `${place} must be a spec(shape, dtype) that fits the initial ${formatType(carried.type)}, ` +
        `but is ${invariants instanceof TensorSpec ? invariants : describeValue(invariants)}.`,
    );
  }
  const isAlike = Array.isArray(carried)
    ? Array.isArray(invariants)
    : isPlainObject(carried) && isPlainObject(invariants);
  if (!isAlike) throw invalid(`${place} must nest as the initial value does.`);
  const parts = carried as Record<string, unknown>;
  const relaxed = Object.entries(invariants as object).map(([key, part]) => {
    const inner = Array.isArray(carried) ? `${place}[${key}]` : `${place}.${key}`;
    if (!Object.hasOwn(parts, key)) throw invalid(`${inner} names nothing that the loop carries.`);
    return [key, relax(parts[key], part, inner)];
  });
  return Object.assign(withTensors(carried) as object, Object.fromEntries(relaxed));
}
