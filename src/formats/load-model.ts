/** Makes a model of what the reader of its format found. */
import { describeValue, invalid } from "../abstract/errors.js";
import { isPlainObject } from "../abstract/nest.js";
import { TensorSpec } from "../abstract/tensor-type.js";
import type { NodeDef } from "../proto/schema.js";
import { parseTensorName } from "./graph/body.js";
import type { Endpoint } from "./graph/endpoints.js";
import type { LoadOptions, Model } from "./model.js";
import { readSource } from "./read-source.js";
import { SignatureBuilder } from "./signature.js";
import { DEFAULT_SIGNATURE, type Declaration, type ModelSource } from "./source.js";

export async function loadModel(path: string, options: LoadOptions): Promise<Model> {
  checkOptions(options);
  const source = await readSource(path, options.tags);
  const builders = Array.from(
    declarationsOf(source, options),
    ([name, declaration]) => new SignatureBuilder(name, declaration, source),
  );
  refuseIfBroken(builders);
  const used = [...new Set(builders.flatMap(({ survey }) => survey?.nodes ?? []))];
  const variables = (await source.restore?.(used)) ?? [];
  const signatures = Object.fromEntries(builders.map((each) => [each.name, each.build()]));
  refuseIfBroken(builders);
  return {
    format: source.format,
    signatures,
    variables,
    trainableVariables: variables.filter(({ trainable }) => trainable),
    opCounts: countOps(used),
    tags: source.tags ?? [],
    assets: source.assets ?? {},
  };
}

function checkOptions({ inputs, outputs, tags }: LoadOptions): void {
  const specs = isPlainObject(inputs) ? Object.values(inputs) : undefined;
  if (specs?.some((spec) => !(spec instanceof TensorSpec))) {
    throw invalid("as an object, inputs must have a spec(shape, dtype) for each name.");
  }
  for (const [option, names] of Object.entries({ inputs: specs ? [] : inputs, outputs, tags })) {
    const isList = Array.isArray(names) && names.every((name) => typeof name === "string");
    if (names === undefined || isList) continue;
    throw invalid(`${option} must be an array of names, not ${describeValue(names)}.`);
  }
}

/** A model that only needs what tracefn lacks still loads, so that it can be inspected. */
function refuseIfBroken(builders: readonly SignatureBuilder[]): void {
  if (builders.some(({ error }) => error === undefined)) return;
  const broken = builders.find(({ error }) => error!.code !== "UNIMPLEMENTED");
  if (broken) throw broken.error;
}

function declarationsOf(
  { signatures, graph, aliases = [] }: ModelSource,
  { inputs, outputs }: LoadOptions,
): ReadonlyMap<string, Declaration> {
  if (inputs === undefined && outputs === undefined) return signatures;
  const endpoint = (key: string, spec?: TensorSpec): Endpoint => {
    const isNode = graph.nodes.has(parseTensorName(key)[0]);
    const alias = isNode ? undefined : aliases.find((other) => other.key === key);
    return { tensor: key, ...alias, key, spec };
  };
  const declaration = {
    inputs: isPlainObject(inputs)
      ? Object.entries(inputs).map(([key, spec]) => endpoint(key, spec as TensorSpec))
      : (inputs as readonly string[] | undefined)?.map((key) => endpoint(key)),
    outputs: outputs?.map((key) => endpoint(key)) ?? signatures.get(DEFAULT_SIGNATURE)?.outputs,
  };
  return new Map([[DEFAULT_SIGNATURE, declaration]]);
}

function countOps(nodes: readonly NodeDef[]): Record<string, number> {
  const counts = new Map<string, number>();
  for (const op of nodes.map(({ op }) => op).sort()) counts.set(op, (counts.get(op) ?? 0) + 1);
  return Object.fromEntries(counts);
}
