/** Maps: an invocation for each element, or for each run of them. */
import type { LoopStep } from "../../kernel-ir/plan.js";
import type { Adapter, Dispatch } from "./dispatch.js";
import { gainsFromRuns, lanesAlong, Nest } from "./nest.js";
import { Shader } from "./shader.js";
import { RUN } from "./storage.js";

export function mapDispatches(step: LoopStep, adapter: Adapter): Dispatch[] {
  return withRaggedEndApart(inOrderOfStores(step)).map((part) => {
    const { rank, body } = part.kernel;
    const shader = new Shader(adapter);
    const nest = new Nest(shader, part, lanesAlong(part, rank - 1));
    const turn = nest.locate(shader.launch(nest.countOf(rank)), rank);
    nest.store(turn, nest.evaluate(body, turn));
    return shader.finish();
  });
}

/**
 * Does some turns of a map inside another shader, which has just computed operands of theirs.
 * `given` holds, for each such access, its value on one turn or on a run of them. `first` is the
 * row-major number of the first. For a run, it and the last of the step's sizes are multiples of 4.
 */
export function writeMapTurns(
  shader: Shader,
  step: LoopStep,
  first: string,
  given: ReadonlyMap<number, readonly string[]>,
): void {
  const { rank, body } = step.kernel;
  const [{ length: count }] = given.values();
  const nest = new Nest(shader, step, { loop: rank - 1, count });
  const turn = nest.locate(shader.let(`(${first}) / ${count}u`), rank);
  nest.store(
    turn,
    nest.evaluate(body, turn, (access) => given.get(access)),
  );
}

/** Neighbouring invocations store neighbouring elements, however short the loop over those is. */
function inOrderOfStores(step: LoopStep): LoopStep {
  const { sizes, operands } = step;
  const [{ strides: stored }] = operands;
  const loop = stored.findLastIndex((stride, i) => stride === 1 && sizes[i] > 1);
  if (loop === -1) return step;
  const moved = (values: readonly number[]): number[] => [
    ...values.toSpliced(loop, 1),
    values[loop],
  ];
  return {
    ...step,
    sizes: moved(sizes),
    operands: operands.map((x) => ({ ...x, strides: moved(x.strides) })),
  };
}

/** One long loop is cut after its last whole run. */
function withRaggedEndApart(step: LoopStep): LoopStep[] {
  const rest = step.sizes[0] % RUN;
  if (step.sizes.length > 1 || rest === 0 || !gainsFromRuns(step)) return [step];
  const whole = step.sizes[0] - rest;
  const operands = step.operands.map((x) => ({ ...x, offset: x.offset + whole * x.strides[0] }));
  return [
    { ...step, sizes: [whole] },
    { ...step, sizes: [rest], operands },
  ];
}
