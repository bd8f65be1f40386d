/** The weights of a TF.js model. Those of a group lie end to end across the group's shards. */
import { EagerTensor, Strings } from "../../abstract/eager-tensor.js";
import { allocateElements } from "../../abstract/elements.js";
import { invalid, unimplemented } from "../../abstract/errors.js";
import { decodeHalf } from "../../abstract/half.js";
import { checkShape, formatShape, type Shape, sizeOf } from "../../abstract/shape.js";
import { quote, quoteAll, within } from "../../proto/names.js";
import { toText } from "../../proto/wire.js";
import { damaged, fileError, showPath } from "../file-system/errors.js";
import { readRange, refusePointer, resolveInside, stat } from "../file-system/files.js";
import { basename } from "../file-system/path.js";
import { inFile } from "../source.js";
import { tensorOfBytes } from "../tensor-bytes.js";

const WIDTHS = { float32: 4, int32: 4, bool: 1, complex64: 8, string: 4 } as const;
const QUANTIZED_WIDTHS = { uint8: 1, uint16: 2, float16: 2 } as const;

interface WeightSpec {
  readonly name: string;
  readonly shape: Shape;
  readonly dtype: keyof typeof WIDTHS;
  readonly quantization?: { dtype: keyof typeof QUANTIZED_WIDTHS; scale: number; min: number };
}

interface Group {
  readonly paths: readonly string[];
  readonly weights: readonly WeightSpec[];
}

export async function readWeights(
  path: string,
  manifest: unknown,
): Promise<Map<string, EagerTensor>> {
  const weights = new Map<string, EagerTensor>();
  const groups = inFile(path, () => checkManifest(manifest));
  const seen = new Set<string>();
  for (const group of groups) {
    const shards = new Shards(path);
    for (const name of group.paths) {
      const shard = await resolveInside(path, name);
      // Otherwise one small file could stand for any amount of memory.
      if (seen.has(shard))
        throw fileError("INVALID_ARGUMENT", path, `it lists ${quote(name)} twice.`);
      seen.add(shard);
      await shards.add(shard);
    }
    for (const spec of group.weights) weights.set(spec.name, await readWeight(spec, shards));
  }
  return weights;
}

function checkManifest(manifest: unknown): readonly Group[] {
  const isGroup = (group: Group | null): boolean =>
    Array.isArray(group?.weights) &&
    Array.isArray(group.paths) &&
    group.paths.every((path) => typeof path === "string") &&
    group.weights.every((spec) => typeof spec?.name === "string");
  if (!Array.isArray(manifest) || !manifest.every(isGroup)) {
    throw invalid('its "weightsManifest" must be a list of { paths, weights }.');
  }
  for (const spec of (manifest as Group[]).flatMap(({ weights }) => weights)) {
    within(
      () => `the weight ${quote(spec.name)}`,
      () => checkSpec(spec),
    );
  }
  return manifest;
}

function checkSpec({ shape, dtype, quantization }: WeightSpec): void {
  if (!Array.isArray(shape) || !shape.every(Number.isInteger)) throw invalid("it has no shape.");
  checkShape(shape);
  const checkAmong = (widths: object, name: unknown): void => {
    if (typeof name === "string" && Object.hasOwn(widths, name)) return;
    throw unimplemented(`its dtype must be one of ${quoteAll(Object.keys(widths))}.`);
  };
  checkAmong(WIDTHS, dtype);
  if (!quantization) return;
  checkAmong(QUANTIZED_WIDTHS, quantization.dtype);
  if (dtype !== "float32" && (dtype !== "int32" || quantization.dtype === "float16")) {
    throw invalid(`${dtype} cannot be quantised to ${quantization.dtype}.`);
  }
  const hasRange = [quantization.scale, quantization.min].every(Number.isFinite);
  if (quantization.dtype !== "float16" && !hasRange)
    throw invalid("it lacks its scale or its min.");
}

async function readWeight(spec: WeightSpec, shards: Shards): Promise<EagerTensor> {
  const { shape, dtype, quantization } = spec;
  if (dtype === "string") {
    const strings: string[] = [];
    while (strings.length < sizeOf(shape)) {
      const length = Buffer.from(await shards.take(WIDTHS.string, spec)).readUInt32LE();
      strings.push(toText(await shards.take(length, spec)));
    }
    return new EagerTensor({ dtype, shape }, new Strings(strings));
  }
  const width = quantization ? QUANTIZED_WIDTHS[quantization.dtype] : WIDTHS[dtype];
  const bytes = await shards.take(sizeOf(shape) * width, spec);
  // Only ops that tracefn lacks could read it, and those are reported by name.
  if (dtype === "complex64")
    return new EagerTensor({ dtype: "string", shape: [] }, new Strings([""]));
  if (!quantization) return tensorOfBytes(bytes, dtype, shape);

  const { buffer, byteOffset } = bytes;
  const codes = width === 1 ? bytes : new Uint16Array(buffer, byteOffset, sizeOf(shape));
  const values = allocateElements(dtype, codes.length) as Float32Array | Int32Array;
  const { scale, min } = quantization;
  if (quantization.dtype === "float16") {
    const table = halfTable();
    for (let i = 0; i < codes.length; i++) values[i] = table[codes[i]];
  } else if (dtype === "int32") {
    for (let i = 0; i < codes.length; i++) values[i] = Math.round(codes[i] * scale + min);
  } else {
    for (let i = 0; i < codes.length; i++) values[i] = codes[i] * scale + min;
  }
  return EagerTensor.of(values, dtype, shape);
}

let halves: Float32Array | undefined;

function halfTable(): Float32Array {
  return (halves ??= new Float32Array(2 ** 16).map((_, bits) => decodeHalf(bits, "float16")));
}

/** The shards of a group as one stream. Only the weight at hand is ever read. */
class Shards {
  readonly #files: { readonly path: string; readonly size: number }[] = [];
  #left = 0;
  #current = 0;
  #offset = 0;

  constructor(private readonly owner: string) {}

  async add(path: string): Promise<void> {
    const status = await stat(path);
    if (status?.isDirectory !== false) {
      const problem = "this shard is missing. Copy all the weight files along with the JSON.";
      throw fileError("NOT_FOUND", path, problem);
    }
    await refusePointer(path);
    this.#files.push({ path, size: status.size });
    this.#left += status.size;
  }

  async take(length: number, spec: WeightSpec): Promise<Uint8Array> {
    if (length > this.#left) throw this.#shortage(length, spec);
    this.#left -= length;
    const first = await this.#readOn(length);
    if (first.length === length) return first;
    const whole = allocateElements("uint8", length) as Uint8Array;
    whole.set(first);
    for (let at = first.length; at < length;) {
      const part = await this.#readOn(length - at);
      whole.set(part, at);
      at += part.length;
    }
    return whole;
  }

  /** Up to `length` bytes, from one shard. */
  async #readOn(length: number): Promise<Uint8Array> {
    if (length === 0) return new Uint8Array();
    while (this.#offset === this.#files[this.#current].size)
      [this.#current, this.#offset] = [this.#current + 1, 0];
    const { path, size } = this.#files[this.#current];
    const bytes = await readRange(path, this.#offset, Math.min(length, size - this.#offset));
    this.#offset += bytes.length;
    return bytes;
  }

  /** The converter makes all shards but the last equally long, so a shorter one is the cut one. */
  #shortage(length: number, { name, shape }: WeightSpec): Error {
    const longest = this.#files.reduce((most, { size }) => Math.max(most, size), 0);
    const suspect = this.#files.find(({ size }) => size < longest) ?? this.#files.at(-1);
    return damaged(
      suspect?.path ?? this.owner,
      `the weight ${quote(name)} of shape ${formatShape(shape)} needs ${length} bytes, but ` +
        `${this.#left} are left: this shard is truncated, or ${showPath(basename(this.owner))} is wrong.`,
    );
  }
}
