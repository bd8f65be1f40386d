import { CPU } from "../abstract/device-scope.js";
import { isDense } from "../abstract/dtype.js";
import { type Cell, type ConcreteType, EagerTensor } from "../abstract/eager-tensor.js";
import { invalid } from "../abstract/errors.js";
import { Lru } from "../abstract/lru.js";
import { checkCount, sizeOf } from "../abstract/shape.js";
import type { Storage } from "../abstract/storage.js";
import { sameType, type TensorType, typeKey } from "../abstract/tensor-type.js";
import { type Device, type Executable, FailedCheck } from "../kernel-ir/plan.js";
import type { Evaluate } from "../lowering/fold-constants.js";
import type { Segment } from "../lowering/partition.js";
import { makePlan } from "../lowering/schedule.js";
import { aliasesOf, specialize } from "../lowering/specialize.js";
import { compiling, countHit, during } from "../metrics/probes.js";
import { typeOfConstant } from "../ops/core/inference.js";
import type { Explanation } from "../ops/core/op.js";
import { kernelWatcher } from "./watchers.js";
import { withConstantsOn, runOn } from "./transfer.js";

/** How many sets of shapes keep their plan. Making one again compiles nothing. */
const MAX_PLANS = 256;

/** A segment, ready to run for one set of shapes. */
export interface Prepared {
  readonly executable: Executable;
  /** With the elements of the static ones. */
  readonly inputTypes: readonly TensorType[];
  readonly resultTypes: readonly ConcreteType[];
  readonly assigned: readonly number[];
  readonly explanations: readonly Explanation[];
}

/** Runs one segment, with a plan for each set of shapes that it meets. */
export class SegmentRunner {
  /** Those of its latest run, for explaining it. */
  latestTypes: readonly TensorType[] | undefined;
  readonly #plans = new Lru<string, Prepared>(MAX_PLANS);
  readonly #name: string;
  readonly #isStatic: readonly boolean[];
  readonly #mayAlias: boolean;
  /** Most calls have the shapes of the call before, and comparing those is cheaper than a key. */
  #latest: { types: readonly TensorType[]; prepared: Prepared } | undefined;

  constructor(
    readonly segment: Segment,
    private readonly device: Device,
    readonly evaluate?: Evaluate,
  ) {
    this.#name = device.home?.name ?? CPU;
    this.#isStatic = segment.inputs.map((edge) => segment.staticEdges.has(edge));
    this.#mayAlias = segment.inputs.filter(({ type }) => type.dtype === "resource").length > 1;
  }

  /** Either all of the segment's effects happen, or it throws and none has. */
  run(inputs: readonly EagerTensor[]): EagerTensor[] {
    const prepared = this.prepare(inputs);
    try {
      return commit(prepared, inputs, runOn(this.device, prepared.executable, inputs));
    } catch (error) {
      throw error instanceof FailedCheck ? this.explain(error, prepared, inputs) : error;
    }
  }

  explain(check: FailedCheck, { explanations }: Prepared, inputs: readonly EagerTensor[]): Error {
    // An explanation reads the inputs of its own op, so it serves only a segment of one node.
    const isAlone = this.evaluate === undefined;
    return invalid(isAlone ? explanations[check.index](check.position, inputs) : check.message);
  }

  /** For one run, or one loop. */
  prepare(inputs: readonly EagerTensor[]): Prepared {
    const prepared = this.#planFor(inputs);
    const executable = kernelWatcher()?.plan(prepared.executable, this.segment.nodes, this.#name);
    return executable ? { ...prepared, executable } : prepared;
  }

  #planFor(inputs: readonly EagerTensor[]): Prepared {
    const aliases = this.#mayAlias && hasAliases(inputs) ? aliasesOf(inputs).join() : "";
    const latest = aliases === "" && this.#latest;
    if (latest && inputs.every((input, i) => sameType(input.type, latest.types[i]))) {
      countHit("plan");
      return latest.prepared;
    }
    let key = aliases;
    let dependsOnTypesAlone = aliases === "";
    for (let i = 0; i < inputs.length; i++) {
      key += typeKey(inputs[i].type);
      if (!this.#isStatic[i]) continue;
      checkCount(sizeOf(inputs[i].type.shape));
      // The op refuses what is not dense.
      if (isDense(inputs[i].dtype)) key += inputs[i].storage.view().join();
      dependsOnTypesAlone = false;
    }
    const known = this.#plans.get(key);
    if (known) countHit("plan");
    const prepared = known ?? this.#plans.set(key, this.#compile(inputs));
    if (dependsOnTypesAlone) this.#latest = { types: inputs.map(({ type }) => type), prepared };
    this.latestTypes = prepared.inputTypes;
    return prepared;
  }

  #compile(inputs: readonly EagerTensor[]): Prepared {
    return compiling("plan", this.#name, () => this.#makePlan(inputs));
  }

  #makePlan(inputs: readonly EagerTensor[]): Prepared {
    const { results, assigned, checks, explanations, origins } = specialize(
      this.segment,
      inputs,
      this.evaluate,
    );
    const plan = makePlan(results, checks, assigned, origins);
    const executable = during("compile", "plan", () =>
      this.device.load(withConstantsOn(this.device, plan)),
    );
    const resultTypes = results.map(({ dtype, shape }) => ({ dtype, shape }));
    const inputTypes = inputs.map((x, i) => (this.#isStatic[i] ? typeOfConstant(x, true) : x.type));
    return { executable, inputTypes, resultTypes, assigned, explanations };
  }
}

/** Whether two of the inputs are handles of one variable. */
function hasAliases(inputs: readonly EagerTensor[]): boolean {
  const handles = inputs.filter(({ type }) => type.dtype === "resource");
  return new Set(handles.map(({ payload }) => payload)).size < handles.length;
}

/** Stores the new values of the variables that a plan assigned, and gives its other results. */
export function commit(
  { resultTypes, assigned }: Prepared,
  inputs: readonly EagerTensor[],
  storages: readonly Storage[],
): EagerTensor[] {
  const results = storages.map((storage, i) => new EagerTensor(resultTypes[i], storage));
  for (let i = assigned.length - 1; i >= 0; i--) {
    (inputs[assigned[i]].payload as Cell).replace(results.pop()!);
  }
  return results;
}
