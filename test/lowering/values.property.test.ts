/** Random graphs of kernel IR, fused and compiled, against a naive evaluation of each node. */
import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { sizeOf, stridesOf } from "../../src/abstract/shape.js";
import { Storage } from "../../src/abstract/storage.js";
import { assemble, lookup, map, reduce, scatter } from "../../src/kernel-ir/compute.js";
import { broadcast, iota, permute, region, reshape, slice } from "../../src/kernel-ir/views.js";
import { makePlan } from "../../src/lowering/schedule.js";
import { wasmDevice } from "../../src/wasm-kernels/device.js";
import { randomStream } from "../support/data.js";

const indicesOf = (shape) =>
  Array.from({ length: sizeOf(shape) }, (_, i) =>
    stridesOf(shape).map((stride, axis) => Math.floor(i / stride) % shape[axis]),
  );
const flatIndex = (index, shape) => index.reduce((sum, i, axis) => sum * shape[axis] + i, 0);
const at = ({ value, data }, index) => data[flatIndex(index, value.shape)];
/** A value, with the elements that it should have. */
const tabulate = (value, element) => ({
  value,
  data: Int32Array.from(indicesOf(value.shape), element),
});

type Pick = (count: number) => number;

function shuffled(items, pick: Pick) {
  const rest = [...items];
  return items.map(() => rest.splice(pick(rest.length), 1)[0]);
}

function factorize(size, pick: Pick) {
  const divisors = Array.from({ length: size }, (_, i) => i + 1).filter((d) => size % d === 0);
  const first = divisors[pick(divisors.length)];
  return pick(3) === 0 ? [size] : [first, ...factorize(size / first, pick)];
}

/** `y`, cut or repeated to any shape. */
function fitted(y, shape) {
  const count = y.data.length;
  if (count === sizeOf(shape)) return { value: reshape(y.value, shape), data: y.data };
  const last = shape.at(-1) ?? 1;
  const length = count >= last && shape.length > 0 ? last : 1;
  const row = reshape(
    slice(reshape(y.value, [count]), [count - length], [length]),
    shape.length ? [length] : [],
  );
  return tabulate(
    broadcast(row, shape),
    (index) => y.data[count - length + ((index.at(-1) ?? 0) % length)],
  );
}

const BUILDERS = [
  function mixed(x, y) {
    const other = fitted(y, x.value.shape);
    const value = map([x.value, other.value], (a, b) => a.mul(3).add(b.mul(b)).xor(5));
    return {
      value,
      data: x.data.map((a, i) => (Math.imul(a, 3) + Math.imul(other.data[i], other.data[i])) ^ 5),
    };
  },
  function numbered(x, _, pick) {
    const axis = pick(x.value.shape.length);
    return tabulate(
      map([x.value, iota(x.value.shape, axis)], (a, i) => a.sub(i)),
      (index) => at(x, index) - (index[axis] ?? 0),
    );
  },
  (x, _, pick) => ({ value: reshape(x.value, factorize(x.data.length, pick)), data: x.data }),
  function permuted(x, _, pick) {
    const order = shuffled([...x.value.shape.keys()], pick);
    return tabulate(permute(x.value, order), (index) =>
      at(
        x,
        order.map((_, axis) => index[order.indexOf(axis)]),
      ),
    );
  },
  function sliced(x, _, pick) {
    const { shape } = x.value;
    const [begin, steps] = [shape.map(pick), shape.map(() => [1, 1, 2, -1][pick(4)])];
    const sizes = shape.map((size, axis) =>
      steps[axis] < 0 ? begin[axis] + 1 : Math.ceil((size - begin[axis]) / steps[axis]),
    );
    return tabulate(slice(x.value, begin, sizes, steps), (index) =>
      at(
        x,
        index.map((i, axis) => begin[axis] + i * steps[axis]),
      ),
    );
  },
  (x, _, pick) =>
    tabulate(
      broadcast(x.value, [1 + pick(x.data.length < 500 ? 5 : 1), ...x.value.shape]),
      (index) => at(x, index.slice(1)),
    ),
  function reduced(x, _, pick) {
    const axes = [...x.value.shape.keys()].filter(() => pick(2));
    const combiner = pick(2) ? "add" : "max";
    const value = reduce(combiner, x.value, axes, true);
    const data = new Int32Array(sizeOf(value.shape)).fill(combiner === "add" ? 0 : -(2 ** 31));
    indicesOf(x.value.shape).forEach((index, i) => {
      const target = flatIndex(
        index.map((j, axis) => (axes.includes(axis) ? 0 : j)),
        value.shape,
      );
      data[target] =
        combiner === "add" ? data[target] + x.data[i] : Math.max(data[target], x.data[i]);
    });
    return { value, data };
  },
  function interleaved(x, y) {
    const { shape } = x.value;
    const parts = [x, fitted(y, shape)];
    const [whole, half] = [
      [...shape, 2],
      [...shape, 1],
    ];
    const pieces = parts.map(({ value }, i) => ({
      value: reshape(value, half),
      target: region(whole, [...shape.map(() => 0), i], half),
    }));
    return tabulate(assemble({ dtype: "int32", shape: whole }, pieces), (index) =>
      at(parts[index.at(-1)], index.slice(0, -1)),
    );
  },
  function gathered(x, y) {
    const count = y.data.length;
    const value = lookup(
      y.value,
      map([x.value], (a) => a.and(0xffff).rem(count)),
    );
    return { value, data: x.data.map((a) => y.data[(a & 0xffff) % count]) };
  },
  function scattered(x, y, pick) {
    const [count, adds, data] = [y.data.length, pick(2), y.data.slice()];
    for (const a of x.data)
      data[(a & 0xffff) % count] = a + (adds ? data[(a & 0xffff) % count] : 0);
    const positions = map([x.value], (a) => a.and(0xffff).rem(count));
    return { value: scatter(y.value, positions, x.value, adds ? "add" : null), data };
  },
];

test("every graph computes what its nodes mean", () => {
  const shapes = fc.array(fc.constantFrom(1, 2, 3, 4, 6, 17), { minLength: 1, maxLength: 3 });
  const long = fc.constantFrom([5003], [601, 5], [3, 4099], [131, 35]);
  const property = fc.property(
    fc.tuple(shapes, fc.oneof(shapes, long)),
    fc.nat(),
    fc.integer({ min: 1, max: 10 }),
    (inputShapes, seed, length) => {
      const next = randomStream(seed % 2 ** 20);
      const pick = (count) => Math.floor(next() * count);
      const nodes = inputShapes.map((shape, index) =>
        tabulate({ kind: "input", dtype: "int32", shape, index }, () => pick(1000)),
      );
      const inputs = nodes.map(({ data }) => Storage.of(data.slice()));
      while (nodes.length < 2 + length) {
        const x = nodes.at(-1 - pick(2));
        const node = BUILDERS[pick(BUILDERS.length)](x, nodes[pick(nodes.length)], pick);
        if (node.data.length <= 30_000) nodes.push(node);
      }
      const results = [nodes.at(-1), nodes[pick(nodes.length)]];
      const storages = wasmDevice
        .load(
          makePlan(
            results.map(({ value }) => value),
            [],
          ),
        )
        .run(inputs);
      storages.forEach((storage, i) =>
        expect(Buffer.from(storage.view()).equals(new Uint8Array(results[i].data.buffer))).toBe(
          true,
        ),
      );
    },
  );
  fc.assert(property, {
    seed: Number(process.env.SEED ?? 1),
    numRuns: Number(process.env.RUNS ?? 200),
  });
});
