/** Runs code, and takes back what it did to variables. The random state is one of them. */
import { Cell, currentSettler, type EagerTensor } from "../../abstract/eager-tensor.js";
import { describeValue } from "../../abstract/errors.js";
import { compare, compareDeeply, type Mismatch, type Tolerance } from "./compare.js";

export interface Trial<T> {
  readonly result: T;
  readonly variables: ReadonlyMap<Cell, { before: EagerTensor; after: EagerTensor }>;
}

/** `action` must `guard` the inputs of each op before that runs. */
export function tryOut<T>(
  action: (guard: (inputs: readonly EagerTensor[]) => void) => T,
): Trial<T> {
  const variables = new Map<Cell, { before: EagerTensor; after: EagerTensor }>();
  const guard = (inputs: readonly EagerTensor[]): void => {
    for (const { payload } of inputs) {
      if (!(payload instanceof Cell) || variables.has(payload)) continue;
      currentSettler()?.finish(payload, true);
      // The handle also keeps the value from being written over in place.
      const before = payload.retain().value.alias();
      variables.set(payload, { before, after: before });
    }
  };
  try {
    return { result: action(guard), variables };
  } finally {
    for (const [cell, values] of variables) {
      values.after = cell.value.alias();
      cell.replace(values.before.alias());
      cell.release();
    }
  }
}

/** `tryOut` for work that touches no variables but those among `inputs`. */
export function tryWith<T>(inputs: readonly EagerTensor[], action: () => T): Trial<T> {
  return tryOut((guard) => (guard(inputs), action()));
}

export interface Disagreement extends Mismatch {
  readonly subject: string;
  readonly note?: string;
}

/** How each of the two trials left each variable that either one touched. */
export function variablePairs(
  a: Trial<unknown>,
  b: Trial<unknown>,
): Map<Cell, readonly [EagerTensor, EagerTensor]> {
  return new Map(
    [...a.variables, ...b.variables].map(([cell, { before }]) => [
      cell,
      [a.variables.get(cell)?.after ?? before, b.variables.get(cell)?.after ?? before],
    ]),
  );
}

export function compareVariables(
  eager: Trial<unknown>,
  compiled: Trial<unknown>,
  tolerance: Tolerance,
): Disagreement | undefined {
  for (const [cell, [a, b]] of variablePairs(eager, compiled)) {
    const mismatch = a.payload === b.payload ? undefined : compare(a, b, tolerance);
    if (mismatch) return { ...mismatch, subject: `the variable ${describeValue(cell.name)}` };
  }
  return undefined;
}

export function nameOfOutput(output: number, count: number): string {
  return count > 1 ? `its result ${output}` : "its result";
}

export function compareOutputs(
  eager: readonly EagerTensor[],
  compiled: readonly EagerTensor[],
  tolerance: Tolerance,
  compareOne = compare,
): [Disagreement, output: number] | undefined {
  for (const [output, tensor] of eager.entries()) {
    const mismatch = compareOne(tensor, compiled[output], tolerance);
    if (mismatch) return [{ ...mismatch, subject: nameOfOutput(output, eager.length) }, output];
  }
  return undefined;
}

/** Without an output, it is a variable that differs. */
export type Finding = readonly [Disagreement, output?: number];

export function compareTrials(
  eager: Trial<EagerTensor[]>,
  compiled: Trial<EagerTensor[]>,
  tolerance: Tolerance,
): Finding | undefined {
  const output = compareOutputs(eager.result, compiled.result, tolerance, compareDeeply);
  if (output) return output;
  const variable = compareVariables(eager, compiled, tolerance);
  return variable && [variable];
}
