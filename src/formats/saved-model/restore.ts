/** Gives the variables of a SavedModel their values: from its checkpoint, then by its initialisers. */
import { isDense } from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import { isKnown } from "../../abstract/shape.js";
import { formatType, type TensorType, typesAgree } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import { zeros } from "../../ops/functions.js";
import { Variable } from "../../ops/state/variable.js";
import { AttrReader } from "../../proto/attr-proto.js";
import { quote } from "../../proto/names.js";
import { dependencyOrder } from "../../proto/order.js";
import { inNode } from "../../proto/read-function.js";
import type { NodeDef } from "../../proto/schema.js";
import { BundleReader } from "../bundle/reader.js";
import { indexPath, shardPath } from "../bundle/schema.js";
import { fileError } from "../file-system/errors.js";
import { resolveInside } from "../file-system/files.js";
import { basename, dirname, join } from "../file-system/path.js";
import { CONTROL, cycleError, GraphBody, type Port, writes } from "../graph/body.js";
import { Interpreter } from "../graph/interpreter.js";
import { MAX_REPEATED_BYTES } from "../graph/limits.js";
import { type ModelGraph, VARIABLE_OPS, variableNameOf } from "../graph/model-graph.js";
import { type Survey, survey } from "../graph/survey.js";
import { attributionTo } from "../signature.js";
import { inFile } from "../source.js";
import { byteSize } from "../tensor-bytes.js";
import { capturedKeys, initializersOf, variableTraits } from "./collections.js";
import { variablesNameIn } from "./files.js";
import { type StoredValue, storedValuesOf } from "./restore-op.js";
import type { MetaGraph } from "./schema.js";

interface Origin {
  readonly path: string;
  readonly meta: MetaGraph;
  readonly graph: ModelGraph;
}

/** One step of initialisation. */
interface Initializer {
  readonly target: Port;
  readonly needs: Survey;
}

/** Loading must end, so it runs no loop. */
const LOOP_OPS = new Set(["While", "StatelessWhile", "LoopCond"]);

/** The variables among `used`, in the model's order. */
export async function restoreVariables(
  origin: Origin,
  used: readonly NodeDef[],
): Promise<Variable[]> {
  const { path, meta, graph } = origin;
  const initializers = inFile(path, () => initializersFor(origin));
  const initialized = inFile(path, () =>
    variablesAmong(initializers.flatMap(({ needs }) => needs.nodes)),
  );
  const wanted = inFile(path, () => variablesAmong(used));
  const restoreOp = meta.saver_def?.restore_op_name;
  const stored = inFile(path, () => (restoreOp ? storedValuesOf(graph, restoreOp) : undefined));
  const bundle = stored?.size ? await openBundle(path) : undefined;

  const captured = capturedKeys(meta, bundle?.names ?? []);
  const traitsOf = variableTraits(meta);
  const positions = new Map([...graph.nodes.values()].map((node, i) => [node, i]));
  const places = new Map<Variable, number>();
  const unread = new Set(bundle?.names);
  let blankBytes = 0;
  for (const [id, node] of new Map([...initialized, ...wanted])) {
    const [type, key] = [inFile(path, () => typeOfVariable(node)), captured.get(node.name)];
    const entry = stored?.get(id) ?? (key === undefined ? undefined : { key, slice: "" });
    let value: Tensor;
    if (entry && isDense(type.dtype)) {
      value = await readValue(bundle!, entry, node, type);
      unread.delete(entry.key);
    } else if (initialized.has(id) && isDense(type.dtype) && isKnown(type.shape)) {
      blankBytes += byteSize(type.dtype, type.shape);
      if (blankBytes > MAX_REPEATED_BYTES) {
        const problem = `${quote(node.name)} claims to be ${formatType(type)}, but has no value.`;
        throw fileError("INVALID_ARGUMENT", path, problem);
      }
      value = zeros(type.shape, { dtype: type.dtype });
    } else {
      continue;
    }
    const { position = positions.get(node) ?? 0, ...options } = traitsOf(node.name, entry?.key);
    const variable = new Variable(value, options);
    value.dispose();
    graph.variables.set(id, variable);
    if (wanted.has(id)) places.set(variable, position);
  }
  // Damage elsewhere in the file is a reason to doubt the whole copy.
  for (const key of unread) await bundle!.verify(key);

  for (const { target, needs } of initializers) {
    const interpreter = new Interpreter(graph, needs, attributionTo(path));
    inFile(path, () => interpreter.run(new GraphBody(graph.nodes), [target], []));
  }
  return [...places.keys()].sort((a, b) => places.get(a)! - places.get(b)!);
}

function variablesAmong(nodes: readonly NodeDef[]): Map<string, NodeDef> {
  const variables = nodes.filter(({ op }) => VARIABLE_OPS.has(op));
  return new Map(variables.map((node) => [variableNameOf(node), node]));
}

function typeOfVariable(node: NodeDef): TensorType {
  return inNode(node, () => {
    const attrs = new AttrReader(node.attr);
    const [dtype, shape = null] = [attrs.one("dtype", "type"), attrs.one("shape", "shape")];
    if (dtype === undefined) throw invalid("it has no dtype.");
    // The oldest op has no way to say that a shape is unknown, but that of a scalar.
    return { dtype, shape: node.op === "Variable" && shape?.length === 0 ? null : shape };
  });
}

/**
 * The steps that assign to variables, and that tracefn can run. The others fill lookup tables or
 * note where an asset lies, and whatever needs those is refused for its own ops.
 */
function initializersFor({ meta, graph }: Origin): Initializer[] {
  const body = new GraphBody(graph.nodes);
  const steps = dependencyOrder(
    initializersOf(meta).map((name) => body.portOf(name).node),
    (node) => (node.op === "NoOp" ? body.inputsOf(node).map((port) => port.node) : []),
    cycleError,
  );
  const canRun = (node: NodeDef): boolean =>
    !LOOP_OPS.has(node.op) &&
    node.op !== "Placeholder" &&
    (!VARIABLE_OPS.has(node.op) || isDense(typeOfVariable(node).dtype));
  return steps
    .filter(({ op }) => op !== "NoOp")
    .map((node) => ({ node, index: CONTROL }))
    .map((target) => ({ target, needs: survey(graph, body, [target]) }))
    .filter(
      ({ needs: { nodes, unsupportedOps } }) =>
        unsupportedOps.length === 0 &&
        nodes.every(canRun) &&
        nodes.some(writes) &&
        variablesAmong(nodes).size > 0,
    );
}

async function openBundle(path: string): Promise<BundleReader> {
  const name = await variablesNameIn(dirname(path));
  await resolveInside(path, `${name}.index`);
  const bundle = await BundleReader.open(join(dirname(path), name));
  for (let shard = 0; shard < bundle.shardCount; shard++) {
    await resolveInside(
      path,
      `${dirname(name)}/${basename(shardPath(bundle.prefix, shard, bundle.shardCount))}`,
    );
  }
  await bundle.checkShards();
  return bundle;
}

async function readValue(
  bundle: BundleReader,
  { key, slice }: StoredValue,
  node: NodeDef,
  type: TensorType,
): Promise<Tensor> {
  const whole = await bundle.read(key);
  return inFile(indexPath(bundle.prefix), () => {
    const value = slice === "" ? whole : partOf(whole, slice);
    if (typesAgree(value.type, type)) return value;
    throw invalid(
      `${quote(key)} is ${formatType(value.type)}, but the variable ${quote(node.name)} is ` +
        `${formatType(type)}. Are these the variables of another model?`,
    );
  });
}

function partOf(whole: Tensor, slice: string): Tensor {
  const ranges = slice.split(" ").at(-1)!.split(":");
  const pairs = ranges.map((range) => (range === "-" ? [0, -1] : range.split(",").map(Number)));
  return whole.slice(
    pairs.map(([start]) => start),
    pairs.map(([, length]) => length),
  );
}
