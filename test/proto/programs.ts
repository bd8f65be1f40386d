/** Functions that an export could get wrong. They are imported again, and run by TensorFlow. */
import * as tf from "../../src/index.js";
import { call } from "../../src/ops/core/call.js";
import { ints, sample } from "../support/data.js";

export interface Program {
  fn: tf.ConcreteFunction<never, unknown>;
  inputs: tf.Tensor[];
  /** How often to call it before comparing results and variables. */
  calls?: number;
}

function program(
  fn,
  inputs: tf.Tensor[],
  options: { calls?: number; name?: string } = {},
): Program {
  const concrete = tf.trace(fn, { name: options.name }).concrete(...inputs);
  return { fn: concrete, inputs, calls: options.calls };
}

const x = tf.tensor([1, -2, 3]);
const variable = (values, name?: string) => new tf.Variable(tf.tensor(values), { name });
const DTYPES = ["float16", "bfloat16", "float32", "float64", "bool"].concat(
  [8, 16, 32, 64].flatMap((bits) => [`int${bits}`, `uint${bits}`]),
) as tf.DType[];

/** Each makes its variables anew, with the same values every time. */
export const programs: Record<string, () => Program> = {
  "results that are parameters, or repeat": () =>
    program((a, b) => [b, a, a, ...Array(2).fill(a.add(b))], [x, tf.tensor([4, 5, 6])]),

  "no parameters": () => program(() => tf.tensor([1, 2]), []),

  "an unused parameter": () => program((a, _) => (void _, a.neg()), [x, ints(1)]),

  "more than ten results": () =>
    program((a) => Array.from({ length: 12 }, (_, i) => a.mul(i)), [x]),

  "constants of every dtype": () =>
    program(
      () => DTYPES.flatMap((dtype) => [[1, 0, 1], []].map((v) => tf.tensor(v, { dtype }))),
      [],
    ),

  "names that TensorFlow would refuse": () => {
    const names = ["dense/kernel:0", "dense kernel 0", "", "_", "9", "output_0", "arg0", "AddV2"];
    const variables = names.map((name, i) => variable([i, 0, 1], name));
    const inner = tf.trace((a) => a.square(), { name: "ünï cøde" });
    const fn = (a) => variables.map((v) => v.assignAdd(inner(a.add(a))).read());
    return program(fn, [x], { name: "3 layers/predict" });
  },

  "the name of an op": () => program((a) => a.relu(), [x], { name: "Relu" }),

  "nested calls of functions that share a name": () => {
    const [double, negate] = [(a) => a.mul(2), (a) => a.neg()].map((f) =>
      tf.trace(f, { name: "f" }),
    );
    const both = tf.trace((a) => [a, double(negate(a))], { name: "f" });
    return program((a) => [...both(a), double(a), double(a.sum())], [x], { name: "f" });
  },

  "captured tensors and variables that are only read": () => {
    const [weights, scale] = [variable([2, 3, 4]), tf.tensor([10, 20, 30])];
    const inner = tf.trace((a) => a.mul(weights).add(scale));
    const middle = tf.trace((a) => inner(a).sub(weights));
    return program((a) => [middle(a), weights.read(), scale], [x]);
  },

  "reads and writes in program order": () => {
    const v = variable([1, 1, 1]);
    const fn = (a) => {
      const seen = [v.read()];
      for (let i = 0; i < 8; i++) {
        seen.push(v.assign(a.mul(i)).read(), v.assignAdd(a).read(), v.assignSub([i, 1, 2]).read());
      }
      return seen;
    };
    return program(fn, [x], { calls: 2 });
  },

  "effects of nested calls in program order": () => {
    const [v, fixed] = [variable([1, 2, 3]), variable([5, 6, 7])];
    const get = tf.trace(() => v.mul(fixed));
    const add = tf.trace((a) => void v.assignAdd(a.add(fixed)));
    const fn = (a) => {
      const seen = [get()];
      add(a);
      seen.push(get());
      v.assign(a);
      add(seen[0]);
      seen.push(v.read());
      add(a);
      return seen;
    };
    return program(fn, [x], { calls: 3 });
  },

  "effects and no results": () => {
    const v = variable([0, 0, 0]);
    return program((a) => (v.assignAdd(a), []), [x], { calls: 3 });
  },

  "a training step": () => {
    const w = new tf.Variable(tf.range(12).cast("float32").reshape([4, 3]).mul(0.05), {
      name: "w",
    });
    const b = variable([0, 0, 0], "b");
    const step = (images, targets) => {
      const lossOf = ([weights, bias]) =>
        images.matmul(weights).add(bias).tanh().sub(targets).square().mean();
      const [loss, [dw, db]] = tf.valueAndGrad(lossOf)([w.read(), b.read()]);
      w.assignSub(dw.mul(0.1));
      b.assignSub(db.mul(0.1));
      return loss;
    };
    const signature = [tf.spec([null, 4]), tf.spec([null, 3])];
    return { fn: tf.trace(step, { signature }).concrete(), inputs: BATCH, calls: 5 };
  },

  "a loss and its gradients": () => {
    const loss = ({ weights, bias }, images, targets) =>
      tf.meanSquaredError(targets, images.matmul(weights).add(bias).softmax());
    const fn = (weights, bias, images, targets) => {
      const [value, gradients] = tf.valueAndGrad(loss)({ weights, bias }, images, targets);
      return [value, gradients.weights, gradients.bias];
    };
    const signature = [tf.spec([4, 3]), tf.spec([3]), tf.spec([null, 4]), tf.spec([null, 3])];
    return { fn: tf.trace(fn, { signature }).concrete(), inputs: [sample([4, 3]), x, ...BATCH] };
  },

  "an optimizer's step, with a schedule, clipping and an embedding": () => {
    const model = { table: new tf.Variable(BATCH[1]), scale: variable([1, 2, 3]) };
    const learningRate = tf.linearWarmup(2, tf.cosineDecay(0.1, 10));
    const optimizer = new tf.AdamW({ learningRate, globalClipNorm: 0.1 });
    const step = (ids, labels) =>
      optimizer.minimize(() => {
        const logits = model.table.gather(ids).mul(model.scale);
        return tf.sparseSoftmaxCrossEntropyWithLogits(labels, logits).mean();
      }, model);
    return program(step, [ints([4, 0, 4, 2]), ints([0, 1, 2, 1])], { calls: 5 });
  },

  "variables in branches": () => {
    const [v, fixed] = [variable([1, 2, 3]), variable([5, 6, 7])];
    const fn = (a, index) => [
      tf.cond(
        a.sum().greater(0),
        () => a.mul(fixed),
        () => v.assign(a).read(),
      ),
      tf.switchCase(index, [() => fixed.read(), () => v.assignAdd(fixed).read(), () => a]),
      tf.cond(
        index.equal(0),
        () => v.read(),
        () => fixed.sub(v),
      ),
    ];
    return program(fn, [x, ints(1)], { calls: 2 });
  },

  "variables in nested loops": () => {
    const [v, fixed, limit] = [variable([1, 2, 3]), variable([5, 6, 7]), variable(3)];
    const scaled = tf.trace((a) => a.mul(fixed).mul(0.1));
    const repeat = (body, initial) =>
      tf.whileLoop(
        ([i]) => i.less(limit),
        ([i, a]) => [i.add(1), body(a)],
        [0, initial],
      )[1];
    const fn = (a) => [repeat((b) => repeat(scaled, v.assignAdd(b).read()), a), v.read()];
    return program(fn, [x], { calls: 2 });
  },

  "a loop whose value grows": () => {
    const fn = (a) =>
      tf.whileLoop(
        (b) => tf.size(b).less(20),
        (b) => tf.concat([b, b.neg()], 0),
        a,
        {
          shapeInvariants: tf.spec([null]),
        },
      );
    return program(fn, [x]);
  },

  "a captured list": () => {
    const list = tf.TensorList.reserve(tf.spec([3]), 3)
      .set(0, x)
      .set(2, [7, 8, 9]);
    return program((a) => list.push(a).stack(), [x]);
  },

  "random numbers in calls, branches and a loop": () => {
    tf.setSeed(5);
    const total = variable([0, 0, 0]);
    const noise = tf.trace(() => tf.randomNormal([3]));
    const fn = (a) => [
      total.assignAdd(tf.randomUniform([3])).read(),
      noise(),
      tf.cond(a.sum().greater(0), noise, () => a),
      tf.mapFn((item) => item.add(noise()), a),
    ];
    return program(fn, [x], { calls: 2 });
  },

  "assertions that hold": () =>
    program((a) => (tf.assert(a.sum().greater(0), "größe", a), tf.checkNumerics(a, "a")), [x]),

  "gradients by variables, through a branch in a loop": () => {
    const [trained, fixed] = [variable([0.5, 1, 2]), variable([0.1, 0.2, 0.3])];
    const turn = (state, item) =>
      tf.cond(
        item.greater(0),
        () => state.mul(trained).tanh(),
        () => state.add(fixed),
      );
    const fn = (a) => {
      const [d, e] = tf.grad(() => tf.scan(turn, a, a).sum())([trained, fixed]);
      trained.assignSub(d);
      return e;
    };
    return program(fn, [x], { calls: 2 });
  },

  "forward mode through a loop, a branch and lists": () => {
    const turn = (state, item) =>
      tf.cond(
        item.greater(0),
        () => state.mul(item).sin(),
        () => state,
      );
    return program((a) => tf.jvp((b) => tf.scan(turn, b, b), a, a), [x]);
  },

  "a custom gradient that reads a variable, recomputed": () => {
    const [w, slope] = [variable([0.5, 1, 2]), variable(7)];
    const steep = tf.customGradient((a: tf.Tensor) => [a.sin(), (dy) => dy.mul(slope)]);
    const block = tf.recompute((a: tf.Tensor) => steep(a.mul(w)).square().sum());
    return program((a) => [steep(a), ...tf.valueAndGrad(block)(a)], [x]);
  },

  "the shapes of variables": () => {
    const [v, fixed] = [variable([1, 2, 3]), variable([[5, 6]])];
    const shapeOf = ({ handle }) => call("VariableShape", [handle], { out_type: "int64" });
    return program((a) => [shapeOf(v.assign(a)), shapeOf(fixed)], [x]);
  },

  "a gradient through a nested call": () => {
    const w = variable([0.5, 1, 2]);
    const inner = tf.trace((a) => a.mul(w).tanh());
    return program(
      tf.grad((a: tf.Tensor) => inner(inner(a)).sum()),
      [x],
    );
  },
};

const BATCH = [sample([5, 4]), sample([5, 3])];
