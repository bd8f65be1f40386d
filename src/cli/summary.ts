/** What `inspect` says about a model. */
import { sizeOf } from "../abstract/shape.js";
import { formatType, type TensorType } from "../abstract/tensor-type.js";
import { counted, oneLine, tableLines } from "../abstract/text.js";
import type { Model, Signature } from "../formats/model.js";
import type { Specs } from "./model.js";

type Types = Record<string, TensorType>;

interface SignatureSummary {
  readonly inputs: Types;
  readonly outputs: Types;
  readonly unsupportedOps: readonly string[];
  /** Why it cannot run. */
  readonly error: string | null;
}

/** As `--json` prints it. */
export interface Summary {
  readonly format: string;
  readonly tags: readonly string[];
  readonly signatures: Record<string, SignatureSummary>;
  readonly variables: readonly (TensorType & { name: string; trainable: boolean })[];
  readonly assets: readonly string[];
  readonly opCounts: Readonly<Record<string, number>>;
  readonly unsupportedOps: readonly string[];
}

export function describeTensor({ dtype, shape }: TensorType): TensorType {
  return { dtype, shape };
}

function summarizeSignature(signature: Signature): SignatureSummary {
  const { inputSpecs, outputSpecs, unsupportedOps, error } = signature;
  const types = (specs: Specs): Types =>
    Object.fromEntries(Object.entries(specs).map(([key, spec]) => [key, describeTensor(spec)]));
  const reason = error?.message.replace(/\n {2}\(from (?!the node).*\)$/, "") ?? null;
  return { inputs: types(inputSpecs), outputs: types(outputSpecs), unsupportedOps, error: reason };
}

export function summarize(model: Model, names: readonly string[]): Summary {
  const signatures = names.map(
    (name) => [name, summarizeSignature(model.signatures[name])] as const,
  );
  return {
    format: model.format,
    tags: model.tags,
    signatures: Object.fromEntries(signatures),
    variables: model.variables.map((x) => ({
      name: x.name,
      ...describeTensor(x),
      trainable: x.trainable,
    })),
    assets: Object.keys(model.assets),
    opCounts: model.opCounts,
    unsupportedOps: [...new Set(signatures.flatMap(([, each]) => each.unsupportedOps))].sort(),
  };
}

export interface Section {
  readonly title: string;
  readonly rows: readonly (readonly string[])[];
  readonly problem?: string;
}

export function headlineOf({ format, tags }: Summary): string {
  return tags.length > 0 ? `${format}, tagged ${tags.join(", ")}` : format;
}

export function signatureSection(
  name: string,
  { inputs, outputs, unsupportedOps, error }: SignatureSummary,
): Section {
  const rows = (role: string, types: Types): string[][] =>
    Object.entries(types).map(([key, type]) => [role, key, formatType(type)]);
  const lack =
    unsupportedOps.length > 0 ? `it needs the unsupported ops ${unsupportedOps.join(", ")}` : error;
  return {
    title: `Signature ${name}`,
    rows: [...rows("input", inputs), ...rows("output", outputs)],
    problem: lack === null ? undefined : `Cannot run: ${lack}`,
  };
}

/** All but the signatures. */
export function otherSections({ variables, assets, opCounts, unsupportedOps }: Summary): Section[] {
  const values = variables.reduce((sum, { shape }) => sum + sizeOf(shape)!, 0);
  const ops = Object.entries(opCounts).sort(([, a], [, b]) => b - a);
  const nodes = ops.reduce((sum, [, count]) => sum + count, 0);
  const sections = [
    {
      title: `Variables: ${variables.length}, with ${counted(values, "value")}`,
      rows: variables.map((x) => [x.name, formatType(x), x.trainable ? "" : "not trainable"]),
    },
    { title: "Assets", rows: assets.map((name) => [name]) },
    {
      title: `Ops: ${ops.length}, in ${counted(nodes, "node")}`,
      rows: ops.map(([op, count]) => [
        op,
        String(count),
        unsupportedOps.includes(op) ? "unsupported" : "",
      ]),
    },
  ];
  const lacking = { title: `Unsupported ops: ${unsupportedOps.join(", ") || "none"}`, rows: [] };
  return [...sections.filter(({ rows }) => rows.length > 0), lacking];
}

export function summaryLines(summary: Summary): string[] {
  const signatures = Object.entries(summary.signatures).map(([name, x]) =>
    signatureSection(name, x),
  );
  const lines = [...signatures, ...otherSections(summary)].flatMap(({ title, rows, problem }) => [
    "",
    oneLine(title),
    ...tableLines(rows),
    ...(problem ? tableLines([[problem]]) : []),
  ]);
  return [oneLine(headlineOf(summary)), ...lines];
}
