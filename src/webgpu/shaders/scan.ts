/**
 * Running sums and products. An invocation walks a line in order, as the CPU does. Long lines are cut
 * into chunks, each of which starts from the scanned totals of those before it.
 */
import { identityOf } from "../../kernel-ir/compute.js";
import type { Place } from "../../kernel-ir/plan.js";
import type { ScanRoutine } from "../../kernel-ir/routine.js";
import type { Adapter, Dispatch, Target } from "./dispatch.js";
import { defineCombiner } from "./expressions.js";
import { scratchFor, Shader } from "./shader.js";
import { constant } from "./values.js";

const CHUNK = 32;
/** The longest line that is walked whole: when there are few, and when they fill a GPU. */
const MAX_WHOLE = { few: 256, many: 4096 };
const MANY_LINES = 2 ** 15;

export function scanDispatches(
  routine: ScanRoutine,
  [input]: readonly Place[],
  [output]: readonly Place[],
  target: Target,
): Dispatch[] {
  const { dtype, outer, length, inner } = routine;
  if (length <= (outer * inner >= MANY_LINES ? MAX_WHOLE.many : MAX_WHOLE.few)) {
    return [walkChunks(routine, length, { input, output }, target)];
  }
  const chunks = Math.ceil(length / CHUNK);
  const [totals, carries] = [0, 1].map(() => scratchFor(target, outer * chunks * inner, dtype));
  const ofTotals = { ...routine, length: chunks, exclusive: true, reverse: false };
  return [
    walkChunks(routine, CHUNK, { input, totals }, target),
    ...scanDispatches(ofTotals, [totals], [carries], target),
    walkChunks(routine, CHUNK, { input, carries, output }, target),
  ];
}

interface Arrays {
  readonly input: Place;
  readonly output?: Place;
  /** What each chunk starts from, and what it ends with. */
  readonly carries?: Place;
  readonly totals?: Place;
}

function walkChunks(
  routine: ScanRoutine,
  size: number,
  arrays: Arrays,
  adapter: Adapter,
): Dispatch {
  const { dtype, outer, length, inner, combiner, exclusive, reverse } = routine;
  const shader = new Shader(adapter);
  const [input, output, carries, totals] = [
    arrays.input,
    arrays.output,
    arrays.carries,
    arrays.totals,
  ].map((place) => place && shader.elements(place, dtype));
  const p = (value: number): string => shader.parameter(value);
  const chunks = Math.ceil(length / size);
  const invocation = shader.launch(outer * chunks * inner);
  const [line, chunk, column] = shader.unravel(invocation, [outer, chunks, inner]);
  const origin = shader.let(
    `${line} * ${p(length * inner)} + ${column} + ${p(reverse ? (length - 1) * inner : 0)}`,
  );
  const begin = shader.let(`${chunk} * ${p(size)}`);

  const combine = defineCombiner(shader, combiner, dtype);
  const total = shader.var(
    carries?.load(invocation) ?? constant(identityOf(combiner, dtype), dtype),
  );
  shader.count(begin, shader.let(`min(${begin} + ${p(size)}, ${p(length)})`), (i) => {
    const at = shader.let(`${origin} + ${i} * ${p(reverse ? -inner : inner)}`);
    const next = shader.let(combine(total, input!.load(at)));
    output?.store(at, exclusive ? total : next);
    shader.line(`${total} = ${next};`);
  });
  totals?.store(invocation, total);
  return shader.finish();
}
