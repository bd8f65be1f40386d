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
  /** The first is `parameters.zero`. */
  readonly #parameters = [0];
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
    return `parameters.p${this.#parameters.push(value) - 1}`;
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

  /** Adds a function, given all that follows its name, and names it. */
  define(text: string): string {
    const name = `function${this.#declarations.length}`;
    this.declare(`fn ${name}${text}`);
    return name;
  }

  /** Whether the adapter has subgroups. If so, the shader may now use them. */
  enableSubgroups(): boolean {
    return (this.#usesSubgroups = this.adapter.subgroups !== null);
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

  /** A short loop. It is unrolled for hardware, but a software adapter would compile that for seconds. */
  repeat(count: number, write: (i: string) => void): void {
    if (this.adapter.isSoftware && count > 1) this.count("parameters.zero", `${count}u`, write);
    else for (let i = 0; i < count; i++) write(`${i}u`);
  }

  /** Says how many turns an invocation's loops may take. */
  expectTurns(turns: number): void {
    if (this.adapter.isSoftware && turns > MAX_SOFTWARE_TURNS) {
      throw new Refusal(`a software adapter may cut short a loop of ${turns} turns`);
    }
  }

  finish(): Dispatch {
    const buffers = [...this.#buffers].filter(([, storage]) => storage.isUsed);
    const fields = this.#parameters.map((_, i) => (i === 0 ? "zero: u32" : `p${i}: u32`));
    const builtins = [
      "@builtin(workgroup_id) groupId: vec3u",
      "@builtin(num_workgroups) groupCounts: vec3u",
      "@builtin(local_invocation_index) local: u32",
      ...(this.#usesSubgroups ? ["@builtin(subgroup_size) subgroupSize: u32"] : []),
    ];
    const own = `${this.#declarations.join("\n")}
@compute @workgroup_size(${this.workgroupSize})
fn main(${builtins.join(", ")}) {
  let group = groupId.y * groupCounts.x + groupId.x + parameters.zero;
${this}
}`;
    const code = [
      ...(this.#usesSubgroups ? [this.adapter.subgroups] : []),
      `struct Parameters { ${fields.join(", ")} }`,
      "@group(0) @binding(0) var<uniform> parameters: Parameters;",
      ...buffers.map(([, storage], i) => storage.declare(i + 1)),
      ...libraryFor(own),
      own,
    ].join("\n");
    const rows = Math.ceil(this.#groups / this.adapter.limits.maxComputeWorkgroupsPerDimension);
    return {
      code,
      parameters: Uint32Array.from(this.#parameters),
      bindings: buffers.map(([buffer, { writes }]) => ({ buffer, writes })),
      workgroups: [Math.ceil(this.#groups / Math.max(rows, 1)), rows, 1],
    };
  }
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
