import { byteWidth, type DenseDType } from "../../abstract/dtype.js";
import type { Place } from "../../kernel-ir/plan.js";
import { type Adapter, BUFFER_GRANULE, type Dispatch, Refusal, type Target } from "./dispatch.js";
import { libraryFor } from "./library.js";
import { Statements } from "./statements.js";
import { Elements, RUN, StorageBuffer } from "./storage.js";
import { fromWords, wordsOf } from "./values.js";

const WORKGROUP_SIZE = 256;

/** lavapipe silently ends an invocation's loops after 65,535 turns in all. */
const MAX_SOFTWARE_TURNS = 60_000;

/**
 * One dispatch, as it is written. Its statements are those of `main`, which may use `group`, the
 * number of the workgroup, `local`, that of the invocation within it, and `subgroupSize`.
 */
export class Shader extends Statements {
  readonly workgroupSize: number;
  readonly #parameters: number[] = [];
  readonly #buffers = new Map<number, StorageBuffer>();
  readonly #declarations: string[] = [];
  #usesSubgroups = false;
  #groups = 1;

  constructor(
    readonly adapter: Adapter,
    workgroupSize = WORKGROUP_SIZE,
  ) {
    super();
    this.workgroupSize = Math.min(workgroupSize, adapter.limits.maxComputeInvocationsPerWorkgroup);
  }

  /** A `u32` that is no part of the code. A negative number wraps. */
  parameter(value: number): string {
    const i = this.#parameters.push(value) - 1;
    return `parameters.p[${Math.floor(i / RUN)}].${"xyzw"[i % RUN]}`;
  }

  /** The same for a value of any dtype. */
  uniform(value: number | bigint, dtype: DenseDType): string {
    const words = wordsOf(value, dtype).map((word) => this.parameter(word));
    return fromWords(dtype, words);
  }

  /** The array that starts at `place`. */
  elements({ buffer, byteOffset }: Place, dtype: DenseDType): Elements {
    const buffers = this.#buffers;
    if (!buffers.has(buffer)) buffers.set(buffer, new StorageBuffer(buffers.size));
    const start = this.parameter(byteOffset / byteWidth(dtype));
    return new Elements(this, buffers.get(buffer)!, dtype, start);
  }

  /** Adds text outside `main`. */
  declare(text: string): void {
    this.#declarations.push(text);
  }

  /** Adds a declaration, given all that follows its name, and names it. */
  define(keyword: "fn" | "struct" | "var<workgroup>", text: string): string {
    const name = `global${this.#declarations.length}`;
    this.declare(`${keyword} ${name}${text}`);
    return name;
  }

  /** Whether the adapter has subgroups. If so, the shader may now use them. */
  enableSubgroups(): boolean {
    return (this.#usesSubgroups = this.adapter.hasSubgroups);
  }

  /** Runs at least this many workgroups, and perhaps a few more. */
  launchGroups(count: number): void {
    this.#groups = count;
  }

  /** Runs what follows `count` times, and gives the number of the invocation. */
  launch(count: number): string {
    this.launchGroups(Math.ceil(count / this.workgroupSize));
    const index = this.let(`group * ${this.workgroupSize}u + local`);
    this.line(`if (${index} >= ${this.parameter(count)}) { return; }`);
    return index;
  }

  /** The indices of a row-major position in an array with these sizes. */
  unravel(position: string, sizes: readonly number[]): string[] {
    const indices = [position];
    for (const size of sizes.slice(1).reverse()) {
      const [rest, radix] = [indices[0], this.parameter(size)];
      const quotient = this.let(`${rest} / ${radix}`);
      indices.splice(0, 1, quotient, this.let(`${rest} - ${quotient} * ${radix}`));
    }
    return indices;
  }

  /** Says how many turns an invocation's loops may take. */
  expectTurns(turns: number): void {
    if (this.adapter.isSoftware && turns > MAX_SOFTWARE_TURNS) {
      throw new Refusal(`a software adapter may cut short a loop of ${turns} turns`);
    }
  }

  finish(): Dispatch {
    const buffers = [...this.#buffers].filter(([, storage]) => storage.isUsed);
    // As members of their own, the parameters could pass WGSL's limit of 1023.
    const quads = Math.ceil(this.#parameters.length / RUN) || 1;
    const own = `${this.#declarations.join("\n")}
@compute @workgroup_size(${this.workgroupSize})
fn main(
  @builtin(workgroup_id) groupId: vec3u,
  @builtin(num_workgroups) groupCounts: vec3u,
  ${this.#usesSubgroups ? bySubgroups(this.workgroupSize) : "@builtin(local_invocation_index) local: u32) {"}
  let group = groupId.y * groupCounts.x + groupId.x + parameters.zero;
${this}
}`;
    const code = [
      ...(this.#usesSubgroups ? ["enable subgroups;"] : []),
      `struct Parameters { zero: u32, p: array<vec4u, ${quads}> }`,
      "@group(0) @binding(0) var<uniform> parameters: Parameters;",
      ...buffers.map(([, storage], i) => storage.declare(i + 1)),
      ...libraryFor(own),
      own,
    ].join("\n");
    const parameters = new Uint32Array(RUN * (1 + quads));
    parameters.set(this.#parameters, RUN);
    const rows = Math.ceil(this.#groups / this.adapter.limits.maxComputeWorkgroupsPerDimension);
    return {
      code,
      parameters,
      bindings: buffers.map(([buffer, { writes }]) => ({ buffer, writes })),
      workgroups: [Math.ceil(this.#groups / Math.max(rows, 1)), rows, 1],
    };
  }
}

/**
 * The rest of the head of `main`. WGSL does not say which invocations form a subgroup, so `local`
 * numbers them subgroup by subgroup. Unless all of those are full, each counts as one of its own.
 */
function bySubgroups(workgroupSize: number): string {
  return `@builtin(local_invocation_index) index: u32,
  @builtin(subgroup_id) subgroup: u32,
  @builtin(subgroup_invocation_id) lane: u32,
  @builtin(subgroup_size) lanes: u32,
  @builtin(num_subgroups) subgroupCount: u32) {
  let areFull = subgroupCount * lanes == ${workgroupSize}u;
  let local = select(index, subgroup * lanes + lane, areFull);
  let subgroupSize = select(1u, lanes, areFull);`;
}

/** Room for `count` elements, for the dispatches of one step. */
export function scratchFor(target: Target, count: number, dtype: DenseDType): Place {
  const bytes = Math.ceil((count * byteWidth(dtype)) / BUFFER_GRANULE) * BUFFER_GRANULE;
  const limit = target.limits.maxStorageBufferBindingSize;
  if (bytes > limit) {
    throw new Refusal(
      `it needs a buffer of ${bytes} bytes, and the adapter binds ${limit} at most`,
    );
  }
  return { buffer: target.scratch(bytes), byteOffset: 0 };
}

/** Whether a run starts at `place`. */
export function startsRun({ byteOffset }: Place, dtype: DenseDType): boolean {
  return byteOffset % (RUN * byteWidth(dtype)) === 0;
}
