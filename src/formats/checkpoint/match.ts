/** Decides which tensor of a checkpoint belongs to which variable. It changes nothing. */
import type { TensorType } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import type { Variable } from "../../ops/state/variable.js";
import type { OptimizerState } from "../../training/optimizer.js";
import { childPath, type Holder } from "./holders.js";
import { type StoredObject, VALUE_ATTRIBUTE, VALUE_SUFFIX } from "./object-graph.js";
import { ITERATIONS, layoutOf, RATE, SETTINGS, TARGETS } from "./optimizer-layout.js";

export interface Assignment {
  /** The variable's, for messages. */
  readonly path: string;
  /** Undefined if the checkpoint lacks the tensor. */
  readonly key: string | undefined;
  /** What the stored tensor must be. */
  readonly type: TensorType;
  assign(stored: Tensor): void;
}

const NO_OBJECT: StoredObject = { children: [], attributes: [], slot_variables: [] };

function assignmentOf(path: string, variable: Variable, key: string | undefined): Assignment {
  return { path, key, type: variable.type, assign: (stored) => variable.assign(stored) };
}

/** Only the names that occur once. */
function byUniqueName<T>(entries: readonly (readonly [string, T])[]): Map<string, T | undefined> {
  const found = new Map<string, T | undefined>();
  for (const [name, value] of entries) found.set(name, found.has(name) ? undefined : value);
  return found;
}

export class Match {
  readonly assignments: Assignment[] = [];
  /** The slots of variables that the stored optimizer had not met, and so would start at zero. */
  readonly resets: Variable[] = [];
  /** Tensors that are accounted for, though no variable takes them. */
  readonly ignoredKeys: string[] = [];
  readonly #keys = new Map<Variable, string | undefined>();
  readonly #children = new Map<StoredObject, Map<string, StoredObject | undefined>>();

  constructor(
    holders: readonly Holder[],
    private readonly objects: readonly StoredObject[],
    names: ReadonlySet<string>,
  ) {
    const twins = this.#followEdges(holders[0]);
    const leaves = holders.filter(({ variable }) => variable);
    for (const leaf of leaves) this.#keys.set(leaf.variable!, keyOf(twins.get(leaf)));
    this.#matchByName(leaves, names);
    for (const { path, variable } of leaves) {
      this.assignments.push(assignmentOf(path, variable!, this.#keys.get(variable!)));
    }
    for (const holder of holders) {
      if (holder.optimizer) this.#matchOptimizer(holder, holder.optimizer, twins.get(holder));
    }
  }

  #child(object: StoredObject | undefined, ...names: string[]): StoredObject | undefined {
    if (object === undefined) return undefined;
    if (!this.#children.has(object)) {
      const pairs = object.children.map((c) => [c.local_name, this.objects[c.node_id]] as const);
      this.#children.set(object, new Map(pairs));
    }
    return names.map((name) => this.#children.get(object)!.get(name)).find(Boolean);
  }

  #followEdges(root: Holder): Map<Holder, StoredObject> {
    const twins = new Map([[root, this.objects[0] ?? NO_OBJECT]]);
    for (const [holder, twin] of twins) {
      for (const [name, child] of holder.children) {
        const found = this.#child(twin, name);
        if (found && !twins.has(child)) twins.set(child, found);
      }
    }
    return twins;
  }

  /** For a checkpoint without objects, and for variables that are held in another structure. */
  #matchByName(leaves: readonly Holder[], names: ReadonlySet<string>): void {
    const attributes = this.objects.flatMap((object) => object.attributes);
    const named = byUniqueName(attributes.map((x) => [x.full_name, x.checkpoint_key]));
    const owners = byUniqueName(leaves.map((leaf) => [leaf.variable!.name, leaf]));
    const taken = new Set(this.#keys.values());
    const isFree = (key?: string): boolean => !!key && names.has(key) && !taken.has(key);
    const keysFor = (name: string): (string | undefined)[] => [name, named.get(name)];
    for (const { path, variable } of leaves) {
      if (this.#keys.get(variable!) !== undefined) continue;
      const { name } = variable!;
      const isTelling = owners.get(name) !== undefined && name !== "variable";
      const key = [path + VALUE_SUFFIX, ...keysFor(path), ...(isTelling ? keysFor(name) : [])].find(
        isFree,
      );
      this.#keys.set(variable!, key);
      taken.add(key);
    }
  }

  #matchOptimizer(holder: Holder, state: OptimizerState, twin: StoredObject | undefined): void {
    const { rule, iterations, rate } = state;
    this.assignments.push({
      path: childPath(holder, iterations.name),
      key: keyOf(this.#child(twin, ...ITERATIONS)),
      type: { dtype: "int64", shape: [] },
      assign: (stored) => iterations.assign(stored.cast(iterations.dtype)),
    });
    if (rate) {
      const key = keyOf(this.#child(twin, ...RATE));
      this.assignments.push(assignmentOf(childPath(holder, rate.name), rate, key));
    }
    if (twin === undefined) return;
    this.ignoredKeys.push(...SETTINGS.flatMap((name) => keyOf(this.#child(twin, name)) ?? []));

    // An optimizer may move variables that the root does not lead to. Those go by their order.
    [...state.slots.keys()].forEach((target, i) => {
      if (this.#keys.has(target)) return;
      const key = keyOf(this.#child(this.#child(twin, TARGETS), String(i)));
      this.#keys.set(target, key);
      this.assignments.push(assignmentOf(childPath(holder, `${TARGETS}/${i}`), target, key));
    });

    const variables = new Map(Array.from(this.#keys, ([variable, key]) => [key, variable]));
    const unmet = new Map(state.slots);
    for (const [targetKey, slots] of this.#storedSlots(state, twin)) {
      const target = variables.get(targetKey);
      if (target === undefined) continue;
      unmet.delete(target);
      for (const slot of rule.slots) {
        const { isNegated } = layoutOf(rule, slot);
        this.assignments.push({
          path: childPath(holder, `${slot}/${targetKey.replace(VALUE_SUFFIX, "")}`),
          key: slots.get(slot),
          type: target.type,
          assign: (stored) => state.slotsOf(target)[slot].assign(isNegated ? stored.neg() : stored),
        });
      }
    }
    for (const slots of unmet.values()) this.resets.push(...Object.values(slots));
  }

  /** For the key of each variable that the stored optimizer moves, those of its slots. */
  #storedSlots({ rule }: OptimizerState, twin: StoredObject): Map<string, Map<string, string>> {
    const stored = new Map<string, Map<string, string>>();
    const note = (targetId: number, slot: string | undefined, object?: StoredObject): void => {
      const [targetKey, key] = [keyOf(this.objects[targetId]), keyOf(object)];
      if (targetKey === undefined) return;
      if (!stored.has(targetKey)) stored.set(targetKey, new Map());
      if (slot && key) stored.get(targetKey)!.set(slot, key);
    };
    for (const { local_name, node_id } of this.#child(twin, TARGETS)?.children ?? []) {
      for (const slot of rule.slots) {
        note(node_id, slot, this.#child(this.#child(twin, layoutOf(rule, slot).list), local_name));
      }
    }
    for (const { variable_id, slot_name, slot_id } of twin.slot_variables) {
      const slot = rule.slots.find((each) => layoutOf(rule, each).legacyName === slot_name);
      note(variable_id, slot, this.objects[slot_id]);
    }
    return stored;
  }
}

function keyOf(object: StoredObject | undefined): string | undefined {
  return object?.attributes.find(({ name }) => name === VALUE_ATTRIBUTE)?.checkpoint_key;
}
