import { describe, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { ints, randomStream } from "../support/data.js";
import { expectClose, expectError } from "../support/expect.js";

const { TensorList } = tf;
const execute = (op, inputs, attrs?) => tf.currentContext().execute(op, inputs, attrs);
const stacked = (handle) =>
  execute("TensorListStack", [handle, ints(-1)], { element_dtype: "float32" })[0];

test("every version of a list stays as it was, as copied arrays do", () => {
  const next = randomStream(1);
  const below = (n) => Math.floor(next() * n);
  const versions = [{ list: TensorList.reserve(tf.spec([]), 254), model: Array(254).fill(0) }];
  for (let value = 1; value <= 400; value++) {
    const { list, model } = versions[versions.length - 1 - below(Math.min(versions.length, 3))];
    const index = below(model.length);
    const changes = [
      () => ({ list: list.push(value), model: [...model, value] }),
      () => ({ list: list.set(index, value), model: model.with(index, value) }),
      () => ({ list: list.pop()[0], model: model.slice(0, -1) }),
      () => ({
        list: list.scatter([model.length + 1], [value]),
        model: [...model, 0, value],
      }),
    ];
    versions.push(changes[below(5)]?.() ?? changes[2]());
    if (next() < 0.3) versions.splice(below(versions.length - 1), 1)[0].list.dispose();
  }
  for (const { list, model } of versions) expect(list.stack().toArray()).toEqual(model);
});

test("items are freed with the last list that has them", () => {
  const item = tf.tensor([1, 2]);
  const one = TensorList.empty(item).push(item);
  const two = one.push(item);
  const { storage } = item;
  item.dispose();
  one.dispose();
  expect(storage.view()).toHaveLength(8);
  two.dispose();
  expect([storage.host, storage.residence]).toEqual([null, null]);
});

test("100,000 items are parted and stacked", () => {
  const x = tf.range(100_000);
  const list = TensorList.from(x).set(99_999, -1);
  const values = list.stack().dataSync<Int32Array>();
  expect(values.every((value, i) => value === (i < 99_999 ? i : -1))).toBe(true);
  expect([values.length, list.get(65_536).item()]).toEqual([100_000, 65_536]);
});

test("room for two billion items costs nothing", () => {
  const list = TensorList.reserve(tf.spec([]), 2 ** 31 - 1).set(2 ** 31 - 2, 5);
  expectClose(list.gather([0, 2 ** 31 - 2]), [0, 5]);
});

test("a traced function takes and gives lists, with one trace for each kind of item", () => {
  const doubled = tf.trace((list: tf.TensorList) => ({ list: list.push(list.get(0).mul(2)) }));
  const { list } = doubled(doubled(TensorList.from([3])).list);
  expect([list.stack().toArray(), doubled.traceCount]).toEqual([[3, 6, 6], 1]);
  expect([doubled(TensorList.from([[1]])).list.length, doubled.traceCount]).toEqual([2, 2]);
});

describe.each([
  ["eagerly", (fn) => fn],
  ["traced", (fn) => tf.trace(fn)],
])("%s, a list refuses", (_, prepare) => {
  const pair = () => TensorList.from([1, 2]);
  const ragged = () => TensorList.empty(tf.spec([null]));
  test.each([
    ["index 2 is out of range for a list of 2 float32[]", () => pair().get(2)],
    ["index -1 is out of range", () => pair().gather([-1])],
    ["index 2 is out of range", () => pair().set(2, 0).stack()],
    ["index -3 is out of range", () => pair().scatter([-3], [0]).stack()],
    ["1 indices for [2]", () => pair().scatter([0], [0, 0]).stack()],
    ["holds float32[], but the item is float32[1]", () => pair().push([1])],
    ["holds float32[], but the item is int32[]", () => pair().push(ints(1))],
    ["the list is empty", () => ragged().pop()[1]],
    ["[1] and [2]", () => ragged().push([1]).push([1, 2]).stack()],
    ["knows their shape only as [null]", () => ragged().stack()],
    ["expected 3 items", () => pair().stack({ length: 3 })],
    ["scalars cannot be concatenated", () => pair().concat()],
    ["cannot have -2 items", () => TensorList.reserve(tf.spec([]), -2).stack()],
    ["rank 1 or more", () => TensorList.from(1)],
    ["needs a spec", () => TensorList.empty("float32" as never)],
    ["TensorList.empty(), reserve() or from()", () => Reflect.construct(TensorList, [])],
    [
      "Make both lists with one spec",
      () =>
        tf.whileLoop(
          () => true,
          () => TensorList.from([[1]]),
          ragged(),
        ),
    ],
  ])("%s", (reason, action) => void expectError(prepare(action), "INVALID_ARGUMENT", reason));
});

describe("the ops that TensorFlow's gradients use", () => {
  test("AddN adds lists item by item, and ZerosLike keeps each item's shape", () => {
    const blank = TensorList.reserve(tf.spec(null), 3);
    const [a, b] = [blank.set(0, [1, 2]).set(1, [3, 4]), blank.set(1, [10, 20])];
    const sum = tf.addN([a.wrapped, b.wrapped, b.wrapped]);
    expect(stacked(sum).toArray()).toEqual([
      [1, 2],
      [23, 44],
      [0, 0],
    ]);
    expectClose(stacked(tf.zerosLike(sum)), tf.zeros([3, 2]));
    const longer = a.push([0]).wrapped;
    expectError(() => tf.addN([a.wrapped, longer]), "INVALID_ARGUMENT", "cannot be added");
  });

  test("optionals hold tensors, add, and refuse what they do not hold", () => {
    const [some] = execute("OptionalFromValue", [tf.tensor([1, 2])]);
    const [none] = execute("OptionalNone", []);
    const valueOf = (optional, shape = [2]) =>
      execute("OptionalGetValue", [optional], {
        output_types: ["float32"],
        output_shapes: [shape],
      })[0];
    expectClose(valueOf(tf.addN([some, some, tf.zerosLike(some)])), [2, 4]);
    const hasValue = [some, none].map((x) => execute("OptionalHasValue", [x])[0].item());
    expect(hasValue).toEqual([true, false]);
    expectError(() => valueOf(none), "INVALID_ARGUMENT", "an optional of ()");
    expectError(() => valueOf(some, [3]), "INVALID_ARGUMENT", "float32[3]", "float32[2]");
    expectError(() => stacked(some), "INVALID_ARGUMENT", "expected a list");
  });

  test("a list with a limit is not pushed past it", () => {
    const [empty] = execute("EmptyTensorList", [ints(-1), ints(1)], { element_dtype: "int32" });
    const [full] = execute("TensorListPushBack", [empty, ints(1)]);
    expectError(() => execute("TensorListPushBack", [full, ints(2)]), "INVALID_ARGUMENT", "full");
  });
});

test("stacking billions of unwritten items is refused before it exhausts the heap", () => {
  const list = tf.TensorList.reserve(tf.spec([]), 2 ** 31 - 1);
  expectError(() => list.stack(), "RESOURCE_EXHAUSTED", "2147483647 items");
});
