/**
 * Packs the right factors of products once, instead of on every call. A packed copy is a storage that
 * is derived from the factor's, so it is spilled like any other, and goes when the factor changes or
 * is freed. It then stands in for the plain bytes, so that weights take their room only once.
 */
import { TraceFnError } from "../abstract/errors.js";
import { Lru } from "../abstract/lru.js";
import type { Storage } from "../abstract/storage.js";
import type { Pending } from "../abstract/task.js";
import {
  buffersOf,
  type Executable,
  type Place,
  type Plan,
  type PlanBuffer,
  type RoutineStep,
  type Step,
  type Wiring,
} from "../kernel-ir/plan.js";
import { packedStep, packStep, withPackingSteps } from "./packing-steps.js";
import { scheduleRoutine } from "./routines/index.js";
import { MOST_PACKED_BYTES } from "./routines/panels.js";
import type { Packing } from "./routines/schedule.js";

/** An input is taken for a weight at this use. In training each value is used two or three times. */
const USES_OF_A_WEIGHT = 4;
/** Packing less than this is quicker than finding the copy. */
const LEAST_PACKED_BYTES = 1024;
/** A plan is compiled for each set of its factors that are packed. */
const MAX_VARIANTS = 4;

/** An input or a constant, as some steps of a plan read it. */
interface Factor {
  readonly place: Place;
  readonly packing: Packing;
  readonly key: string;
  readonly steps: RoutineStep[];
  packer?: Executable;
}

type Load = (plan: Plan) => Executable;

export function loadWithPackedWeights(plan: Plan, load: Load): Executable {
  const factors = findFactors(plan);
  return factors.length === 0
    ? load(withPackingSteps(plan))
    : new PackingExecutable(plan, factors, load);
}

/** What runs while the constants are packed, and no input is yet. */
export function variantOfFirstRun(plan: Plan): Plan {
  const isConstant = ({ place }: Factor): boolean => plan.buffers[place.buffer].kind === "constant";
  return withPackingSteps(withPacked(plan, findFactors(plan).filter(isConstant), 0));
}

class PackingExecutable implements Executable {
  readonly #variants = new Lru<string, Executable>(MAX_VARIANTS);
  /** The factors whose buffers the plan needs for nothing else. */
  readonly #sole: ReadonlySet<Factor>;

  constructor(
    private readonly plan: Plan,
    private factors: readonly Factor[],
    private readonly load: Load,
  ) {
    const used = usedBuffers(withPacked(plan, factors, 0));
    this.#sole = new Set(factors.filter(({ place }) => !used.has(place.buffer)));
  }

  run(inputs: readonly Storage[]): Storage[] {
    return this.#execute(inputs, null, (variant, all) => variant.run(all));
  }

  repeat(inputs: readonly Storage[], wiring: Wiring): Storage[] {
    return this.#execute(inputs, wiring.feeds, (variant, all) => variant.repeat!(all, wiring));
  }

  start(inputs: readonly Storage[], wiring?: Wiring): Pending<Storage[]> {
    const feeds = wiring?.feeds ?? null;
    return this.#execute(inputs, feeds, (variant, all) => variant.start!(all, wiring));
  }

  #execute<T>(
    inputs: readonly Storage[],
    feeds: readonly number[] | null,
    action: (variant: Executable, inputs: readonly Storage[]) => T,
  ): T {
    try {
      const copies = this.factors.map((factor) => this.#copyOf(factor, inputs, feeds));
      const key = copies.map((copy) => (copy ? "packed" : "plain")).join();
      let variant = this.#variants.get(key);
      if (variant === undefined) {
        const packed = this.factors.filter((_, i) => copies[i]);
        const plan = withPacked(this.plan, packed, inputs.length);
        variant = this.#variants.set(key, this.load(withPackingSteps(plan)));
      }
      return action(variant, [...inputs, ...copies.filter((copy) => copy !== null)]);
    } catch (error) {
      const isFull = error instanceof TraceFnError && error.code === "RESOURCE_EXHAUSTED";
      if (!isFull || this.factors.length === 0) throw error;
      // The copies may be what does not fit, and a run that fails has changed nothing.
      this.factors = [];
      return this.#execute(inputs, feeds, action);
    }
  }

  /** Counts one use. Null while packing does not seem to pay. `feeds` are those of a loop. */
  #copyOf(
    factor: Factor,
    inputs: readonly Storage[],
    feeds: readonly number[] | null,
  ): Storage | null {
    const buffer = this.plan.buffers[factor.place.buffer] as Source;
    if (buffer.kind === "input" && feeds?.includes(buffer.index)) return null;
    const storage = buffer.kind === "input" ? inputs[buffer.index] : buffer.storage;
    if (buffer.kind === "constant") storage.demand = Math.max(storage.demand, USES_OF_A_WEIGHT - 1);
    if (++storage.demand < USES_OF_A_WEIGHT && feeds === null) return null;
    const copy = storage.derived(factor.key, () => this.#pack(factor, storage));
    // Only once: bytes that are asked for again are kept beside the copy.
    if (storage.demand === USES_OF_A_WEIGHT && this.#sole.has(factor)) {
      standIn(copy, storage, factor.packing);
    }
    return copy;
  }

  #pack(factor: Factor, storage: Storage): Storage {
    const source = { buffer: 0, byteOffset: factor.place.byteOffset };
    factor.packer ??= this.load({
      buffers: [
        { kind: "input", index: 0 },
        { kind: "result", bytes: factor.packing.bytes },
      ],
      arenaBytes: 0,
      steps: [packStep(factor.steps[0], source, 1)],
      results: [1],
    });
    return factor.packer.run([storage])[0];
  }
}

type Source = Extract<PlanBuffer, { kind: "input" | "constant" }>;

/** Gives up the plain bytes, if the copy has them all. Whoever wants them gets them unpacked. */
function standIn(copy: Storage, storage: Storage, { original }: Packing): void {
  if (original?.bytes !== storage.byteLength || storage.home !== null || storage.pins > 0) return;
  storage.residence?.free();
  storage.host = null;
  storage.residence = { view: () => (storage.host = original.unpack(copy.view())), free() {} };
}

function findFactors({ buffers, steps }: Plan): Factor[] {
  const changed = new Set(buffers.map((buffer) => buffer.kind === "result" && buffer.replaces));
  const factors = new Map<string, Factor>();
  for (const step of steps) {
    if (step.kind !== "routine" || step.inputs.length !== 2) continue;
    const place = step.inputs[1];
    const { kind } = buffers[place.buffer];
    if ((kind !== "input" && kind !== "constant") || changed.has(place.buffer)) continue;
    const { packing } = scheduleRoutine(step.routine);
    if (!packing || packing.bytes < LEAST_PACKED_BYTES || packing.bytes > MOST_PACKED_BYTES)
      continue;
    const key = `${packing.key} at ${place.byteOffset}`;
    const name = `${key} of ${place.buffer}`;
    if (!factors.has(name)) factors.set(name, { place, packing, key, steps: [] });
    factors.get(name)!.steps.push(step);
  }
  return [...factors.values()];
}

/** The plan that takes the copies of `factors` as further inputs, from `firstInput` on. */
function withPacked(plan: Plan, factors: readonly Factor[], firstInput: number): Plan {
  const staged = new Map<Step, Step>();
  factors.forEach(({ steps }, i) => {
    for (const step of steps) staged.set(step, packedStep(step, plan.buffers.length + i));
  });
  const steps = plan.steps.map((step) => staged.get(step) ?? step);
  const used = usedBuffers({ ...plan, steps });
  const buffers = [...plan.buffers];
  factors.forEach(({ place }, i) => {
    // A run would bring an input into the heap, even if nothing reads it.
    if (!used.has(place.buffer)) buffers[place.buffer] = { kind: "temporary", offset: 0, bytes: 0 };
    buffers.push({ kind: "input", index: firstInput + i });
  });
  return { ...plan, buffers, steps };
}

function usedBuffers({ steps, results }: Plan): Set<number> {
  return new Set([...steps.flatMap(buffersOf), ...results]);
}
