/** Disposes of the tensors that an op's `run` makes along the way. No user can hold one of them. */
import type { EagerTensor } from "../abstract/eager-tensor.js";

const FIRST_SWEEP = 256;

let scope: { created: EagerTensor[]; sweepAt: number } | null = null;

export function noteCreated(tensors: EagerTensor[]): EagerTensor[] {
  if (scope === null) return tensors;
  for (const tensor of tensors) scope.created.push(tensor);
  if (scope.created.length >= scope.sweepAt) {
    // A loop disposes of its own values, and their handles must not pile up here.
    scope.created = scope.created.filter((tensor) => !tensor.isDisposed);
    scope.sweepAt = FIRST_SWEEP + 2 * scope.created.length;
  }
  return tensors;
}

/** Runs `action`, and disposes of what was noted meanwhile, but for what it returns. */
export function collectGarbage(action: () => EagerTensor[]): EagerTensor[] {
  const outer = scope;
  const own = (scope = { created: [] as EagerTensor[], sweepAt: FIRST_SWEEP });
  let results: EagerTensor[] = [];
  try {
    return (results = action());
  } finally {
    scope = outer;
    const kept = own.created.length > 0 && new Set(results);
    for (const tensor of own.created) if (kept && !kept.has(tensor)) tensor.dispose();
  }
}

/** Runs `action`, whose tensors may outlive the op around it. */
export function withoutScratch<T>(action: () => T): T {
  const outer = scope;
  scope = null;
  try {
    return action();
  } finally {
    scope = outer;
  }
}
