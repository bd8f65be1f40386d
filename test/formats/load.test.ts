import { describe, expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { encode } from "../../src/proto/wire.js";
import {
  BOOL,
  callOf,
  constant,
  FLOAT,
  functionDef,
  functionsIn,
  INT32,
  node,
  shapeProto,
  text,
} from "../proto/library.js";
import { expectClose, expectError } from "../support/expect.js";
import {
  expectRefusal,
  graphDef,
  loadGraph,
  metaGraph,
  placeholder,
  T,
  writeFile,
  writeFiles,
  writeSavedModel,
} from "./models.js";

const DECODED = graphDef([
  placeholder("jpeg", [], 7),
  node("pixels", "DecodeJpeg", ["jpeg"]),
  node("spectrum", "RFFT", ["pixels"]),
  constant("scale", [2, 3]),
  node("scaled", "Mul", ["spectrum", "scale"], T),
  node("y", "Square", ["scaled"], T),
]);
const SQUARE = graphDef([
  placeholder("x", [-1]),
  placeholder("unused"),
  node("y", "Square", ["x"], T),
]);

describe("a GraphDef", () => {
  test("runs from its placeholders to what nothing reads", async () => {
    const run = await loadGraph(SQUARE);
    expect(String([run.inputSpecs.x, run.outputSpecs.y])).toBe("float32[null],float32[null]");
    expectClose(run({ x: [3], unused: 0 }).y, [9]);
    expectError(() => run({}), "INVALID_ARGUMENT", '"x" is missing');
    expectError(() => run({ x: [1], z: 1 }), "INVALID_ARGUMENT", 'no input "z"');
    expectError(() => run({ x: [[1]] }), "INVALID_ARGUMENT", "must be float32[null]");
    expectError(() => run(tf.ones([1]) as never), "INVALID_ARGUMENT", "by name");
  });

  test("lists all the ops that it lacks, and needs none upstream of what is fed", async () => {
    const whole = await loadGraph(DECODED);
    expect(whole.unsupportedOps).toEqual(["DecodeJpeg", "RFFT"]);
    expectError(() => whole({}), "UNIMPLEMENTED", "model.pb", "DecodeJpeg, RFFT");
    const run = await loadGraph(DECODED, { inputs: ["spectrum:0"], outputs: ["scaled:0", "y"] });
    const { scaled, y } = run({ spectrum: [[1, 2]] });
    expectClose(tf.stack([scaled, y]), [[[2, 6]], [[4, 36]]]);
    const typed = await loadGraph(DECODED, { inputs: { spectrum: tf.spec([5, 1]) } });
    expect(typed.outputSpecs.y.shape).toEqual([5, 2]);
  });

  test("says which names are wrong", async () => {
    await expect(loadGraph(DECODED, { outputs: ["Scaled"] })).rejects.toThrow('mean "scaled"');
    await expect(loadGraph(SQUARE, { inputs: [] })).rejects.toThrow('nothing is fed to "x"');
    await expect(loadGraph(SQUARE, { outputs: ["y:1"] })).rejects.toThrow("has no output 1");
    await expect(loadGraph(SQUARE, { outputs: "y" })).rejects.toThrow("array of names");
  });

  test("takes a scalar shape from an old producer as unknown", async () => {
    const run = await loadGraph(
      encode("Graph", { node: [placeholder("x", []), node("y", "Neg", ["x"])] }),
    );
    expectClose(run({ x: [[1]] }).y, [[-1]]);
  });

  test("reads as text, however an editor saved it", async () => {
    const lines = `# A comment
      node { name: "x" op: "Placeholder" device: "/cpu:0" attr { key: "dtype" value { type: DT_FLOAT } } }
      node { name: "y" op: "LeakyRelu" input: "x" attr { key: "alpha" value { f: 0.5 } } }`;
    const windows = `\ufeff${lines.replaceAll("\n", "\r\n")}`;
    for (const data of [lines, windows, Buffer.from(windows, "utf16le")]) {
      expectClose((await loadGraph(data))({ x: [-4] }).y, [-2]);
    }
  });

  test.each(["a", "ab", "abc", "abcd"])(
    "keeps a large constant whole at any offset: %s",
    async (name) => {
      const values = Float32Array.from({ length: 5000 }, (_, i) => i);
      const tensor = {
        dtype: FLOAT,
        tensor_shape: shapeProto([5000]),
        tensor_content: new Uint8Array(values.buffer),
      };
      const run = await loadGraph(graphDef([node(name, "Const", [], { value: { tensor } })]));
      expect(run()[name].dataSync()).toEqual(values);
    },
  );

  test("names the node that fails in a call", async () => {
    const run = await loadGraph(
      graphDef([placeholder("x"), node("product", "MatMul", ["x", "x"])]),
    );
    expectError(() => run({ x: [[1, 2]] }), "INVALID_ARGUMENT", '"product" of model.pb');
  });

  test("runs TensorFlow 1's loops and branches, and differentiates them", async () => {
    const enter = (name, input) => node(name, "Enter", [input], { frame_name: text("loop") });
    const run = await loadGraph(
      graphDef([
        ...[
          placeholder("x", []),
          placeholder("negates", [], BOOL),
          constant("limit", [10], FLOAT, []),
        ],
        ...[enter("first", "x"), enter("factor", "x"), enter("bound", "limit")],
        node("power", "Merge", ["first", "next"]),
        node("isSmall", "Less", ["power", "bound"]),
        node("test", "LoopCond", ["isSmall"]),
        node("fork", "Switch", ["power", "test"]),
        node("greater", "Mul", ["fork:1", "factor"]),
        node("next", "NextIteration", ["greater"]),
        node("last", "Exit", ["fork"]),
        node("sides", "Switch", ["last", "negates"]),
        node("negative", "Neg", ["sides:1"]),
        node("y", "Merge", ["negative", "sides"]),
      ]),
      { outputs: ["y", "y:1"] },
    );
    const results = [true, false].flatMap((negates) => Object.values(run({ x: 3, negates })));
    expect(results.map((y) => y.item())).toEqual([-27, 0, 27, 1]);
    expectClose(tf.grad((x) => run({ x, negates: false }).y)(tf.tensor(2)), 4 * 2 ** 3);
  });

  test("has a branch fail only if it is taken", async () => {
    const [square, same] = [
      functionDef("square", [node("m", "MatMul", ["x", "x"])], "m:product:0"),
      functionDef("same", [], "x"),
    ];
    const branches = {
      then_branch: { func: { name: "square" } },
      else_branch: { func: { name: "same" } },
    };
    const nodes = [
      placeholder("p", [], BOOL),
      placeholder("x", [2]),
      node("y", "If", ["p", "x"], branches),
    ];
    const run = await loadGraph(graphDef(nodes, square, same));
    expectClose(run({ p: false, x: [1, 2] }).y, [1, 2]);
    expectError(() => run({ p: true, x: [1, 2] }), "INVALID_ARGUMENT", "MatMul");
  });

  test("draws new random numbers on each call", async () => {
    const draws = [
      node("uniform", "RandomUniform", ["shape"], { dtype: { type: FLOAT } }),
      node("classes", "Multinomial", ["logits", "count"]),
    ];
    const sizes = [constant("shape", [8], INT32), constant("count", [2000], INT32, [])];
    const run = await loadGraph(
      graphDef([...sizes, constant("logits", [0, Math.log(3)], FLOAT, [1, 2]), ...draws]),
    );
    tf.setSeed(1);
    expect(run().uniform.toArray()).not.toEqual(run().uniform.toArray());
    expectClose(run().classes.cast("float32").mean(), 0.75, 0.02);
  });
});

test("a library of functions loads as its first", async () => {
  const bytes = tf.exportFunction(tf.trace((x: tf.Tensor) => x.neg()).concrete(tf.spec([1])));
  expectClose((await loadGraph(bytes))({ arg0: [2] }).output_0, [-2]);
});

describe("a SavedModel", () => {
  test("gives an input that is left out its default", async () => {
    const nodes = [placeholder("x", [2]), node("y", "Mul", ["x", "w"])];
    const meta = metaGraph(nodes, { f: [{ x: "x:0" }, { y: "y:0" }] });
    const value = { dtype: FLOAT, tensor_shape: shapeProto([2]), float_val: [10] };
    Object.assign(meta.signature_def[0].value, { defaults: [{ key: "x", value }] });
    const { f } = (await tf.load(await writeSavedModel([meta]))).signatures;
    expect([f().y.toArray(), f({ x: [1, 2] }).y.toArray()]).toEqual([
      [20, 30],
      [2, 6],
    ]);
  });

  test("as text may spell its assets out, as Python does", async () => {
    const model = `meta_graphs {
      graph_def { node { name: "x" op: "NoOp" } }
      collection_def { key: "saved_model_assets" value { any_list { value {
        [type.googleapis.com/tensorflow.AssetFileDef] { filename: "words.txt" }
      } } } }
    }`;
    const folder = await writeFiles({ "saved_model.pbtxt": model });
    expect((await tf.load(folder)).assets).toEqual({ "words.txt": `${folder}/assets/words.txt` });
  });

  const nodes = [
    placeholder("x", [2]),
    node("y", "Mul", ["x", "w"], T),
    node("sum", "AssignAdd", ["w", "x"]),
    node("file", "ReadFile", ["empty"]),
    node("example", "ParseExample", ["file"]),
  ];
  const meta = metaGraph(nodes, {
    serving_default: [{ input: "x:0" }, { product: "y:0" }],
    add: [{ delta: "x:0" }, { total: "sum:0" }],
    parse: [{}, { example: "example:0" }],
  });

  test("shares its variables among signatures, of which one may be unsupported", async () => {
    const { signatures, variables, opCounts } = await tf.load(await writeSavedModel([meta]));
    expectClose(signatures.add({ delta: [1, 1] }).total, [3, 4]);
    expectClose(signatures.serving_default({ input: [2, 2] }).product, [6, 8]);
    expect(variables.map(({ name }) => name)).toEqual(["w"]);
    expect(opCounts).toMatchObject({ Mul: 1, ReadFile: 1 });
    expectError(() => signatures.parse(), "UNIMPLEMENTED", '"parse"', "ParseExample, ReadFile");
    expectError(() => tf.exportFunction(signatures.parse), "UNIMPLEMENTED", "ReadFile");
  });

  test("trains inside a trace, batches and exports", async () => {
    const model = await tf.load(await writeSavedModel([meta]));
    const run = model.signatures.serving_default;
    const step = tf.trace((input: tf.Tensor) => {
      const [slope] = tf.grad(() => run({ input }).product.sum())(model.trainableVariables);
      model.trainableVariables[0].assignSub(slope);
    });
    step(tf.tensor([1, 5]));
    expectClose(tf.vmap((input) => run({ input }).product)(tf.ones([1, 2])), [[1, -2]]);
    expectClose(tf.importFunction(tf.exportFunction(run))([1, 1]) as tf.Tensor, [1, -2]);
  });

  test("is chosen by tags, and cut by names", async () => {
    const folder = await writeSavedModel([
      metaGraph(nodes, { fit: [{}, { w: "w:0" }] }, ["train"]),
      meta,
    ]);
    expect((await tf.load(folder)).tags).toEqual(["serve"]);
    expect(Object.keys((await tf.load(folder, { tags: ["train"] })).signatures)).toEqual(["fit"]);
    await expect(tf.load(folder, { tags: ["gpu"] })).rejects.toThrow('["train"] or ["serve"]');
    const { signatures } = await tf.load(folder, { inputs: ["input", "w"], outputs: ["product"] });
    expectClose(signatures.serving_default({ input: [1, 2], w: 5 }).product, [5, 10]);
  });

  test("keeps its assets inside its folder", async () => {
    const withAsset = (filename) => writeSavedModel([{ ...meta, asset_file_def: [{ filename }] }]);
    const folder = await withAsset("words.txt");
    expect((await tf.load(folder)).assets).toEqual({ "words.txt": `${folder}/assets/words.txt` });
    await expectRefusal(await withAsset("../../words.txt"), "INVALID_ARGUMENT", "not inside");
  });

  test("refuses variables that are another's, or damaged anywhere", async () => {
    await expectRefusal(
      await writeSavedModel([meta], { w: [1] }),
      "INVALID_ARGUMENT",
      "float32[2]",
    );
    await expectRefusal(await writeSavedModel([meta], { v: 1 }), "NOT_FOUND", 'no tensor "w"');
    const memory = await tf.getFileSystem("memory");
    for (const position of [0, 8]) {
      const folder = await writeSavedModel([meta], { w: [2, 3], z: 1 });
      const shard = `${folder}/variables/variables.data-00000-of-00001`;
      await memory.write(shard, new Uint8Array(await memory.read(shard)).with(position, 1));
      await expectRefusal(folder, "DATA_LOSS", "checksum");
      await memory.remove(shard);
      await expectRefusal(folder, "NOT_FOUND", "shard is missing");
    }
  });
});

describe("bad input", () => {
  const calling = (name, ...callees) =>
    functionDef(
      name,
      [
        ...callees.map((callee, i) => callOf(`c${i}`, callee, ["x"])),
        node(
          "y",
          "AddN",
          callees.map((_, i) => `c${i}:output:0`),
        ),
      ],
      "y:sum:0",
    );
  const chain = (length, width) =>
    graphDef(
      [placeholder("x"), callOf("y", "f0", ["x"])],
      ...Array.from({ length }, (_, i) => calling(`f${i}`, ...new Array(width).fill(`f${i + 1}`))),
      functionDef(`f${length}`, [], "x"),
    );
  const latin1 = (bytes: string) => Buffer.from(bytes, "latin1");

  test.each([
    ["empty", ""],
    ["truncated", SQUARE.subarray(0, 20)],
    ["truncated", 'node { name: "x" op: "Placeh'],
    ["truncated", '{"modelTopology": {"node": ['],
    ["Git LFS", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"],
    ["Keras HDF5", latin1("\x89HDF\r\n\x1a\n\0\0")],
    ["Keras archive", latin1("PK\x03\x04\x14\0\0\0metadata.json")],
    ["layers model", '{"modelTopology": {"model_config": {}}}'],
    ["ONNX", latin1("\x08\x07\x12\x07pytorch\x3a\0")],
    ["Lite", latin1("\x1c\0\0\0TFL3")],
    ["HTML", "<!doctype html>"],
    [
      '"a", "b" form a cycle',
      graphDef([node("a", "Neg", ["b"]), node("b", "Neg", ["a"]), node("y", "Neg", ["a"])]),
    ],
    ['"a", "b" form a cycle', graphDef([node("a", "Neg", ["b"]), node("b", "Neg", ["a"])])],
    ['no node "\ufffd[2J"', graphDef([node("y", "Neg", ["\x1b[2J"])])],
    ["two nodes", graphDef([placeholder("x"), placeholder("x")])],
    ["recursion", graphDef([placeholder("x"), callOf("y", "f", ["x"])], calling("f", "f"))],
    ["nest more than", chain(150, 1)],
    ["expand to more than", chain(40, 2)],
    [
      "claims to be",
      graphDef([constant("c", [1], FLOAT, [2 ** 20, 2 ** 20]), node("y", "Neg", ["c"])]),
    ],
    ["no Enter", graphDef([placeholder("x"), node("y", "Exit", ["x"])])],
  ])("%s", async (cause, data) => {
    await expectRefusal(await writeFile(data), "INVALID_ARGUMENT", "model.pb", cause);
  });

  test("a path without a model, and a graph that was not frozen", async () => {
    const folder = await writeFiles({ "notes.txt": "" });
    await expectRefusal(folder, "NOT_FOUND", "saved_model.pb", '"notes.txt"');
    await expectRefusal(`${folder}/nothing`, "NOT_FOUND", "no such file");
    const unfrozen = graphDef([node("w", "VariableV2"), node("y", "Neg", ["w"])]);
    await expectRefusal(await writeFile(unfrozen), "FAILED_PRECONDITION", "Freeze");
  });

  test("no changed byte gets past as another kind of error", async () => {
    const bytes = graphDef(
      [
        placeholder("x", [2]),
        constant("c", [1, 2]),
        callOf("y", "f", ["x"]),
        node("z", "Mul", ["y", "c"]),
      ],
      calling("f", "g"),
      functionDef("g", [], "x"),
    );
    for (let i = 0; i < bytes.length; i++) {
      await loadGraph(bytes.with(i, bytes[i] ^ (1 << (i % 7)))).catch((error) => {
        if (!(error instanceof tf.TraceFnError)) throw error;
        expect(error.message).toMatch("model.pb");
      });
    }
  });
});

describe("importGraphDef", () => {
  test("joins a trace under unique names", () => {
    const square = (x) => tf.importGraphDef(SQUARE, { prefix: "g", inputMap: { "x:0": x } }).y;
    const twice = tf.trace((x: tf.Tensor) => square(square(x)));
    expectClose(tf.grad((x) => twice(x).sum())(tf.tensor([2])), [32]);
    const [{ node_def }] = functionsIn(tf.exportFunction(twice.concrete(tf.spec([1]))));
    const names = node_def.filter(({ op }) => op === "Square").map(({ name }) => name);
    expect(names).toEqual(["g_y", "g_1_y"]);
  });

  test("prunes what is mapped, and checks the rest", () => {
    const options = { inputMap: { spectrum: [1, 1] }, outputs: ["scaled"] };
    expectClose(tf.importGraphDef(DECODED, options).scaled, [2, 3]);
    expectError(() => tf.importGraphDef(DECODED), "UNIMPLEMENTED", "DecodeJpeg, RFFT");
    expectError(() => tf.importGraphDef(SQUARE), "INVALID_ARGUMENT", '"x"');
    expectError(
      () => tf.importGraphDef(SQUARE, { inputMap: { x: 1 } }),
      "INVALID_ARGUMENT",
      "[null]",
    );
    expectError(() => tf.importGraphDef(Uint8Array.of(1)), "INVALID_ARGUMENT", "no GraphDef");
  });
});
