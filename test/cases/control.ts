import * as tf from "../../src/index.js";
import type { Case } from "../support/case.js";
import { ints, sample } from "../support/data.js";

const [yes, no] = [tf.tensor(true), tf.tensor(false)];
const vector = tf.tensor([1, 2, 3]);
const matrix = tf.tensor([
  [1, 2],
  [3, 4],
  [5, 6],
]);

const choose = (p, x, y) =>
  tf.cond(
    p,
    () => x.mul(y),
    () => x.square(),
  );
const pick = (i, x) => tf.switchCase(i, [() => x.neg(), () => x.mul(x), () => x.add(10)]);
const power = (x, n) =>
  tf.whileLoop(
    ([i]) => i.less(n),
    ([i, product]) => [i.add(1), product.mul(x)],
    [ints(0), tf.onesLike(x)],
  )[1];

const branches: Case[] = [
  { name: "cond, true", fn: choose, inputs: [yes, vector, vector.neg()], want: [-1, -4, -9] },
  { name: "cond, false", fn: choose, inputs: [no, vector, vector.neg()], want: [1, 4, 9] },
  {
    name: "cond of objects, with keys in another order",
    fn: (p, x) => {
      const { a, b } = tf.cond(
        p,
        () => ({ a: x, b: x.sum() }),
        () => ({ b: x.max(), a: x.neg() }),
      );
      return [a, b];
    },
    inputs: [no, vector],
    want: [-1, -2, -3],
  },
  {
    name: "cond whose shapes differ",
    fn: (p, x) =>
      tf.cond(
        p,
        () => tf.concat([x, x], 0),
        () => x,
        { shapesMayDiffer: true },
      ),
    inputs: [yes, vector],
    want: [1, 2, 3, 1, 2, 3],
  },
  {
    name: "cond that guards an error",
    fn: (x, i) =>
      tf.cond(
        i.less(x.dim(0)),
        () => x.gather(i),
        () => x.sum(),
      ),
    inputs: [vector, ints(7)],
    want: 6,
  },
  { name: "switchCase", fn: pick, inputs: [ints(1), vector], want: [1, 4, 9] },
  { name: "switchCase below the range", fn: pick, inputs: [ints(-1), vector], want: [11, 12, 13] },
  {
    name: "switchCase by a large int64",
    fn: pick,
    inputs: [tf.tensor(2n ** 32n), vector],
    want: [11, 12, 13],
  },
];

const loops: Case[] = [
  { name: "whileLoop", fn: power, inputs: [vector, ints(3)], want: [1, 8, 27] },
  { name: "whileLoop of no turns", fn: power, inputs: [vector, ints(0)], want: [1, 1, 1] },
  {
    name: "whileLoop that swaps",
    fn: (a, b) =>
      tf.whileLoop(
        ([, , i]) => i.less(5),
        ([a, b, i]) => [b, a.add(b), i.add(1)],
        [a, b, 0],
      ),
    inputs: [tf.tensor(1), tf.tensor(2)],
    want: 13,
  },
  {
    name: "whileLoop that grows",
    fn: (x) =>
      tf.whileLoop(
        (xs) => tf.size(xs).less(10),
        (xs) => tf.concat([xs, xs.mul(xs)], 0),
        x,
        { shapeInvariants: tf.spec([null], x.dtype) },
      ),
    inputs: [vector],
    want: [1, 2, 3, 1, 4, 9, 1, 4, 9, 1, 16, 81],
  },
  {
    name: "cond in a loop in a loop",
    fn: (x) =>
      tf.whileLoop(
        ({ i }) => i.less(3),
        ({ i, total }) => ({
          i: i.add(1),
          total: tf.cond(
            i.equal(1),
            () => total.mul(x),
            () => total.add(power(x, i)),
          ),
        }),
        { i: ints(0), total: x },
      ).total,
    inputs: [vector],
    want: [3, 10, 21],
  },
  {
    name: "scan",
    fn: (x, start) => tf.scan((product, row) => product.mul(row), x, start),
    inputs: [matrix, tf.tensor([1, 10])],
    want: [
      [1, 20],
      [3, 80],
      [15, 480],
    ],
  },
  {
    name: "scan in reverse, of two tensors",
    fn: (x, y, start) =>
      tf.scan((sum, [a, b]) => sum.add(a.mul(b.sum())), [x, y], start, { reverse: true }),
    inputs: [vector, matrix, tf.tensor(0)],
    want: [50, 47, 33],
  },
  {
    name: "scan of no rows",
    fn: (x, start) => tf.scan((sum, row) => sum.add(row), x, start),
    inputs: [sample([0, 2]), sample([2])],
  },
  {
    name: "mapFn with a capture and two results",
    fn: (x, w) => tf.mapFn((row) => [row.mul(w).sum(), row.argmax()], x),
    inputs: [matrix, tf.tensor([1, 10])],
    want: [21, 43, 65],
  },
  {
    name: "mapFn in mapFn",
    fn: (x) => tf.mapFn((row) => tf.mapFn((element) => element.mul(row.sum()), row), x),
    inputs: [matrix],
    want: [
      [3, 6],
      [21, 28],
      [55, 66],
    ],
  },
  {
    name: "mapFn of no rows",
    fn: (x) => tf.mapFn((row) => tf.concat([row, row], 0), x),
    inputs: [sample([0, 2])],
    needs: "sizes",
  },
];

const lists: Case[] = [
  {
    name: "list: get and set leave the old list",
    fn: (x) => {
      const old = tf.TensorList.from(x);
      const next = old.set(0, old.get(2).mul(old.get(1)));
      return [next.stack(), old.stack()];
    },
    inputs: [vector],
    want: [6, 2, 3],
  },
  {
    name: "list: unwritten items are zeros",
    fn: (x) => {
      const list = tf.TensorList.reserve(x, 3).set(1, x);
      return [list.stack().sum({ axis: 1 }), list.get(2)];
    },
    inputs: [vector],
    want: [0, 6, 0],
  },
  {
    name: "list: push, pop and length",
    fn: (x) => {
      const [rest, last] = tf.TensorList.empty(x).push(x).push(x.square()).pop();
      return [last.mul(rest.length), rest.pop()[1]];
    },
    inputs: [vector],
    want: [1, 4, 9],
  },
  {
    name: "list: concat of unequal items",
    fn: (x, y) =>
      tf.TensorList.empty(tf.spec([null], x.dtype))
        .push(x)
        .push(y)
        .concat(),
    inputs: [vector, tf.tensor([7])],
    want: [1, 2, 3, 7],
  },
  {
    name: "list: gather with a repeat",
    fn: (x) => tf.TensorList.from(x).gather([2, 0, 2]),
    inputs: [vector],
    want: [3, 1, 3],
  },
  {
    name: "list: scatter grows it, and the last write wins",
    fn: (x, y) => tf.TensorList.from(x).scatter([3, 0, 3], y).stack(),
    inputs: [vector, tf.tensor([7, 8, 9])],
    want: [8, 2, 3, 9],
  },
  {
    name: "list: carried by a loop",
    fn: (x, n) =>
      tf
        .whileLoop(
          (list) => n.greater(list.length),
          (list) => list.push(x.mul(list.length)),
          tf.TensorList.empty(x),
        )
        .concat(),
    inputs: [vector, ints(3)],
    want: [0, 0, 0, 1, 2, 3, 2, 4, 6],
  },
  {
    name: "list: of int64",
    fn: (x) => tf.TensorList.from(x).push(5n).stack(),
    inputs: [tf.tensor([2n ** 60n + 1n])],
    want: [2n ** 60n + 1n, 5n],
  },
];

const checks: Case[] = [
  {
    name: "assert that holds",
    fn: (x) => {
      tf.assert(x.greater(0), "x must be positive:", x, { largest: x.max() });
      return x.sqrt();
    },
    inputs: [tf.tensor([4, 9])],
    want: [2, 3],
  },
  {
    name: "assert in a case in a loop",
    fn: (index, x) => {
      const halve = (n) => {
        tf.assert(n.greater(1));
        return tf.floorDiv(n, 2);
      };
      const step = (n) => tf.switchCase(index, [() => n.sub(3), () => halve(n)]);
      return tf.whileLoop((n) => n.greater(5), step, x);
    },
    inputs: [ints(1), ints(37)],
    want: 4,
  },
  { name: "checkNumerics", fn: (x) => tf.checkNumerics(x, "x"), inputs: [vector], want: [1, 2, 3] },
  {
    name: "print in the branch that is not taken",
    fn: (p, x) => {
      tf.cond(
        p,
        () => tf.print("100%s of", x),
        () => {},
      );
      return x.neg();
    },
    inputs: [no, vector],
    want: [-1, -2, -3],
  },
];

export const cases: Case[] = [...branches, ...loops, ...lists, ...checks];
