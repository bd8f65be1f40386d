/** TensorProto, FunctionDef, GraphDebugInfo and GraphDef. */
import textFormat from "protobufjs/ext/textformat.js";
import { DENSE } from "../../../src/abstract/dtype.js";
import * as tf from "../../../src/index.js";
import { encode, graphSchema } from "../../../src/proto/wire.js";
import { BOOL, constant, FLOAT, INT32, node, text } from "../../proto/library.js";
import { programs } from "../../proto/programs.js";
import { mount, unlessRefused } from "../sandbox.js";
import * as messages from "./messages.js";

const { argumentFor, caseTable, exercise, exerciseModel, OP_NAMES } = messages;
const treeOf = (name, bytes) => messages.toTree(graphSchema, name, bytes);
const encoder = (name) => (tree) => messages.fromTree(graphSchema, name, tree);
/** Every third also as bytes. */
const seedsOf = (name, all) => all.flatMap((x, i) => [treeOf(name, x), ...(i % 3 ? [] : [x])]);

const LISTS = { float_val: 1, double_val: 2, int_val: 3, int64_val: 9, bool_val: 10, half_val: 19 };
const tensor_shape = { dim: [{ size: 2 }, { size: 3 }] };

export const tensorProto = {
  seeds: () => [
    ...seedsOf(
      "Tensor",
      DENSE.map((dtype) => tf.tensorToProto(tf.ones([2, 1], { dtype }))),
    ),
    ...Object.entries(LISTS).map(([list, dtype]) => ({ dtype, tensor_shape, [list]: [1, 0] })),
    { dtype: 7, tensor_shape, string_val: [Buffer.from("a")] },
    { dtype: 7, tensor_shape: { dim: [{ size: 2 }] }, tensor_content: Buffer.from("\x01\x02abc") },
  ],
  prepare: encoder("Tensor"),
  run(bytes) {
    const tensor = tf.tensorFromProto(bytes);
    if (tensor.size <= 2 ** 16) tf.tensorFromProto(tf.tensorToProto(tensor)).toString();
  },
};

let concretes;

/** Those with state or control flow, and a sample of the plain ones, which the `op` target has. */
async function functions() {
  const rows = (await caseTable()).filter(
    (row, i) => i % 8 === 0 || /cond|loop|list/i.test(row.name),
  );
  return (concretes ??= [
    ...Object.values(programs).map((make) => make().fn),
    ...rows.map(({ fn, inputs }) => tf.trace(fn).concrete(...inputs)),
  ]);
}

const isSmall = (bytes) => bytes?.length < 4000;
const exported = async (write) =>
  (await functions()).map((fn) => unlessRefused(() => write(fn))).filter(isSmall);

function variablesFor(bytes) {
  const args = graphSchema.decode("Library", bytes)?.function[0]?.signature?.input_arg ?? [];
  const dtypes = { 3: "int32", 9: "int64" };
  return args.flatMap(({ handle_data: [held] }) => {
    const shape = held?.shape?.dim.map(({ size }) => Math.abs(Number(size)));
    return held ? new tf.Variable(argumentFor({ shape, dtype: dtypes[held.dtype] })) : [];
  });
}

export const functionDef = {
  words: OP_NAMES,
  seeds: async () => seedsOf("Library", await exported((fn) => tf.exportFunction(fn))),
  prepare: encoder("Library"),
  run(bytes) {
    const fn = tf.importFunction(bytes, { resources: variablesFor(bytes) });
    unlessRefused(() => tf.exportFunction(fn));
    exercise(fn, fn.inputs.map(argumentFor));
  },
};

const positioned = tf.trace((x) => x.neg().reshape([2])).concrete(tf.spec([null]));
const library = tf.exportFunction(positioned);

export const debugInfo = {
  seeds() {
    const [modern, bytes] = seedsOf("DebugInfo", [tf.exportDebugInfo(positioned)]);
    const value = { file_line_cols: [{ file_index: 0, line: 3, col: 1 }] };
    const traces = modern.name_to_trace_id.map(({ key }) => ({ key, value }));
    return [modern, bytes, { files: ["/site-packages/a.py"], traces }];
  },
  prepare: encoder("DebugInfo"),
  run(debugInfo) {
    const fn = tf.importFunction(library, { debugInfo });
    tf.exportDebugInfo(fn);
    fn(tf.ones([3]));
  },
};

const input = (name, type) =>
  node(name, "Placeholder", [], { dtype: { type }, shape: { shape: {} } });
const enter = (name, from) => node(name, "Enter", [from], { frame_name: text("loop") });

/** A loop that fills a tensor array, and two kinds of branch, as TensorFlow 1 writes them. */
const dataFlow = [
  ...[input("x", FLOAT), input("negates", BOOL), input("side", INT32)],
  ...[constant("zero", [0], INT32, []), constant("one", [1], INT32, [])],
  constant("three", [3], INT32, []),
  node("array", "TensorArrayV3", ["three"], { dtype: { type: FLOAT } }),
  ...["zero", "one", "three", "x", "array"].map((name) => enter(`in/${name}`, name)),
  enter("in/flow", "array:1"),
  ...[node("i", "Merge", ["in/zero", "nextI"]), node("flow", "Merge", ["in/flow", "nextFlow"])],
  ...[node("less", "Less", ["i", "in/three"]), node("test", "LoopCond", ["less"])],
  ...[node("forkI", "Switch", ["i", "test"]), node("forkFlow", "Switch", ["flow", "test"])],
  node("write", "TensorArrayWriteV3", ["in/array", "forkI:1", "in/x", "forkFlow:1"]),
  node("more", "Add", ["forkI:1", "in/one"]),
  ...[node("nextI", "NextIteration", ["more"]), node("nextFlow", "NextIteration", ["write"])],
  node("last", "Exit", ["forkFlow"]),
  node("item", "TensorArrayReadV3", ["array", "one", "last"], { dtype: { type: FLOAT } }),
  ...[node("sides", "Switch", ["item", "negates"]), node("negative", "Neg", ["sides:1"])],
  node("signed", "Merge", ["negative", "sides"]),
  node("cases", "_SwitchN", ["signed", "side"], { num_outs: { i: 3 } }),
  node("y", "Merge", ["cases", "cases:1", "cases:2"]),
];

export async function graphs() {
  const flow = encode("Graph", { node: dataFlow, versions: { producer: 1000 } });
  return [...new Array(30).fill(flow), ...(await exported((fn) => tf.exportGraphDef(fn)))];
}

const loadFile = async (data) => exerciseModel(`${await mount({ model: data })}/model`);

export const graphDef = {
  words: [...OP_NAMES, ...dataFlow.map(({ op }) => op)],
  seeds: async () => seedsOf("Graph", await graphs()),
  prepare: encoder("Graph"),
  async run(bytes) {
    unlessRefused(() => tf.importGraphDef(bytes));
    await loadFile(bytes);
  },
};

export const graphText = {
  words: ["node {", "}", "attr {", "value {", "dim {", "size: ", "tensor {", "a {", "\\777", "nan"],
  async seeds() {
    const type = graphSchema.typeOf("Graph");
    const texts = (await graphs())
      .filter((_, i) => i % 8 === 0)
      .map((x) => textFormat.toText(type, type.decode(x)));
    return [...texts, `meta_graphs { graph_def { ${texts.at(-1)} } }`];
  },
  run: loadFile,
};
