/** The objects that lead from a root to its variables. */
import { describeValue, invalid } from "../../abstract/errors.js";
import { Variable } from "../../ops/state/variable.js";
import { Optimizer, type OptimizerState } from "../../training/optimizer.js";
import { childrenOf } from "../../training/variables.js";

export interface Holder {
  /** The keys of a shortest way from the root. */
  readonly path: string;
  readonly children: Map<string, Holder>;
  readonly variable: Variable | undefined;
  readonly optimizer: OptimizerState | undefined;
}

function holderOf(object: object, path: string): Holder {
  const state = object instanceof Optimizer ? object.state : undefined;
  return {
    path,
    children: new Map(),
    variable: object instanceof Variable ? object : undefined,
    optimizer: state && { ...state, slots: new Map(state.slots) },
  };
}

/** A Map's key may be an object, which has no name that lasts: its position stands in. */
function nameOf(key: unknown, position: number, taken: ReadonlyMap<string, Holder>): string {
  let name = String(Object(key) === key ? position : key);
  while (taken.has(name)) name += "_";
  return name;
}

/** Breadth first, from the root on. It looks where `variablesOf` does. */
export function holdersOf(root: object): Holder[] {
  const holders = new Map<object, Holder>();
  const parents = new Map<Holder, Holder[]>();
  if (typeof root === "object" && root !== null) holders.set(root, holderOf(root, ""));
  for (const [object, parent] of holders) {
    if (parent.optimizer) continue;
    childrenOf(object).forEach(([key, value], position) => {
      if (typeof value !== "object" || value === null) return;
      const name = nameOf(key, position, parent.children);
      const child = holders.get(value) ?? holderOf(value, childPath(parent, name));
      holders.set(value, child);
      parent.children.set(name, child);
      (parents.get(child) ?? parents.set(child, []).get(child)!).push(parent);
    });
  }

  const all = [...holders.values()];
  const kept = new Set(all.filter(({ variable, optimizer }) => variable ?? optimizer));
  for (const holder of kept) parents.get(holder)?.forEach((parent) => kept.add(parent));
  for (const { children } of kept) {
    for (const [name, child] of children) if (!kept.has(child)) children.delete(name);
  }
  if (kept.size > 0) return all.filter((holder) => kept.has(holder));
  throw invalid(
    `${describeValue(root)} holds no variable. Pass an object such as { model, optimizer }, ` +
      "and name there any variable that is in a #private field.",
  );
}

export function childPath({ path }: Holder, name: string): string {
  return path === "" ? name : `${path}/${name}`;
}

export function variablesIn({ variable, optimizer }: Holder): Variable[] {
  if (optimizer === undefined) return variable ? [variable] : [];
  const { iterations, rate = [], slots } = optimizer;
  const perVariable = [...slots].flatMap(([target, own]) => [target, ...Object.values(own)]);
  return [iterations, rate, perVariable].flat();
}
