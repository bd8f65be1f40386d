/** What the loop templates share: a kernel's arguments, and the walk over a range of its turns. */
import { sequence } from "../../abstract/shape.js";
import type { Kernel } from "../../kernel-ir/kernel.js";
import { nodesOf, type Scalar } from "../../kernel-ir/scalar.js";
import { accessWord, loopCount, uniformWord } from "./arguments.js";
import { Cursor, type Group } from "./cursor.js";
import { hoist, Scope } from "./expressions.js";
import { FunctionWriter, i32 } from "./function-writer.js";
import type { Features } from "./instructions.js";
import { eachVector, isWide, LANES, type Vectors } from "./lanes.js";

const [ARGS, BEGIN, END] = ["(local.get $args)", "(local.get $begin)", "(local.get $end)"];

/** What one turn of the vectorised loop computes. */
export interface Turn {
  readonly groups: readonly Group[];
  /** Where it may go, before it has had any effect, to have its groups done one by one. */
  readonly escape?: string;
}

export class LoopFrame {
  readonly writer = new FunctionWriter();
  /** Holds what is the same for the whole call. */
  readonly scope: Scope;
  readonly sizes: readonly string[];
  /** By loop, and then by access. */
  readonly strides: readonly (readonly string[])[];

  /** `roots` are the expressions that the loops will compute. */
  constructor(
    readonly kernel: Kernel,
    readonly roots: readonly Scalar[],
    features: Features,
  ) {
    const loops = sequence(0, loopCount(kernel));
    this.sizes = loops.map((loop) => this.#word(loop));
    this.strides = loops.map((loop) =>
      kernel.accesses.map((_, access) => this.#word(accessWord(kernel, access) + 1 + loop)),
    );
    this.scope = new Scope(this.writer, features, ({ dtype, value }) => {
      const offset = 4 * uniformWord(kernel, Number(value));
      return eachVector(
        dtype,
        () => `(v128.load${isWide(dtype) ? 64 : 32}_splat offset=${offset} ${ARGS})`,
      );
    });
    hoist(this.scope, roots, (leaf) => leaf.op === "uniform");
  }

  /** A scope in which the leaves are read at `cursor`. */
  scopeAt(outer: Scope, cursor: Cursor, group: Group): Scope {
    return outer.nested((leaf, scope) =>
      leaf.op === "uniform" ? this.scope.read(leaf) : cursor.read(leaf, group, scope),
    );
  }

  /** The value of `node` for each of `groups`, with their instructions interleaved. */
  computeAt(outer: Scope, cursor: Cursor, { groups, escape }: Turn, node: Scalar): Vectors[] {
    const scopes = groups.map((group) => this.scopeAt(outer, cursor, group));
    return Scope.computeInEach(scopes, node, escape);
  }

  /** A scope that holds what stays the same along the vectorised loop. */
  rowScope(cursor: Cursor): Scope {
    const scope = this.scopeAt(this.scope, cursor, { index: 0 });
    hoist(scope, this.roots, (leaf) => cursor.strideOf(leaf) === "same");
    return scope;
  }

  /**
   * Walks the turns from `$begin` to `$end` of the independent loops, whose last is vectorised or
   * not. If it is, `visit` gets as much of each row as lies in that range; if not, single turns.
   */
  walk(byRows: boolean, visit: (cursor: Cursor, length: string) => void): void {
    const { writer, kernel, sizes, strides } = this;
    const last = kernel.rank - 1;
    const indices = this.#unravel(BEGIN);
    const starts = kernel.accesses.map((_, access) => this.#word(accessWord(kernel, access)));
    writer.doWhile(`(i32.lt_u ${BEGIN} ${END})`, () => {
      const [inRow, inRange] = [
        `(i32.sub ${sizes[last]} ${indices[last]})`,
        `(i32.sub ${END} ${BEGIN})`,
      ];
      const least = `(select ${inRow} ${inRange} (i32.lt_u ${inRow} ${inRange}))`;
      const length = writer.local("i32", byRows ? least : i32(1));
      const pointers = starts.map((start, access) => {
        const add = (sum: string, index: string, loop: number): string =>
          `(i32.add ${sum} (i32.mul ${index} ${strides[loop][access]}))`;
        return writer.local("i32", indices.reduce(add, start));
      });
      visit(new Cursor(writer, kernel, pointers, strides[byRows ? last : last + 1]), length);
      writer.increase(BEGIN, length);
      writer.increase(indices[last], length);
      for (let loop = last; loop > 0; loop--) {
        writer.when(`(i32.eq ${indices[loop]} ${sizes[loop]})`, () => {
          writer.set(indices[loop], i32(0));
          writer.increase(indices[loop - 1], i32(1));
        });
      }
    });
  }

  /** Moves `cursor` over `length` elements: `unroll` groups a turn, then one, then a partial one. */
  sweep(cursor: Cursor, length: string, unroll: number, visit: (turn: Turn) => void): void {
    const { writer } = this;
    const left = writer.local("i32", length);
    const atLeast = (groups: number): string => `(i32.ge_u ${left} ${i32(groups * LANES)})`;
    const turns = (condition: string, groups: number, escape?: string): void =>
      writer.while(condition, () => {
        visit({ groups: sequence(0, groups).map((index) => ({ index })), escape });
        cursor.advance(groups);
        writer.increase(left, i32(-groups * LANES));
      });
    if (unroll > 1 && this.roots.flatMap(nodesOf).some(({ op }) => op === "selectRare")) {
      // Rare choices within the unrolled loop would cost it its registers and its interleaving.
      writer.doWhile(atLeast(1), () => {
        writer.block((escape) => turns(atLeast(unroll), unroll, escape));
        const afterTurn = `(i32.sub ${left} ${i32(unroll * LANES)})`;
        const inLastGroup = `(i32.and ${left} ${i32(LANES - 1)})`;
        const stop = writer.local("i32", `(select ${afterTurn} ${inLastGroup} ${atLeast(unroll)})`);
        turns(`(i32.gt_u ${left} ${stop})`, 1);
      });
    } else {
      for (const groups of new Set([unroll, 1])) turns(atLeast(groups), groups);
    }
    writer.when(left, () => visit({ groups: [{ index: 0, count: left }] }));
  }

  /** A `sweep` with one copy of its code, which tests each access for the end of the row. */
  sweepCompactly(cursor: Cursor, length: string, visit: (turn: Turn) => void): void {
    const { writer } = this;
    const count = writer.local("i32", length);
    const isFull = `(i32.ge_u ${count} ${i32(LANES)})`;
    writer.while(`(i32.gt_s ${count} ${i32(0)})`, () => {
      visit({ groups: [{ index: 0, count, isFull }] });
      cursor.advance(1);
      writer.increase(count, i32(-LANES));
    });
  }

  #word(index: number): string {
    return this.writer.local("i32", `(i32.load offset=${4 * index} ${ARGS})`);
  }

  #unravel(position: string): string[] {
    const { writer, sizes } = this;
    const rest = writer.local("i32", position);
    const indices = [rest];
    for (let loop = this.kernel.rank - 1; loop > 0; loop--) {
      indices[loop] = writer.local("i32", `(i32.rem_u ${rest} ${sizes[loop]})`);
      writer.set(rest, `(i32.div_u ${rest} ${sizes[loop]})`);
    }
    return indices;
  }
}
