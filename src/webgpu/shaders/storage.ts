/** Storage buffers, and loads and stores of every dtype in them. Indices are `u32` expressions. */
import { byteWidth, type DenseDType } from "../../abstract/dtype.js";
import { sequence } from "../../abstract/shape.js";
import type { Statements } from "./statements.js";
import { fromBits, fromWords, toBits } from "./values.js";

/** The elements in a run, which starts at a multiple of this and moves as a whole. */
export const RUN = 4;
export const LANES = sequence(0, RUN);

/**
 * A buffer is bound once, with one type, however many dtypes it is read as. So all access goes
 * through functions, and the type is chosen when every use is known.
 */
export class StorageBuffer {
  readonly #uses = new Set<"word" | "quad" | "setWord" | "setQuad" | "atomic">();

  constructor(private readonly binding: number) {}

  get isUsed(): boolean {
    return this.#uses.size > 0;
  }

  get writes(): boolean {
    return (["setWord", "setQuad", "atomic"] as const).some((use) => this.#uses.has(use));
  }

  call(use: "word" | "quad" | "setWord" | "setQuad", ...args: string[]): string {
    this.#uses.add(use);
    return `${use}${this.binding}(${args.join(", ")})`;
  }

  /** A pointer to a word, for the atomic functions. */
  atomic(index: string): string {
    this.#uses.add("atomic");
    return `&buffer${this.binding}[${index}]`;
  }

  declare(slot: number): string {
    const [uses, n] = [this.#uses, this.binding];
    const isAtomic = uses.has("atomic");
    // A store to one component of a vector may rewrite the others.
    const hasQuads = !isAtomic && !uses.has("setWord") && (uses.has("quad") || uses.has("setQuad"));
    const element = isAtomic ? "atomic<u32>" : hasQuads ? "vec4u" : "u32";
    const word = (i: string): string => {
      if (hasQuads) return `buffer${n}[${i} >> 2u][${i} & 3u]`;
      return isAtomic ? `atomicLoad(&buffer${n}[${i}])` : `buffer${n}[${i}]`;
    };
    const setWord = (i: string, x: string): string =>
      isAtomic ? `atomicStore(&buffer${n}[${i}], ${x});` : `buffer${n}[${i}] = ${x};`;
    const parts = sequence(0, 4).map((part) => `4u * i + ${part}u`);
    const quad = hasQuads ? `buffer${n}[i]` : `vec4u(${parts.map(word).join(", ")})`;
    const setQuad = hasQuads
      ? `buffer${n}[i] = x;`
      : parts.map((i, part) => setWord(i, `x[${part}]`)).join(" ");
    const access = this.writes ? "read_write" : "read";
    return [
      `@group(0) @binding(${slot}) var<storage, ${access}> buffer${n}: array<${element}>;`,
      uses.has("word") && `fn word${n}(i: u32) -> u32 { return ${word("i")}; }`,
      uses.has("quad") && `fn quad${n}(i: u32) -> vec4u { return ${quad}; }`,
      uses.has("setWord") && `fn setWord${n}(i: u32, x: u32) { ${setWord("i", "x")} }`,
      uses.has("setQuad") && `fn setQuad${n}(i: u32, x: vec4u) { ${setQuad} }`,
    ]
      .filter(Boolean)
      .join("\n");
  }
}

/** A buffer as elements of one dtype, from the element `start` on. */
export class Elements {
  readonly #width: number;

  constructor(
    private readonly body: Statements,
    private readonly buffer: StorageBuffer,
    private readonly dtype: DenseDType,
    private readonly start: string,
  ) {
    this.#width = byteWidth(dtype);
  }

  /** An expression, which any function may hold. */
  load(index: string): string {
    const { buffer, dtype } = this;
    const i = this.#at(index);
    if (this.#width === 4) return fromBits(dtype, buffer.call("word", i));
    if (this.#width === 8) {
      return fromWords(dtype, [
        buffer.call("word", `2u * ${i}`),
        buffer.call("word", `2u * ${i} + 1u`),
      ]);
    }
    const { word, shift } = this.#within(i);
    return fromBits(dtype, `(${buffer.call("word", word)} >> ${shift})`);
  }

  /** One element, or a run. */
  loadLanes(index: string, lanes: number): string[] {
    const { body, dtype } = this;
    if (lanes === 1) return [body.let(this.load(index))];
    const words = this.#blocksOfRun(index).flatMap((block) => {
      if (this.#width < 4) return body.let(this.buffer.call("word", block));
      const quad = body.let(this.buffer.call("quad", block));
      return [..."xyzw"].map((part) => `${quad}.${part}`);
    });
    return sequence(0, RUN).map((lane) => {
      const [first, shift] = [(lane * this.#width) >> 2, (8 * lane * this.#width) % 32];
      const own = shift === 0 ? words.slice(first, first + 2) : [`(${words[first]} >> ${shift}u)`];
      return body.let(fromWords(dtype, own));
    });
  }

  store(index: string, value: string): void {
    const { body, buffer } = this;
    const [i, bits] = [body.let(this.#at(index)), body.let(toBits(this.dtype, value))];
    if (this.#width === 4) return body.line(`${buffer.call("setWord", i, bits)};`);
    if (this.#width === 8) {
      body.line(`${buffer.call("setWord", `2u * ${i}`, `${bits}.x`)};`);
      return body.line(`${buffer.call("setWord", `2u * ${i} + 1u`, `${bits}.y`)};`);
    }
    // The rest of the word belongs to other invocations.
    const { word, shift } = this.#within(i);
    body.line(`atomicAnd(${buffer.atomic(word)}, ~(${this.#mask} << ${shift}));`);
    body.line(`atomicOr(${buffer.atomic(word)}, (${bits} & ${this.#mask}) << ${shift});`);
  }

  /** One element, or a run. */
  storeLanes(index: string, values: readonly string[]): void {
    if (values.length === 1) return this.store(index, values[0]);
    const blocks = this.#blocksOfRun(index);
    const count = RUN / blocks.length;
    blocks.forEach((block, i) => {
      const bits = values.slice(i * count, (i + 1) * count).map((x) => toBits(this.dtype, x));
      const fields = bits.map(
        (x, lane) => `((${x} & ${this.#mask}) << ${8 * this.#width * lane}u)`,
      );
      const store =
        this.#width < 4
          ? this.buffer.call("setWord", block, fields.join(" | "))
          : this.buffer.call("setQuad", block, `vec4u(${bits.join(", ")})`);
      this.body.line(`${store};`);
    });
  }

  /** A pointer to an element of 32 bits, for the atomic functions. */
  atomic(index: string): string {
    return this.buffer.atomic(this.#at(index));
  }

  get #mask(): string {
    return `${2 ** (8 * this.#width) - 1}u`;
  }

  #at(index: string): string {
    return `(${this.start} + (${index}))`;
  }

  /** Where a narrow element lies. */
  #within(i: string): { word: string; shift: string } {
    const count = 4 / this.#width;
    return { word: `${i} / ${count}u`, shift: `(${i} % ${count}u * ${8 * this.#width}u)` };
  }

  /** The one or two words of a narrow run, or quads of another. */
  #blocksOfRun(index: string): string[] {
    const run = this.body.let(`${this.#at(index)} / ${RUN}u`);
    return this.#width === 1 || this.#width === 4 ? [run] : [`2u * ${run}`, `2u * ${run} + 1u`];
  }
}
