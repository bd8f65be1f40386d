/** The factors of a tiled product, and their way through workgroup memory. */
import type { DenseDType } from "../../abstract/dtype.js";
import { sequence } from "../../abstract/shape.js";
import { type Factor, factorLanes, type Locator } from "./factors.js";
import type { Shader } from "./shader.js";
import { type Elements, LANES, RUN } from "./storage.js";
import { extentOf, pitchOf, type Side } from "./tiling.js";
import { typeOf } from "./values.js";

interface PanelContext {
  readonly shader: Shader;
  readonly dtype: DenseDType;
  readonly depth: number;
  readonly batch: string;
  /** Where this workgroup's part of the summed axis ends. */
  readonly end: string;
}

/** Where a vector of a panel starts in the tile's part of the factor, and lies in workgroup memory. */
interface VectorPlace {
  readonly i: string;
  readonly k: string;
  readonly slot: string;
}

/**
 * What a tile needs of one factor, in workgroup memory. It is kept as blocks of 4 × 4, each of four
 * vectors that lie as they do in the factor, so that neither layout needs a transposing store.
 */
export class Panel {
  readonly #size: string;
  readonly #first: string;
  readonly #thread: string;
  readonly #locate: ReturnType<Locator>;
  readonly #elements: Elements;

  constructor(
    private readonly context: PanelContext,
    private readonly name: string,
    private readonly factor: Factor,
    private readonly side: Side,
    size: number,
    tile: string,
    thread: string,
  ) {
    const { shader, dtype, depth } = context;
    shader.declare(
      `var<workgroup> ${name}: array<vec4<${typeOf(dtype)}>, ${depth * pitchOf(side)}>;`,
    );
    this.#size = shader.parameter(size);
    this.#first = shader.let(`${tile} * ${extentOf(side)}u`);
    this.#thread = shader.let(thread);
    this.#locate = factor.locator(shader);
    this.#elements = shader.elements(factor.place, dtype);
  }

  /** The row or column of the result that is this invocation's `own`th. Its runs lie apart. */
  indexOf(own: string): string {
    const run = `${own} / ${RUN}u * ${this.side.threads}u + ${this.#thread}`;
    return this.context.shader.let(`${this.#first} + (${run}) * ${RUN}u + ${own} % ${RUN}u`);
  }

  /** Loads this invocation's share of the panel at `start`, and gives the writer of its stores. */
  fetch(start: string): () => void {
    const { shader, dtype, depth } = this.context;
    const count = (depth * extentOf(this.side)) / RUN;
    const stores = sequence(0, Math.ceil(count / shader.workgroupSize)).map((round) => {
      const id = shader.let(`local + ${round * shader.workgroupSize}u`);
      const isOwn = (round + 1) * shader.workgroupSize <= count ? "true" : `${id} < ${count}u`;
      const { i, k, slot } = this.#placeOf(id);
      const vector = shader.var(`vec4<${typeOf(dtype)}>()`);
      shader.block(`if (${isOwn})`, () =>
        this.#load(vector, `${this.#first} + ${i}`, `${start} + ${k}`),
      );
      return `if (${isOwn}) { ${this.name}[${slot}] = ${vector}; }`;
    });
    return () => stores.forEach((store) => shader.line(store));
  }

  /** Reads this invocation's part of four steps along k, and gives the name of each element. */
  read(block: number): (own: number, step: number) => string {
    const { name, side, factor } = this;
    const vectors = sequence(0, side.runs).map((run) =>
      LANES.map((line) => {
        const offset = (RUN * block + line) * pitchOf(side) + run * side.threads;
        return this.context.shader.let(`${name}[${this.#thread} + ${offset}u]`);
      }),
    );
    return (own, step) => {
      const [lines, lane] = [vectors[Math.floor(own / RUN)], own % RUN];
      return factor.isAlongK ? `${lines[lane]}[${step}]` : `${lines[step]}[${lane}]`;
    };
  }

  /** The panel's vectors are numbered as they follow each other in the factor. */
  #placeOf(id: string): VectorPlace {
    const { side, factor } = this;
    const perLine = (factor.isAlongK ? this.context.depth : extentOf(side)) / RUN;
    const [line, run] = [`(${id} / ${perLine}u)`, `(${id} % ${perLine}u)`];
    const [first, pitch] = [`${run} * ${RUN}u`, `${pitchOf(side)}u`];
    return factor.isAlongK
      ? { i: line, k: first, slot: `(${first} + ${line} % ${RUN}u) * ${pitch} + ${line} / ${RUN}u` }
      : { i: first, k: line, slot: `${line} * ${pitch} + ${run}` };
  }

  /** Four neighbours of the factor. What lies outside it stays zero. */
  #load(vector: string, firstI: string, firstK: string): void {
    const { shader, dtype, batch, end } = this.context;
    const { isAlongK } = this.factor;
    const lanes = factorLanes(this.factor, dtype);
    for (let lane = 0; lane < RUN; lane += lanes) {
      const i = shader.let(isAlongK ? firstI : `${firstI} + ${lane}u`);
      const k = shader.let(isAlongK ? `${firstK} + ${lane}u` : firstK);
      const { at, exists = "true" } = this.#locate(batch, i, k);
      shader.block(`if (${i} < ${this.#size} && ${k} < ${end} && ${exists})`, () => {
        const values = this.#elements.loadLanes(at, lanes).join(", ");
        shader.line(
          lanes === 1 ? `${vector}[${lane}] = ${values};` : `${vector} = vec4(${values});`,
        );
      });
    }
  }
}
