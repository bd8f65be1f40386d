/** The records of the random ops. Only `RngReadAndSkip` has an effect. */
import { type DenseDType, FLOATS, INDICES } from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import { formatShape, mergeShapes, sizeOf } from "../../abstract/shape.js";
import { formatType, type TensorType } from "../../abstract/tensor-type.js";
import { map } from "../../kernel-ir/compute.js";
import type { Value } from "../../kernel-ir/value.js";
import { iota, reshape, slice } from "../../kernel-ir/views.js";
import { attr } from "../core/attr.js";
import type { BatchRule } from "../core/batching.js";
import { toSizes } from "../core/call.js";
import { defineOp, type Lowering } from "../core/op.js";
import { exampleNumbers, prepend } from "../core/operand.js";
import { scalarValue, vectorValues, withRank } from "../core/shape-rules.js";
import * as philox from "./philox.js";

/** TensorFlow's number for the algorithm. */
export const PHILOX = 1;
const CHOSEN_BY_DEVICE = 3;
const WORDS = [...INDICES, "uint32", "uint64"] as const;

function checkAlgorithm(alg: TensorType): void {
  const id = scalarValue(alg, "alg");
  if (id === null || id === PHILOX || id === CHOSEN_BY_DEVICE) return;
  throw invalid(`algorithm ${id} is not available. Use ${PHILOX}, which is Philox.`);
}

function checkSeed(seed: TensorType): void {
  mergeShapes(seed.shape, [2], "the shapes of the seed and of a pair");
}

/** Examples that have just reserved one stretch of a stream between them draw it in one go. */
const drawTogether: BatchRule = ([shape, key, counter, ...rest], { size, run }) => {
  if (!key.isFresh || !counter.isFresh || rest.some(({ isBatched }) => isBatched)) return undefined;
  const start = [key, counter].map(({ tensor }) => tensor.min({ axis: 0 }));
  return run([prepend(size, shape.tensor), ...start, ...rest.map(({ tensor }) => tensor)]);
};

/** How an op is told where its stream starts. Each distribution has an op of both forms. */
interface Form {
  readonly suffix: string;
  /** The output's shape, and then those that give the stream. */
  readonly inputs: Readonly<Record<string, string>>;
  readonly staticInputs: readonly string[];
  check(inputs: readonly TensorType[]): void;
  stream(inputs: readonly Value[]): philox.Stream;
  readonly batch?: BatchRule;
}

const FORMS: readonly Form[] = [
  {
    suffix: "",
    inputs: { shape: "T", seed: "Tseed" },
    staticInputs: ["shape"],
    check: ([, seed]) => checkSeed(seed),
    stream: ([, seed]) => philox.streamOf(seed),
  },
  {
    suffix: "V2",
    inputs: { shape: "Tshape", key: "uint64", counter: "uint64", alg: "int32" },
    staticInputs: ["shape", "alg"],
    check([, key, counter, alg]) {
      checkAlgorithm(alg);
      const [[keys], [counters]] = [withRank(key, 1, "key"), withRank(counter, 1, "counter")];
      if ((keys ?? 1) === 1 && (counters ?? 2) >= 2) return;
      throw invalid(
        `the key needs 1 element and the counter 2, but their shapes are ` +
          `${formatShape(key.shape)} and ${formatShape(counter.shape)}.`,
      );
    },
    stream: ([, key, counter]) => [key, counter],
    batch: drawTogether,
  },
];

const types = { T: INDICES, Tshape: INDICES, Tseed: INDICES, dtype: WORDS };

function defineDistribution(
  name: string,
  distribution: philox.Distribution,
  dtype = attr.type<DenseDType>(FLOATS, "float32"),
): void {
  for (const { suffix, inputs, staticInputs, check, stream, batch } of FORMS) {
    defineOp({
      name: name + suffix,
      inputs,
      outputs: { output: "dtype" },
      types,
      attrs: { dtype },
      staticInputs,
      infer(given) {
        check(given);
        return [vectorValues(given[0], "shape")];
      },
      lower: (given, { outputs }) => [distribution(stream(given), outputs[0])],
      batch,
    });
  }
}

defineDistribution("StatelessRandomUniform", philox.unitInterval);
defineDistribution("StatelessRandomNormal", philox.normal);
defineDistribution("StatelessTruncatedNormal", philox.truncatedNormal);
defineDistribution("StatelessRandomUniformFullInt", philox.bits, attr.type(WORDS, "uint64"));

function checkBounds({ check }: Lowering<unknown>, bounds: readonly Value[]): void {
  check(
    map(bounds, (low, high) => low.lt(high)),
    (_, inputs) => {
      const [low, high] = inputs.slice(-2).map((bound) => bound.item());
      return `minval must be less than maxval, but they are ${low} and ${high}.`;
    },
  );
}

for (const { suffix, inputs, staticInputs, check, stream, batch } of FORMS) {
  defineOp({
    name: `StatelessRandomUniformInt${suffix}`,
    inputs: { ...inputs, minval: "dtype", maxval: "dtype" },
    outputs: { output: "dtype" },
    types,
    staticInputs,
    infer(given) {
      check(given);
      withRank(given.at(-2)!, 0, "minval");
      withRank(given.at(-1)!, 0, "maxval");
      return [vectorValues(given[0], "shape")];
    },
    lower(given, lowering) {
      const [[output], [low, high]] = [lowering.outputs, given.slice(-2)];
      if (sizeOf(output.shape) > 0) checkBounds(lowering, [low, high]);
      return [philox.integers(stream(given), output, low, high)];
    },
    batch,
  });
}

defineOp({
  name: "StatelessRandomGetKeyCounter",
  inputs: { seed: "Tseed" },
  outputs: { key: "uint64", counter: "uint64" },
  types,
  infer([seed]) {
    checkSeed(seed);
    return [[1], [2]];
  },
  lower: ([seed]) => philox.streamOf(seed),
});

/** No distribution uses more than 256 counters for an element. */
const SKIP_BITS = 8;

/** The state is the counter's low half, its high half, and the key. */
defineOp({
  name: "RngReadAndSkip",
  inputs: { resource: "resource", alg: "int32", delta: "uint64" },
  outputs: { value: "int64" },
  staticInputs: ["alg"],
  effect: "writes",
  accessesVariable: true,
  infer([resource, alg, delta]) {
    checkAlgorithm(alg);
    withRank(delta, 0, "delta");
    const state = resource.contents?.[0];
    if (state && (state.dtype !== "int64" || (withRank(state, 1, "the state")[0] ?? 3) < 3)) {
      throw invalid(`the state must be int64[3], but is ${formatType(state)}.`);
    }
    return [[3]];
  },
  lower([state, , delta]) {
    const first = reshape(slice(state, [0], [1]), []);
    const next = map([state, iota(state.shape, 0), first, delta], (word, i, low, elements) => {
      const skip = elements.shl(SKIP_BITS);
      const carry = low.cast("uint64").add(skip).lt(skip).and(i.eq(1));
      return word.add(i.eq(0).select(skip, carry.cast("uint64")).cast("int64"));
    });
    return [slice(state, [0], [3]), next];
  },
  batch([handle, alg, delta], { size, run }) {
    if (delta.isBatched) return undefined;
    const [start] = run([
      handle.tensor,
      alg.tensor,
      delta.tensor.mul(toSizes(size).cast("uint64")),
    ]);
    const step = delta.tensor.cast("int64").mul([2 ** SKIP_BITS, 0, 0]);
    return [start.add(exampleNumbers(size, 1).cast("int64").mul(step))];
  },
});
