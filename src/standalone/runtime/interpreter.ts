/** The last resort for a kernel that the module lacks: it runs any, an element at a time. */
import { isFloat } from "../../abstract/dtype.js";
import { sequence } from "../../abstract/shape.js";
import { combine, type Kernel } from "../../kernel-ir/kernel.js";
import { nodesOf, Scalar } from "../../kernel-ir/scalar.js";
import type { EntryFunction } from "../../wasm-kernels/code.js";
import { accessWord, loopCount, uniformWord, unitOf } from "../../wasm-kernels/emit/arguments.js";
import { type Element, elementsOf, operationOf } from "./primitives.js";

/** One call of a kernel, at one turn of its loops. */
class Turn {
  readonly #words: Int32Array;
  readonly #arrays: readonly Element[][];
  /** For each access, the index of its element in the memory, or else its position. */
  readonly #indices: number[] = [];

  constructor(
    private readonly kernel: Kernel,
    buffer: ArrayBufferLike,
    args: number,
  ) {
    this.#words = new Int32Array(buffer, args >>> 0, uniformWord(kernel, kernel.uniforms.length));
    this.#arrays = kernel.accesses.map(({ dtype }) => (dtype ? elementsOf(dtype, buffer) : []));
  }

  /** How many turns make one result. */
  get length(): number {
    return this.kernel.kind === "reduce" ? this.#words[this.kernel.rank] : 1;
  }

  /** Counts through all the loops. */
  moveTo(turn: number): void {
    const [kernel, words] = [this.kernel, this.#words];
    kernel.accesses.forEach((access, i) => {
      const start = accessWord(kernel, i);
      let address = words[start];
      for (let loop = loopCount(kernel) - 1, rest = turn; rest > 0; loop--) {
        address += Math.imul(rest % words[loop], words[start + 1 + loop]);
        rest = Math.floor(rest / words[loop]);
      }
      this.#indices[i] = (address >>> 0) / unitOf(access);
    });
  }

  read(access: number, offset = 0): Element {
    const element = this.#arrays[access][this.#indices[access] + offset];
    return this.kernel.accesses[access].dtype === "bool" ? Math.sign(element) : element;
  }

  write(element: Element, offset = 0): void {
    this.#arrays[0][this.#indices[0] + offset] = element;
  }

  /** What gives the value of `root` at whichever turn this is then. */
  evaluator(root: Scalar): () => Element {
    const nodes = nodesOf(root);
    const values: Element[] = [];
    const steps = nodes.map((node) => {
      const [a, b, c] = sequence(0, 3).map((i) => Math.max(0, nodes.indexOf(node.args[i])));
      const operation = this.#leaf(node) ?? operationOf(node);
      return () => operation(values[a], values[b], values[c]);
    });
    return () => {
      for (let i = 0; i < steps.length; i++) values[i] = steps[i]();
      return values[steps.length - 1];
    };
  }

  #leaf({ op, dtype, value }: Scalar): ((at: Element) => Element) | undefined {
    const index = Number(value);
    if (op === "load") return () => this.read(index);
    if (op === "lookup") return (at) => this.read(index, at);
    if (op === "position") return () => this.#indices[index];
    if (op !== "literal" && op !== "uniform") return undefined;
    let element = (dtype === "float32" ? Math.fround(index) : value) as Element;
    if (op === "uniform") {
      const word = uniformWord(this.kernel, index);
      [element] = elementsOf(dtype, this.#words.slice(word, word + 2).buffer);
    }
    return () => (dtype === "bool" ? Math.sign(element) : element);
  }
}

export function interpretKernel(kernel: Kernel, memory: WebAssembly.Memory): EntryFunction {
  const { dtype } = kernel.body;
  // One running total in float32 would be less accurate than the lanes of a compiled reduction.
  const total = new Scalar(
    "operand",
    kernel.kind === "reduce" && isFloat(dtype) ? "float64" : dtype,
  );
  const combiner = kernel.kind === "map" ? null : kernel.combiner;
  const merge = combiner && operationOf(combine(combiner, total, total));
  return (args, begin, end) => {
    const turn = new Turn(kernel, memory.buffer, args);
    const body = turn.evaluator(kernel.body);
    const target = kernel.kind === "scatter" ? turn.evaluator(kernel.at) : undefined;
    const { length } = turn;
    for (let item = begin; item < end; item++) {
      turn.moveTo(item * length);
      let result = body();
      for (let i = 1; i < length; i++) {
        turn.moveTo(item * length + i);
        result = merge!(result, body(), 0);
      }
      const at = target?.();
      turn.write(target && merge ? merge(turn.read(0, at), result, 0) : result, at);
    }
  };
}
