/** A GraphDef of one op, with hostile attributes, dtypes, shapes and values. */
import assert from "node:assert";
import { isDense, isInteger, limitsOf } from "../../../src/abstract/dtype.js";
import { sizeOf } from "../../../src/abstract/shape.js";
import { findTranslation } from "../../../src/formats/graph/translations/index.js";
import * as tf from "../../../src/index.js";
import { completeAttrs } from "../../../src/ops/core/attr.js";
import { allOps, findOp } from "../../../src/ops/core/op.js";
import { writeAttr } from "../../../src/proto/attr-proto.js";
import { writeDType, writeShape } from "../../../src/proto/type-proto.js";
import { decode, encode } from "../../../src/proto/wire.js";
import { constant, INT32, node } from "../../proto/library.js";
import { unlessRefused } from "../sandbox.js";
import { ATTR_WORDS, caseTable, exercise } from "./messages.js";
import { translationSeeds } from "./translation-seeds.js";

const MAX_ELEMENTS = 4096;
/** How a tensor reaches the op. */
const FORMS = ["fed", "constant", "list", "variable"];

/** The values repeat until they fill the shape. */
function tensorOf({ dtype, shape, values }) {
  if (sizeOf(shape) > MAX_ELEMENTS) return tensorOf({ dtype, shape: [], values });
  if (sizeOf(shape) === 0) {
    const empty = { dtype: writeDType(dtype), tensor_shape: writeShape(shape) };
    return tf.tensorFromProto(encode("Tensor", empty));
  }
  const [low, high] = limitsOf(dtype);
  const fitted = values.map((x) => {
    if (!isInteger(dtype)) return dtype === "bool" ? x > 0 : Number(x);
    return x >= high ? high : x <= low ? low : Math.trunc(x) || 0;
  });
  const all = Array.from({ length: sizeOf(shape) }, (_, i) => fitted[i % fitted.length]);
  return tf.tensor(all, { shape, dtype });
}

/** A few bytes of a graph can ask for a huge tensor. */
function filled(name, input, tensor) {
  const sizes = tensorOf({ dtype: "int32", shape: [input.shape.length], values: input.shape });
  return [
    ...nodesFor(`${name}/value`, input.form, tensor),
    ...nodesFor(`${name}/sizes`, "constant", sizes),
    node(name, "Fill", [`${name}/sizes`, `${name}/value`]),
  ];
}

function nodesFor(name, form, tensor) {
  const placeholder = (as, dtype) =>
    node(as, "Placeholder", [], { dtype: { type: writeDType(dtype) } });
  if (form === "variable") return [placeholder(name, "resource")];
  if (form === "constant") {
    return [
      node(name, "Const", [], { value: { tensor: decode("Tensor", tf.tensorToProto(tensor)) } }),
    ];
  }
  if (form !== "list") return [placeholder(name, tensor.dtype)];
  return [
    placeholder(`${name}/rows`, tensor.dtype),
    node(name, "TensorListFromTensor", [`${name}/rows`, "any"]),
  ];
}

/** With a size of 0 beside it, a huge size gets past every limit on memory. */
function emptied(input) {
  const { shape } = input;
  if (sizeOf(shape) < 2 ** 30) return input;
  return { ...input, shape: shape.with(shape.indexOf(Math.min(...shape)), 0) };
}

function prepare({ op, attrs, inputs: given, outputs, way }) {
  const inputs = way % 2 ? given : given.map(emptied);
  const schema = (findTranslation(op) ?? findOp(op)).attrs;
  const written = Object.entries(attrs).flatMap(([key, value]) =>
    Object.hasOwn(schema, key) ? [[key, writeAttr(schema[key], value)]] : [],
  );
  const tensors = inputs.map(tensorOf);
  const parts = inputs.map((input, i) =>
    sizeOf(input.shape) > MAX_ELEMENTS
      ? filled(`x${i}`, input, tensors[i])
      : nodesFor(`x${i}`, input.form, tensors[i]),
  );
  const nodes = [
    constant("any", [-1], INT32, []),
    ...parts.flat(),
    node(
      "y",
      op,
      parts.map((part) => part.at(-1).name),
      Object.fromEntries(written),
    ),
    node("done", "Identity", ["any", "^y"]),
  ];
  const bytes = encode("Graph", { node: nodes, versions: { producer: 1000 } });
  const wanted = ["done", ...Array.from({ length: outputs % 8 }, (_, i) => `y:${i}`)];
  const positions = (...forms) => [...inputs.keys()].filter((i) => forms.includes(inputs[i].form));
  const fed = positions("fed", "list");
  const handles = positions("variable").map((i) => [`x${i}`, new tf.Variable(tensors[i]).handle]);
  const fn = (...xs) => {
    const inputMap = Object.fromEntries([
      ...handles,
      ...fed.map((at, i) => [parts[at][0].name, xs[i]]),
    ]);
    const results = Object.values(tf.importGraphDef(bytes, { inputMap, outputs: wanted }));
    return results.map((y) => (y.dtype === "variant" ? lengthOf(y) : y));
  };
  return { fn, args: fed.map((i) => tensors[i]), way: way >>> 0, isPure: handles.length === 0 };
}

const lengthOf = (list) => tf.currentContext().execute("TensorListLength", [list])[0];
const SHAPES = [(x) => x.shape, (x) => x.shape.map(() => null), () => null];
const TRANSFORMS = [
  (fn, traced, args) => exercise(fn, args),
  (fn, traced, args) => exercise(traced, args),
  (fn, traced, [x, ...rest]) => x && tf.vmap((y) => fn(y, ...rest))(tf.stack([x, x, x])),
  (fn, traced, [x, ...rest]) => x && tf.jvp((y) => fn(y, ...rest), x, x),
  (fn, traced, args) => tf.importFunction(tf.exportFunction(traced.concrete()))(...args),
];

function run({ fn, args, way, isPure }) {
  const signature = args.map((x) => tf.spec(SHAPES[way % SHAPES.length](x), x.dtype));
  const traced = tf.trace(fn, { signature });
  const [eager, compiled] = [fn, traced].map((f) => unlessRefused(() => f(...args)));
  const typesOf = (results) => results.map(({ dtype, shape }) => `${dtype} [${shape}]`).join();
  if (eager && compiled && isPure) assert.equal(typesOf(compiled), typesOf(eager));
  if (eager) TRANSFORMS[way % TRANSFORMS.length](fn, traced, args);
}

/** A list or a variable stands in for any other. */
function describe(tensor, isStatic) {
  const form = { variant: "list", resource: "variable" }[tensor.dtype];
  if (form) return { form, dtype: "float32", shape: [3, 2], values: [1, 2] };
  assert(isDense(tensor.dtype) && tensor.size <= MAX_ELEMENTS / 4);
  const values = Array.from(tensor.dataSync().slice(0, 12), Number);
  return {
    form: isStatic ? "constant" : "fed",
    dtype: tensor.dtype,
    shape: [...tensor.shape],
    values,
  };
}

/** The first few calls of each op that the case table and its gradients make. */
async function recordedCalls() {
  const [rows, calls] = [await caseTable(), new Map()];
  const { dispatch } = tf.EagerContext.prototype;
  tf.EagerContext.prototype.dispatch = function (op, given, attrs) {
    const results = dispatch.call(this, op, given, attrs);
    const known = calls.get(op) ?? calls.set(op, []).get(op);
    const isPlain = Object.values(findOp(op).attrs).every(({ kind }) => !/func|tensor/.test(kind));
    if (
      isPlain &&
      known.length < 4 &&
      given.every((x) => x.size <= MAX_ELEMENTS / 4 && x.dtype !== "string")
    ) {
      const inputs = given.map((x) => describe(x, x.dtype === "int32" && known.length % 2 === 0));
      known.push({
        op,
        attrs: completeAttrs(findOp(op).attrs, attrs),
        inputs,
        outputs: results.length,
      });
    }
    return results;
  };
  for (const { fn, inputs } of rows) unlessRefused(() => exercise(fn, inputs));
  tf.EagerContext.prototype.dispatch = dispatch;
  return calls;
}

/** For an op that the table reaches only under a trace, or not at all. The fuzzer finds the rest. */
function guessedCall({ name, inputs, attrs }) {
  const guess = ({ type }) =>
    isDense(type)
      ? describe(tf.zeros([], { dtype: type }))
      : describe(/variant|resource/.test(type) ? { dtype: type } : tf.ones([3, 2]));
  const values = Object.entries(attrs).map(([key, { kind, defaultValue }]) => [
    key,
    defaultValue ?? (kind === "type" ? "float32" : 1),
  ]);
  return {
    op: name,
    attrs: Object.fromEntries(values),
    inputs: inputs.map(guess),
    outputs: findOp(name).outputs.length,
  };
}

const numbered = (seeds) => seeds.map((seed, way) => ({ ...seed, way: way % 15 }));
const words = [...ATTR_WORDS, ...FORMS];

export const op = {
  words,
  async seeds() {
    const calls = await recordedCalls();
    const ops = allOps().filter(({ name }) => !name.startsWith("_"));
    return numbered(
      ops.flatMap((x) => (calls.get(x.name)?.length ? calls.get(x.name) : guessedCall(x))),
    );
  },
  prepare,
  run,
};

export const translation = {
  words,
  seeds() {
    const seeds = numbered(translationSeeds());
    // A seed that is refused would leave its translation all but untried.
    for (const { fn, args } of seeds.map(prepare)) fn(...args);
    return seeds;
  },
  prepare,
  run,
};
