/** Writes a module's `.d.ts`. */
import { Project, type SourceFile, VariableDeclarationKind, Writers } from "ts-morph";
import { type DenseDType, isBigInt } from "../abstract/dtype.js";
import type { TensorType } from "../abstract/tensor-type.js";
import { legalName, Namespace } from "../proto/names.js";
import { arrayNameOf } from "./runtime/values.js";
import { argumentsOf, type Source } from "./source.js";

/** Names that the file cannot give to a parameter or to its function. */
const RESERVED =
  "arguments await break case catch class const continue debugger default delete do else enum " +
  "eval export extends false finally for function if implements import in instanceof interface " +
  "let new null package private protected public return static super switch this throw true try " +
  "typeof var void while with yield configure setSeed variables TraceFnError";

function identifiers(): Namespace {
  const names = new Namespace();
  for (const word of RESERVED.split(" ")) names.claim(word);
  return names;
}

function shapeType({ shape }: TensorType): string {
  return shape ? `[${shape.map((size) => size ?? "number").join(", ")}]` : "number[]";
}

function tensorType(type: TensorType): string {
  return `Tensor<"${type.dtype}", ${arrayNameOf(type.dtype as DenseDType)}, ${shapeType(type)}>`;
}

function inputType({ dtype, shape }: TensorType): string {
  const element = dtype === "bool" ? "boolean" : isBigInt(dtype) ? "bigint | number" : "number";
  const nested = shape?.reduce((inner) => `readonly (${inner})[]`, element) ?? `Nested<${element}>`;
  const array = arrayNameOf(dtype as DenseDType);
  return `Input<"${dtype}", ${array}, ${element}> | ${nested.replace(/\((\w+)\)/, "$1")}`;
}

/** A key from a model is quoted, and so stays text. */
function objectType(keys: readonly string[], types: readonly string[]): string {
  const quote = (key: string): string =>
    JSON.stringify(key).replace(/[\u2028\u2029]/g, (c) => `\\u${c.charCodeAt(0).toString(16)}`);
  return `{ ${keys.map((key, i) => `${quote(key)}: ${types[i]};`).join(" ")} }`;
}

function addCommonTypes(file: SourceFile): void {
  file.addInterface({
    docs: ["A result, which is the caller's own. `data` is flat, in row-major order."],
    name: "Tensor",
    isExported: true,
    typeParameters: ["DType", "Data", "Shape"],
    properties: [
      { name: "dtype", type: "DType" },
      { name: "shape", type: "Shape" },
      { name: "data", type: "Data" },
    ],
  });
  file.addTypeAliases([
    { name: "Nested", typeParameters: ["T"], type: "T | readonly Nested<T>[]", isExported: true },
    {
      docs: ["Flat elements. They need no `shape` where at most one size is unknown."],
      name: "Input",
      isExported: true,
      typeParameters: ["DType", "Data", "Element"],
      type: Writers.unionType(
        "Data",
        "{ data: Data | Nested<Element>; shape?: readonly number[]; dtype?: DType }",
      ),
    },
  ]);
  file.addClass({
    docs: ["What a call throws. `code` is one of TensorFlow's status names."],
    name: "TraceFnError",
    extends: "Error",
    isExported: true,
    hasDeclareKeyword: true,
    properties: [
      { name: "code", type: "string", isReadonly: true },
      { name: "op", type: "string | undefined", isReadonly: true },
      { name: "location", type: "string | undefined", isReadonly: true },
    ],
  });
  file.addFunction({
    docs: ["Sets how many threads compute, the calling one included, and gives that number."],
    name: "configure",
    isExported: true,
    hasDeclareKeyword: true,
    parameters: [{ name: "settings", type: "{ threads?: number }", hasQuestionToken: true }],
    returnType: "{ threads: number }",
  });
}

function addState(file: SourceFile, { state }: Source): void {
  const variables = state.filter(({ kind }) => kind !== "random");
  const types = variables.map(
    ({ value: { type } }) =>
      `{ read(): ${tensorType(type)}; assign(value: ${inputType(type)}): void }`,
  );
  const names = variables.map(({ name }) => name);
  file.addVariableStatement({
    docs: ["The variables that the function assigns."],
    isExported: true,
    hasDeclareKeyword: true,
    declarationKind: VariableDeclarationKind.Const,
    declarations: [{ name: "variables", type: objectType(names, types) }],
  });
  if (variables.length === state.length) return;
  file.addFunction({
    docs: ["Makes the draws that follow repeatable, and equal to tracefn's own for that seed."],
    name: "setSeed",
    isExported: true,
    hasDeclareKeyword: true,
    parameters: [{ name: "seed", type: "number | bigint" }],
    returnType: "void",
  });
}

function addEntry(file: SourceFile, source: Source): void {
  const { graph, keys } = source;
  const names = identifiers();
  const name = names.claim(legalName(graph.name));
  const args = argumentsOf(source);
  const [inputs, outputs] = [args.map((x) => inputType(x.type)), graph.resultTypes.map(tensorType)];
  const results = outputs.length === 1 ? outputs[0] : `[${outputs.join(", ")}]`;
  file.addFunction({
    docs: ["Runs the compiled function. There is nothing to free."],
    name,
    hasDeclareKeyword: true,
    parameters: keys
      ? [{ name: "inputs", type: objectType(keys.inputs, inputs) }]
      : args.map((arg, i) => ({ name: names.claim(arg.name), type: inputs[i] })),
    returnType: keys ? objectType(keys.outputs, outputs) : results,
  });
  file.addExportAssignment({ expression: name, isExportEquals: false });
}

export function writeDeclarations(source: Source): string {
  const project = new Project({ useInMemoryFileSystem: true, skipLoadingLibFiles: true });
  const file = project.createSourceFile("module.d.ts", "// Generated by `tracefn compile`.\n");
  addCommonTypes(file);
  addEntry(file, source);
  addState(file, source);
  file.formatText({ indentSize: 2 });
  return file.getFullText();
}
