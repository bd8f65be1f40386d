/**
 * Ops on variables. Most come in two forms: TensorFlow 1's takes a reference and gives it back,
 * and the one named `Resource…` takes a handle and gives nothing.
 */
import { invalid } from "../../../abstract/errors.js";
import type { Tensor } from "../../../abstract/tensor.js";
import { attr, type AttrSchema, type AttrsOf } from "../../../ops/core/attr.js";
import { call, callMany, toSizes, toTensor } from "../../../ops/core/call.js";
import { onesLike, shape, unsortedSegmentProd } from "../../../ops/functions.js";
import { Variable } from "../../../ops/state/variable.js";
import { translate } from "./translation.js";

function handleOf(variable: Tensor): Tensor {
  if (variable instanceof Variable) return variable.handle;
  if (variable.dtype === "resource" && variable.type.contents) return variable;
  throw invalid(`expected a variable, but got a ${variable.dtype} tensor.`);
}

function read(variable: Tensor): Tensor {
  const handle = handleOf(variable);
  return call("ReadVariableOp", [handle], { dtype: handle.type.contents![0].dtype });
}

interface Update<S extends AttrSchema> {
  /** How many of the first inputs are variables, and how many inputs follow them. */
  readonly inputs: readonly [variables: number, others: number];
  readonly attrs?: S;
  /** Gets the variables' values in their place, and gives their new ones. */
  next(inputs: readonly Tensor[], attrs: AttrsOf<S>): Tensor[];
}

function update<const S extends AttrSchema = Record<never, never>>(
  op: string,
  { inputs: [variables, others], attrs, next }: Update<S>,
): void {
  translate([op, `Resource${op}`], {
    inputs: variables + others,
    attrs,
    effect: "writes",
    run(inputs, values) {
      const current = inputs.map((input, i) => (i < variables ? read(input) : input));
      next(current, values).forEach((value, i) => {
        callMany("AssignVariableOp", [handleOf(inputs[i]), value]);
      });
      return inputs[0] instanceof Variable ? inputs[0] : [];
    },
  });
}

update("Assign", { inputs: [1, 1], next: ([, value]) => [value] });
update("AssignAdd", { inputs: [1, 1], next: ([x, delta]) => [x.add(delta)] });
update("AssignSub", { inputs: [1, 1], next: ([x, delta]) => [x.sub(delta)] });

for (const kind of ["Update", "Add", "Sub", "Min", "Max"]) {
  const op = `TensorScatter${kind}`;
  update(`ScatterNd${kind}`, { inputs: [1, 2], next: (inputs) => [call(op, inputs)] });
  update(`Scatter${kind}`, {
    inputs: [1, 2],
    next: ([x, indices, rows]) => [call(op, [x, indices.expandDims(-1), spread(rows, x, indices)])],
  });
}

for (const kind of ["Mul", "Div"]) {
  update(`Scatter${kind}`, {
    inputs: [1, 2],
    next: ([x, indices, rows]) => [
      call(kind, [x, unsortedSegmentProd(spread(rows, x, indices), indices, x.dim(0))]),
    ],
  });
}

/** A scalar may stand for all the rows that are scattered. */
function spread(rows: Tensor, x: Tensor, indices: Tensor): Tensor {
  return rows.broadcastTo(shape(x.gather(indices)));
}

const use_nesterov = attr.bool(false);
const complement = (x: Tensor): Tensor => onesLike(x).sub(x);
const towards = (from: Tensor, to: Tensor, decay: Tensor): Tensor =>
  from.add(to.sub(from).mul(complement(decay)));

update("ApplyGradientDescent", {
  inputs: [1, 2],
  next: ([x, rate, gradient]) => [x.sub(rate.mul(gradient))],
});

update("ApplyMomentum", {
  inputs: [2, 3],
  attrs: { use_nesterov },
  next([x, sum, rate, gradient, momentum], attrs) {
    const next = sum.mul(momentum).add(gradient);
    return [x.sub(rate.mul(attrs.use_nesterov ? gradient.add(next.mul(momentum)) : next)), next];
  },
});

update("ApplyKerasMomentum", {
  inputs: [2, 3],
  attrs: { use_nesterov },
  next([x, velocity, rate, gradient, momentum], attrs) {
    const push = (v: Tensor): Tensor => v.mul(momentum).sub(rate.mul(gradient));
    const next = push(velocity);
    return [x.add(attrs.use_nesterov ? push(next) : next), next];
  },
});

update("ApplyAdam", {
  inputs: [3, 7],
  attrs: { use_nesterov },
  next([x, m, v, power1, power2, rate, beta1, beta2, epsilon, gradient], attrs) {
    const [mean, square] = [towards(m, gradient, beta1), towards(v, gradient.square(), beta2)];
    const corrected = rate.mul(complement(power2).sqrt()).div(complement(power1));
    const direction = attrs.use_nesterov ? towards(mean, gradient, beta1) : mean;
    return [x.sub(direction.mul(corrected).div(square.sqrt().add(epsilon))), mean, square];
  },
});

update("ApplyRMSProp", {
  inputs: [3, 5],
  next([x, ms, velocity, rate, rho, momentum, epsilon, gradient]) {
    const square = towards(ms, gradient.square(), rho);
    const step = velocity.mul(momentum).add(rate.mul(gradient).mul(square.add(epsilon).rsqrt()));
    return [x.sub(step), square, step];
  },
});

for (const [op, others] of [
  ["ApplyAdagrad", 2],
  ["ApplyAdagradV2", 3],
] as const) {
  update(op, {
    inputs: [2, others],
    attrs: { update_slots: attr.bool(true) },
    next([x, sum, rate, ...rest], { update_slots }) {
      const [gradient, epsilon = 0] = rest.toReversed();
      const next = update_slots ? sum.add(gradient.square()) : sum;
      return [x.sub(rate.mul(gradient).div(next.sqrt().add(epsilon))), next];
    },
  });
}

translate("ResourceGather", {
  inputs: 2,
  attrs: { batch_dims: attr.int(0) },
  run([table, indices], { batch_dims }) {
    const batch = batch_dims < 0 ? batch_dims + indices.shape.length : batch_dims;
    return call("GatherV2", [read(table), indices, toSizes(batch)], { batch_dims: batch });
  },
});

translate("ResourceGatherNd", {
  inputs: 2,
  run: ([table, indices]) => call("GatherNd", [read(table), indices]),
});

// A variable without a value is refused before any op sees it.
translate(["VarIsInitializedOp", "IsVariableInitialized"], {
  inputs: 1,
  run: () => toTensor(true),
});
translate("DisableCopyOnRead", { inputs: 1, run: () => [] });
