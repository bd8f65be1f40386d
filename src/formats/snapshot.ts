import type { Cell, EagerTensor } from "../abstract/eager-tensor.js";
import type { Variable } from "../ops/state/variable.js";

/** The values of variables at one moment. It copies nothing: an assignment then leaves them be. */
export type Snapshot = ReadonlyMap<Variable, EagerTensor>;

/** Takes the values at once, so that training may go on while `write` is under way. */
export function withSnapshot<T>(
  variables: Iterable<Variable>,
  write: (values: Snapshot) => Promise<T>,
): Promise<T> {
  const cells = Array.from(new Set(variables), (x) => [x, x.handle.payload as Cell] as const);
  const values = new Map(cells.map(([variable, cell]) => [variable, cell.settledValue.alias()]));
  return write(values).finally(() => values.forEach((value) => value.dispose()));
}
