/** The top level of a SavedModel's graph, which is all that a session sees. */
import type { AttrValue } from "../../abstract/attrs.js";
import { EagerTensor, Strings } from "../../abstract/eager-tensor.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import type { AttrKind } from "../../ops/core/attr.js";
import type { Variable } from "../../ops/state/variable.js";
import { writeAttr } from "../../proto/attr-proto.js";
import { placeholder } from "../../proto/export-graph.js";
import { legalNodeName, Namespace } from "../../proto/names.js";
import type { AttrEntries, Draft, NodeDef } from "../../proto/schema.js";
import { writeDType, writeShape } from "../../proto/type-proto.js";
import type { Graph } from "../../tracing/graph.js";
import type { Saver, SignatureDef } from "./schema.js";

type Specs = readonly (readonly [key: string, type: TensorType])[];

export interface Served {
  readonly name: string;
  readonly inputs: Specs;
  readonly outputs: Specs;
  /** Those that the graph takes after its inputs. */
  readonly variables: readonly Variable[];
  readonly graph: Graph;
}

const V2_CHECKPOINTS = 2;

function one(key: string, kind: AttrKind, value: AttrValue): Draft<AttrEntries>[number] {
  return { key, value: writeAttr({ kind, isList: false }, value) };
}

function types(key: string, of: readonly TensorType[]): Draft<AttrEntries>[number] {
  const dtypes = of.map(({ dtype }) => dtype);
  return { key, value: writeAttr({ kind: "type", isList: true }, dtypes) };
}

export class ServingGraph {
  readonly nodes: Draft<NodeDef>[] = [];
  readonly #names = new Namespace(legalNodeName);
  readonly #variables = new Map<Variable, { handle: string; key: string }>();

  #add(wanted: string, op: string, input: string[], ...attr: Draft<AttrEntries>): string {
    const name = this.#names.claim(wanted);
    this.nodes.push({ name, op, input, attr });
    return name;
  }

  #addPlaceholder(wanted: string, type: TensorType): string {
    const name = this.#names.claim(wanted);
    this.nodes.push(placeholder(name, type));
    return name;
  }

  #addStrings(name: string, values: string[]): string {
    const value = new EagerTensor({ dtype: "string", shape: [values.length] }, new Strings(values));
    return this.#add(
      name,
      "Const",
      [],
      one("dtype", "type", "string"),
      one("value", "tensor", value),
    );
  }

  /** `key` is that of its value in the bundle. */
  addVariable(variable: Variable, name: string, key: string): void {
    const attrs = [
      one("dtype", "type", variable.dtype),
      one("shape", "shape", variable.shape),
      one("shared_name", "string", name),
    ];
    this.#variables.set(variable, { handle: this.#add(name, "VarHandleOp", [], ...attrs), key });
  }

  addSignature(served: Served, functionName: string): Draft<SignatureDef> {
    const { name, inputs, outputs, variables, graph } = served;
    const feeds = inputs.map(([key, type]) => this.#addPlaceholder(`${name}_${key}`, type));
    const call = this.#add(
      "StatefulPartitionedCall",
      "StatefulPartitionedCall",
      [...feeds, ...variables.map((variable) => this.#variables.get(variable)!.handle)],
      types("Tin", graph.parameterTypes),
      types("Tout", graph.resultTypes),
      one("f", "func", functionName),
    );
    const infos = (specs: Specs, nameOf: (i: number) => string): Draft<SignatureDef["inputs"]> =>
      specs.map(([key, { dtype, shape }], i) => ({
        key,
        value: { name: nameOf(i), dtype: writeDType(dtype), tensor_shape: writeShape(shape) },
      }));
    return {
      inputs: infos(inputs, (i) => `${feeds[i]}:0`),
      outputs: infos(outputs, (i) => `${call}:${i}`),
      method_name: "tensorflow/serving/predict",
    };
  }

  /** The nodes with which a session restores the variables, and saves them. */
  addSaver(): Draft<Saver> | undefined {
    const [variables, places] = [[...this.#variables.keys()], [...this.#variables.values()]];
    if (variables.length === 0) return undefined;
    const file = this.#addPlaceholder("saver_filename", { dtype: "string", shape: [] });
    const head = [
      file,
      this.#addStrings(
        "save/tensor_names",
        places.map(({ key }) => key),
      ),
      this.#addStrings(
        "save/shape_and_slices",
        places.map(() => ""),
      ),
    ];
    const dtypes = types("dtypes", variables);
    const access = (op: string, inputsOf: (i: number) => string[]): string[] =>
      variables.map(({ dtype }, i) =>
        this.#add(
          `save/${op}`,
          op,
          [places[i].handle, ...inputsOf(i)],
          one("dtype", "type", dtype),
        ),
      );

    const reads = access("ReadVariableOp", () => []);
    const save = this.#add("save/SaveV2", "SaveV2", [...head, ...reads], dtypes);
    const saved = this.#add(
      "save/saved",
      "Identity",
      [file, `^${save}`],
      one("T", "type", "string"),
    );
    const restore = this.#add("save/RestoreV2", "RestoreV2", head, dtypes);
    const assignments = access("AssignVariableOp", (i) => [`${restore}:${i}`]);
    return {
      filename_tensor_name: `${file}:0`,
      save_tensor_name: `${saved}:0`,
      restore_op_name: this.#add(
        "save/restore_all",
        "NoOp",
        assignments.map((name) => `^${name}`),
      ),
      version: V2_CHECKPOINTS,
    };
  }
}
