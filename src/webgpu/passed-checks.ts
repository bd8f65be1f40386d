/**
 * A plan's checks cost a wait for the GPU. Where they depend only on a few bytes that JavaScript
 * holds, such as a loop's counter, they need to be waited for only once for the same bytes.
 */
import { Lru } from "../abstract/lru.js";
import type { Storage } from "../abstract/storage.js";
import { buffersOf, type Plan } from "../kernel-ir/plan.js";

const MAX_KEY_BYTES = 64;
const MAX_KEYS = 4096;

/** The inputs of a plan that its checks may depend on. */
function checkedInputs({ steps, buffers }: Plan): number[] {
  const needed = new Set<number>();
  for (const step of steps.toReversed()) {
    const written =
      step.kind === "check" ? [] : step.kind === "loop" ? [step.operands[0]] : step.outputs;
    if (step.kind !== "check" && !written.some(({ buffer }) => needed.has(buffer!))) continue;
    for (const buffer of buffersOf(step)) needed.add(buffer);
  }
  return buffers.flatMap((x, i) => (x.kind === "input" && needed.has(i) ? [x.index] : []));
}

export class PassedChecks {
  readonly #inputs: readonly number[];
  readonly #passed = new Lru<string, true>(MAX_KEYS);

  constructor(plan: Plan) {
    this.#inputs = checkedInputs(plan);
  }

  /** Undefined if the checks have passed on such inputs. Otherwise, what to call if they do now. */
  doubt(inputs: readonly Storage[]): (() => void) | undefined {
    const checked = this.#inputs.map((index) => inputs[index]);
    if (checked.some(({ host, byteLength }) => !host || byteLength > MAX_KEY_BYTES))
      return () => {};
    const key = checked.map(({ host }) => host).join();
    return this.#passed.get(key) ? undefined : () => this.#passed.set(key, true);
  }
}
