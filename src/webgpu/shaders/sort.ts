/**
 * A stable merge sort in which each element finds its own place. First it counts what precedes it in
 * its tile. Then, pass after pass, it searches the sorted spans that its own is merged with. Only
 * the first `k` of a span can be among the results, so the others drop out.
 */
import type { Place } from "../../kernel-ir/plan.js";
import type { SortRoutine } from "../../kernel-ir/routine.js";
import type { Scalar } from "../../kernel-ir/scalar.js";
import type { Adapter, Dispatch, Target } from "./dispatch.js";
import { defineFunction } from "./expressions.js";
import { scratchFor, Shader } from "./shader.js";

const TILE = 64;
/** How many spans a pass merges into one. */
const FAN_IN = 4;

export function sortDispatches(
  routine: SortRoutine,
  inputs: readonly Place[],
  outputs: readonly Place[],
  target: Target,
): Dispatch[] {
  const { dtype, rows, length } = routine;
  const spares: Place[][] = [];
  const spare = (i: number): Place[] =>
    (spares[i % 2] ??= [dtype, "int32" as const].map((x) => scratchFor(target, rows * length, x)));
  const dispatches: Dispatch[] = [];
  let [from, span] = [inputs, 1];
  do {
    const merged = span === 1 ? TILE : span * FAN_IN;
    const to = merged >= length ? outputs : spare(dispatches.length);
    dispatches.push(mergePass(routine, { from, to, span, merged }, target));
    [from, span] = [to, merged];
  } while (span < length);
  return dispatches;
}

interface Pass {
  /** Values and their indices, in sorted spans of `span`. The first pass has no indices. */
  readonly from: readonly Place[];
  readonly span: number;
  /** The same, in sorted spans of `merged`. */
  readonly to: readonly Place[];
  readonly merged: number;
}

/** An integer in the order of the number, with the two zeros equal and NaN last. */
function keyOf(x: Scalar): Scalar {
  if (x.dtype !== "float32") return x;
  const magnitude = x.abs().bitcast("int32");
  return x.isNaN().select(2 ** 31 - 1, x.bitcast("int32").lt(0).select(magnitude.neg(), magnitude));
}

function mergePass(routine: SortRoutine, pass: Pass, adapter: Adapter): Dispatch {
  const { dtype, rows, descending } = routine;
  const shader = new Shader(adapter);
  const [length, k, span, merged] = [routine.length, routine.k, pass.span, pass.merged].map((x) =>
    shader.parameter(x),
  );
  const precedes = defineFunction(shader, [dtype, dtype, "bool"], (a, b, winsTies) => {
    const [first, second] = (descending ? [b, a] : [a, b]).map(keyOf);
    return winsTies.select(first.le(second), first.lt(second));
  });
  const values = shader.elements(pass.from[0], dtype);

  const position = shader.launch(rows * routine.length);
  const [row, i] = shader.unravel(position, [rows, routine.length]);
  const rank = shader.var(`${i} & (${span} - 1u)`);
  shader.line(`if (${rank} >= ${k}) { return; }`);
  const [own, value] = [shader.let(`${i} - ${rank}`), shader.let(values.load(position))];
  const isAhead = (other: string): string =>
    precedes(values.load(`${position} - ${i} + ${other}`), value, `(${other} < ${i})`);
  const begin = shader.let(`${i} & ~(${merged} - 1u)`);
  const countAhead = (start: string): void => {
    if (pass.span === 1) return shader.line(`${rank} += u32(${isAhead(start)});`);
    shader.line(`if (${start} == ${own}) { continue; }`);
    const low = shader.var(start);
    const high = shader.var(`min(${start} + min(${span}, ${k}), ${length})`);
    shader.block(`while (${low} < ${high})`, () => {
      const middle = shader.let(`(${low} + ${high}) / 2u`);
      shader.line(
        `if (${isAhead(middle)}) { ${low} = ${middle} + 1u; } else { ${high} = ${middle}; }`,
      );
    });
    shader.line(`${rank} += ${low} - ${start};`);
  };
  shader.count(begin, shader.let(`min(${begin} + ${merged}, ${length})`), countAhead, span);

  shader.line(`if (${rank} >= ${k}) { return; }`);
  const pitch = shader.parameter(pass.merged >= routine.length ? routine.k : routine.length);
  const place = shader.let(`${row} * ${pitch} + ${begin} + ${rank}`);
  const index = pass.span === 1 ? i : shader.elements(pass.from[1], "uint32").load(position);
  shader.elements(pass.to[0], dtype).store(place, value);
  shader.elements(pass.to[1], "uint32").store(place, index);
  return shader.finish();
}
