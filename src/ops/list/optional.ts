/** Optionals: how the branch of an If hands its gradient values that the other branch lacks. */
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { invalid } from "../../abstract/errors.js";
import { formatType, typesAgree } from "../../abstract/tensor-type.js";
import { zerosLike } from "../array/creation.js";
import { attr } from "../core/attr.js";
import { call, callMany } from "../core/call.js";
import { fromValues } from "../core/from-values.js";
import { defineOp } from "../core/op.js";
import { sumOf, Variant, zerosOf } from "./variant.js";

class Optional extends Variant {
  readonly contents = undefined;
  /** Empty when there is no value. */
  readonly components: readonly EagerTensor[];

  constructor(borrowed: readonly EagerTensor[]) {
    super();
    this.components = borrowed.map((component) => component.alias());
  }

  zeros(): Optional {
    return new Optional(this.components.map(zerosOf));
  }

  plus(other: Variant): Optional {
    const [left, right] = [this.components, componentsOf(other)];
    if (left.length === right.length) return new Optional(left.map((x, i) => sumOf(x, right[i])));
    throw invalid(`optionals of ${left.length} and ${right.length} tensors cannot be added.`);
  }

  protected free(): void {
    for (const component of this.components) component.dispose();
  }

  override toString(): string {
    return `an optional of (${this.components.map(({ type }) => formatType(type)).join(", ")})`;
  }
}

function componentsOf(payload: unknown): readonly EagerTensor[] {
  if (payload instanceof Optional) return payload.components;
  throw invalid(`expected an optional, but got ${payload}.`);
}

defineOp({
  name: "OptionalNone",
  inputs: {},
  outputs: { optional: "variant" },
  infer: () => [[]],
  run: () => [new Optional([]).toTensor()],
});

defineOp({
  name: "OptionalFromValue",
  inputs: { components: "list(Toutput_types)" },
  outputs: { optional: "variant" },
  infer(components) {
    if (components.length === 0) throw invalid("components must not be empty. Use OptionalNone.");
    return [[]];
  },
  run: (components) => [new Optional(components).toTensor()],
  isLinear: true,
  gradient(dy, { inputs }) {
    const gradients = callMany("OptionalGetValue", [dy], {
      output_types: inputs.map(({ dtype }) => dtype),
      output_shapes: inputs.map(({ type }) => type.shape),
    });
    return gradients.map((gradient) => () => gradient);
  },
});

defineOp({
  name: "OptionalHasValue",
  inputs: { optional: "variant" },
  outputs: { has_value: "bool" },
  infer: () => [[]],
  run: ([{ payload }]) => [fromValues(componentsOf(payload).length > 0)],
});

defineOp({
  name: "OptionalGetValue",
  inputs: { optional: "variant" },
  outputs: { components: "list(output_types)" },
  attrs: { output_types: attr.types(), output_shapes: attr.shapes() },
  infer(_, { output_types, output_shapes }) {
    if (output_types.length === output_shapes.length) return output_shapes;
    throw invalid("output_types and output_shapes must be equally long.");
  },
  run([{ payload }], { output_types, output_shapes }) {
    const components = componentsOf(payload);
    const expected = output_types.map((dtype, i) => ({ dtype, shape: output_shapes[i] }));
    const fits =
      components.length === expected.length &&
      components.every(({ type }, i) => typesAgree(type, expected[i]));
    if (fits) return components.map((component) => component.alias());
    throw invalid(`expected (${expected.map(formatType).join(", ")}), but got ${payload}.`);
  },
  isLinear: true,
  gradient: (_, { outputs, upstream }) => [
    () =>
      call(
        "OptionalFromValue",
        outputs.map((output, i) => upstream[i] ?? zerosLike(output)),
      ),
  ],
});
