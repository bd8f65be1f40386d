/** A TF.js graph model: a GraphDef as JSON, whose constants lie in shards beside it. */
import { isDense } from "../../abstract/dtype.js";
import { EagerTensor } from "../../abstract/eager-tensor.js";
import { encodeElements } from "../../abstract/elements.js";
import { invalid } from "../../abstract/errors.js";
import { isPlainObject } from "../../abstract/nest.js";
import { sizeOf } from "../../abstract/shape.js";
import { quote } from "../../proto/names.js";
import { inNode } from "../../proto/read-function.js";
import type { NodeDef } from "../../proto/schema.js";
import { listedCount } from "../../proto/tensor-proto.js";
import { readDType, readShape } from "../../proto/type-proto.js";
import { graphSchema } from "../../proto/wire.js";
import { complaintOf, isGraphDef, parseJson } from "../graph/encodings.js";
import type { Endpoint } from "../graph/endpoints.js";
import { ModelGraph, tensorProtoOf } from "../graph/model-graph.js";
import { savedModelSchema } from "../saved-model/schema.js";
import { DEFAULT_SIGNATURE, inFile, type ModelSource } from "../source.js";
import { readWeights } from "./weights.js";

/** Any of it may be missing, or be something else. */
interface ModelJson {
  format?: unknown;
  class_name?: unknown;
  modelTopology?: { model_config?: unknown; class_name?: unknown };
  weightsManifest?: unknown;
  signature?: unknown;
  userDefinedMetadata?: { signature?: unknown };
}

export async function readGraphModel(path: string, text: string): Promise<ModelSource> {
  const json = inFile(path, () => parseModel(text));
  const source = inFile(path, () => readTopology(path, json));
  const weights = await readWeights(path, json.weightsManifest ?? []);
  const { graph } = source;
  const nested = [...graph.library.values()].flatMap(({ node_def }) => node_def);
  for (const node of [...graph.nodes.values(), ...nested].filter(({ op }) => op === "Const")) {
    inFile(path, () => inNode(node, () => attachWeight(graph, node, weights.get(node.name))));
  }
  return source;
}

function parseModel(text: string): ModelJson {
  let json: ModelJson;
  try {
    json = JSON.parse(text);
  } catch (error) {
    throw invalid(`the JSON is truncated or malformed: ${complaintOf(error)}.`);
  }
  const { format, class_name, modelTopology: topology } = json;
  if (format === "layers-model" || class_name || topology?.model_config || topology?.class_name) {
    throw invalid(
      "this is a Keras or TF.js layers model, which holds no graph. Convert it with " +
        "tensorflowjs_converter --output_format=tfjs_graph_model, or export a SavedModel.",
    );
  }
  if (isPlainObject(topology)) return json;
  throw invalid('this JSON is no TF.js graph model: it has no "modelTopology".');
}

function readTopology(path: string, json: ModelJson): ModelSource {
  // TF.js computes in float32 whatever the graph says, and its weights are stored so.
  const def = parseJson(graphSchema, "Graph", json.modelTopology, (value, type) =>
    type === "DataType" && value === "DT_HALF" ? "DT_FLOAT" : value,
  );
  if (!isGraphDef(def)) throw invalid('its "modelTopology" has no nodes.');
  const graph = new ModelGraph(def, false);
  const declared = json.signature ?? json.userDefinedMetadata?.signature ?? {};
  const signature = parseJson(savedModelSchema, "SignatureDef", declared);
  const [inputs, outputs] = [signature.inputs, signature.outputs].map((entries) =>
    entries.map(({ key, value }) => ({ key, tensor: value?.name || key })),
  );
  const byNode = ({ tensor }: Endpoint): Endpoint => ({ key: tensor.replace(/:0$/, ""), tensor });
  const declaration = outputs.length > 0 ? { outputs: outputs.map(byNode) } : {};
  const signatures = new Map([[DEFAULT_SIGNATURE, declaration]]);
  return { format: "TF.js", path, graph, signatures, aliases: [...inputs, ...outputs] };
}

function attachWeight(graph: ModelGraph, node: NodeDef, weight: EagerTensor | undefined): void {
  const proto = tensorProtoOf(node);
  if (weight === undefined) {
    const isInline = proto.tensor_content.length > 0 || listedCount(proto) > 0;
    if (isInline || sizeOf(readShape(proto.tensor_shape)) === 0) return;
    throw invalid(`the weightsManifest has no weight ${quote(node.name)}.`);
  }
  if (!isDense(weight.dtype)) return graph.setConstant(node, weight);
  // The converter stores every integer as int32 and every float as float32.
  const dtype = proto.dtype === 0 ? weight.dtype : readDType(proto.dtype);
  const isStoredAsIs = dtype === weight.dtype || !isDense(dtype);
  const { shape } = weight.type;
  graph.setConstant(
    node,
    isStoredAsIs ? weight : EagerTensor.of(encodeElements(weight.dataSync(), dtype), dtype, shape),
  );
}
