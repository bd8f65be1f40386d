/** The loop templates. Each gives the text of a module that exports `run(args, begin, end)`. */
import { sequence } from "../../abstract/shape.js";
import { identityOf } from "../../kernel-ir/compute.js";
import {
  combine,
  type Kernel,
  type ReduceKernel,
  type ScatterKernel,
} from "../../kernel-ir/kernel.js";
import { literal, nodesOf, rewrite, Scalar } from "../../kernel-ir/scalar.js";
import type { Combiner } from "../../kernel-ir/value.js";
import type { Cursor, Group } from "./cursor.js";
import type { Scope } from "./expressions.js";
import { i32 } from "./function-writer.js";
import { type Features, REMAINDER_FUNCTION } from "./instructions.js";
import { extractLane, fromLanes, isWide, LANES, type Vectors } from "./lanes.js";
import { legalize } from "./legalize.js";
import { LoopFrame, type Turn } from "./loop-frame.js";
import { loadRun, loadSplat, storeLane, storeRun } from "./memory-access.js";

/** About how many operations one turn of a loop may have. It bounds the time to compile it. */
const MAX_UNROLLED_SIZE = 400;
const MAX_VECTORS_A_TURN = 4;
/** Among this many operations, a test that is always predicted costs nothing. */
const OPERATIONS_A_TEST = 16;

export function emitKernel(kernel: Kernel, features: Features): string {
  const expressions = kernel.kind === "scatter" ? [kernel.body, kernel.at] : [kernel.body];
  const frame = new LoopFrame(kernel, expressions.map(legalize), features);
  if (kernel.kind === "map") emitMap(frame);
  else if (kernel.kind === "scatter") emitScatter(frame, kernel);
  else if (kernel.acrossLanes) emitRowReduction(frame, kernel);
  else emitColumnReduction(frame, kernel);
  const code = String(frame.writer);
  return `(module
(import "env" "memory" (memory 1 65536 shared))
(func (export "run") (param $args i32) (param $begin i32) (param $end i32)
${code})${code.includes("$remainder") ? REMAINDER_FUNCTION : ""})`;
}

/** How many groups a turn computes: one alone would wait for its own results, or for the loop. */
function unrollFactor({ kernel, roots: [body] }: LoopFrame): number {
  if (kernel.accesses.some(({ stride }) => stride === "apart")) return 1;
  const usual = rewrite(body, (node) => (node.op === "selectRare" ? node.args[2] : node));
  const operations = nodesOf(usual).filter(({ args }) => args.length > 0);
  const vectors = [body, ...operations].some(({ dtype }) => isWide(dtype)) ? 2 : 1;
  let groups = MAX_VECTORS_A_TURN / vectors;
  while (groups > 1 && groups * vectors * operations.length > MAX_UNROLLED_SIZE) groups /= 2;
  return groups;
}

/** Whether a second copy for the end of a row would double the time to compile, and gain nothing. */
function isLong({ kernel, roots: [body] }: LoopFrame): boolean {
  const nodes = nodesOf(body);
  const isPlain = nodes.every(({ op }) => op !== "lookup" && op !== "position");
  const operations = nodes.filter(({ args }) => args.length > 0).length;
  const least = Math.max(MAX_UNROLLED_SIZE / 2, OPERATIONS_A_TEST * kernel.accesses.length);
  return isPlain && operations > least;
}

function emitMap(frame: LoopFrame): void {
  const [body] = frame.roots;
  const unroll = unrollFactor(frame);
  frame.walk(true, (cursor, length) => {
    const row = frame.rowScope(cursor);
    const visit = (turn: Turn): void => {
      const values = frame.computeAt(row, cursor, turn, body);
      turn.groups.forEach((group, i) => cursor.write(values[i], group));
    };
    if (unroll === 1 && isLong(frame)) frame.sweepCompactly(cursor, length, visit);
    else frame.sweep(cursor, length, unroll, visit);
  });
}

/** Emits `combiner` on values that are in locals already. */
function combineVectors(
  scope: Scope,
  combiner: Combiner,
  like: Scalar,
  ...values: Vectors[]
): Vectors {
  const [a, b] = values.map((vectors) => scope.bind(new Scalar("operand", like.dtype), vectors));
  return scope.compute(legalize(combine(combiner, a, b)));
}

/** In pairs, so that few of the steps wait for one another. */
function combineAll(scope: Scope, kernel: ReduceKernel, values: readonly Vectors[]): Vectors {
  if (values.length === 1) return values[0];
  const halves = [values.slice(0, values.length / 2), values.slice(values.length / 2)];
  const totals = halves.map((half) => combineAll(scope, kernel, half));
  return combineVectors(scope, kernel.combiner, kernel.body, ...totals);
}

/** Locals that collect the results of a reduction, one set of lanes for each group. */
class Accumulators {
  readonly identity: Scalar;
  readonly locals: Vectors[];

  constructor(
    private readonly scope: Scope,
    private readonly kernel: ReduceKernel,
    count: number,
  ) {
    const { dtype } = kernel.body;
    this.identity = literal(identityOf(kernel.combiner, dtype), dtype);
    this.locals = sequence(0, count).map(() => scope.keep(scope.compute(this.identity)));
  }

  add(index: number, value: Vectors): void {
    const { scope, kernel, locals } = this;
    const combined = combineVectors(
      scope.nested(),
      kernel.combiner,
      kernel.body,
      locals[index],
      value,
    );
    combined.forEach((vector, part) => scope.writer.set(locals[index][part], vector));
  }
}

/** Each result combines a row: the lanes share it, and are combined with each other at the end. */
function emitRowReduction(frame: LoopFrame, kernel: ReduceKernel): void {
  const [body] = frame.roots;
  const { dtype } = body;
  frame.walk(false, (cursor) => {
    const row = frame.rowScope(cursor);
    const totals = new Accumulators(row, kernel, 1);
    frame.sweep(cursor, frame.sizes[kernel.rank], unrollFactor(frame), (turn) => {
      const [{ count }] = turn.groups;
      const scope = row.nested();
      const term = count ? realLanes(scope, count).select(body, totals.identity) : body;
      totals.add(0, combineAll(scope, kernel, frame.computeAt(scope, cursor, turn, term)));
    });
    const [total] = totals.locals;
    for (const distance of [2, 1]) {
      totals.add(
        0,
        row.keep(fromLanes(dtype, (lane) => extractLane(total, dtype, lane ^ distance))),
      );
    }
    frame.writer.line(storeLane(dtype, cursor.pointers[0], total, 0));
  });
}

function realLanes(scope: Scope, count: string): Scalar {
  const mask = `(i32x4.lt_s (v128.const i32x4 0 1 2 3) (i32x4.splat ${count}))`;
  return scope.bind(new Scalar("operand", "bool"), scope.keep([mask]));
}

/** Each lane has a result of its own, and walks down its column. */
function emitColumnReduction(frame: LoopFrame, kernel: ReduceKernel): void {
  const {
    writer,
    roots: [body],
  } = frame;
  frame.walk(true, (cursor, length) => {
    frame.sweep(cursor, length, unrollFactor(frame), (turn) => {
      const { groups } = turn;
      const totals = new Accumulators(frame.scope.nested(), kernel, groups.length);
      const column = cursor.fork();
      const left = writer.local("i32", frame.sizes[kernel.rank]);
      writer.doWhile(left, () => {
        const terms = frame.computeAt(frame.scope, column, turn, body);
        terms.forEach((value, i) => totals.add(i, value));
        column.pointers.forEach((pointer, i) =>
          writer.increase(pointer, frame.strides[kernel.rank][i]),
        );
        writer.increase(left, i32(-1));
      });
      for (const group of groups) cursor.write(totals.locals[group.index], group);
    });
  });
}

function emitScatter(frame: LoopFrame, { combiner }: ScatterKernel): void {
  const {
    writer,
    roots: [body, at],
  } = frame;
  const { dtype } = body;
  const scatterGroup = (scope: Scope, cursor: Cursor, { count }: Group): void => {
    const [values, positions] = [scope.compute(body), scope.compute(at)];
    const updated = (current: Vectors): Vectors =>
      combiner
        ? combineVectors(scope.nested(), combiner, body, scope.keep(current), values)
        : values;
    const addressOf = (lane: number): string =>
      writer.local("i32", cursor.elementAt(0, positions, lane));
    if (count === undefined && cursor.stepOf(at) === "next") {
      const address = addressOf(0);
      writer.line(storeRun(dtype, address, updated(loadRun(dtype, address))));
      return;
    }
    // Two lanes may name one position, so each finishes before the next starts.
    for (const lane of sequence(0, LANES)) {
      writer.when(`(i32.gt_u ${count ?? i32(LANES)} ${i32(lane)})`, () => {
        const address = addressOf(lane);
        writer.line(storeLane(dtype, address, updated(loadSplat(dtype, address)), lane));
      });
    }
  };
  frame.walk(true, (cursor, length) => {
    const row = frame.rowScope(cursor);
    frame.sweep(cursor, length, 1, ({ groups: [group] }) =>
      scatterGroup(frame.scopeAt(row, cursor, group), cursor, group),
    );
  });
}
