/** How values that come by different paths are held in one list of tensors. */
import { MutableTensor } from "../../abstract/context.js";
import { idOf } from "../../abstract/identity.js";
import { checkDepth, Wrapper } from "../../abstract/nest.js";
import { StandIn } from "../../abstract/stand-in.js";
import { TensorSpec, type TensorType, typeKey } from "../../abstract/tensor-type.js";
import { Tensor } from "../../abstract/tensor.js";
import { toTensor } from "../../ops/core/call.js";
import { TensorList, where, zeros } from "../../ops/functions.js";
import { joinTypes } from "../../tracing/control/join.js";
import { originOf } from "./callees.js";
import { guardContents } from "./contents.js";
import { DEAD } from "./places.js";
import { birthOf, fresh, isObject, isOuter, state } from "./state.js";
import * as symbolic from "./symbolic.js";
import { Symbolic, Union } from "./symbolic.js";

export interface Leaf {
  readonly type: TensorType;
  /** False for what stands for a JavaScript value, and so carries no gradient. */
  readonly isTensor: boolean;
}

export interface Layout {
  /** Equal for two layouts of the same form. */
  readonly key: string;
  readonly leaves: readonly Leaf[];
  /** The tensors of one of the values that this was made for. */
  flatten(value: unknown): Tensor[];
  /** Takes its tensors from the front of `tensors`. */
  unflatten(tensors: Tensor[]): unknown;
}

/** The results of merges, which eager code would find identical to one of their sources. */
export const copies = new WeakSet<object>();

/** The paths that meet. */
export class Merge {
  /** Their traces, whose tensors cannot be used afterwards. */
  readonly contexts = new Set<unknown>();
  readonly #copied = new Set<object>();
  /** Whether a closure or the like comes along, and may still refer to what is copied. */
  #hasHiders = false;

  /** `since` is when the paths parted. What is older has other references to it. */
  constructor(readonly since: number) {}

  layoutOf(given: readonly unknown[], depth = 0): Layout {
    checkDepth(depth);
    const values = given.filter((value) => value !== DEAD);
    if (values.length === 0) return constant(DEAD);
    this.#hasHiders ||= values.flatMap(symbolic.optionsOf).some((value) => this.#mayHide(value));
    const isShared = values.every((value) => Object.is(value, values[0]));
    if (isShared && !this.#isLocal(values[0])) return constant(values[0]);

    const groups = new Map<string, unknown[]>();
    for (const option of values.flatMap(symbolic.optionsOf)) {
      groups.set(sortOf(option), [...(groups.get(sortOf(option)) ?? []), option]);
    }
    if (groups.size === 1) return orFiller(this.#ofOneSort(values, depth));
    const options = [...groups.values()].map((group) => this.layoutOf(group, depth));
    return orFiller(union([...groups.keys()], options));
  }

  #mayHide(value: unknown): boolean {
    if (typeof value === "function") return originOf(value) === "converted";
    if (!isObject(value) || value instanceof Tensor || value instanceof Wrapper) return false;
    return birthOf(value) >= this.since && !isData(value);
  }

  #isLocal(value: unknown): boolean {
    const isOwn = (item: unknown): boolean =>
      item instanceof StandIn && this.contexts.has(item.context);
    const enters = (item: object): boolean =>
      symbolic.isStructure(item) || item instanceof Wrapper || isCopyable(item);
    return symbolic.findIn(value, isOwn, enters) !== undefined;
  }

  #ofOneSort(values: readonly unknown[], depth: number): Layout {
    const [first] = values;
    const kind = symbolic.kindOf(first);
    if (symbolic.isKind(kind)) return primitive(kind);
    if (first instanceof Tensor) return tensor(values as Tensor[]);
    if (!(first instanceof Wrapper)) return this.#structure(values as Structure[], depth);
    const contents = (values as Wrapper[]).map(({ wrapped }) => wrapped);
    const inner = this.layoutOf(contents, depth + 1);
    return {
      ...inner,
      key: `${sortOf(first)}(${inner.key})`,
      flatten: (value) => inner.flatten((value as Wrapper).wrapped),
      unflatten: (tensors) => first.rewrap(inner.unflatten(tensors)),
    };
  }

  #structure(values: readonly Structure[], depth: number): Layout {
    const { sealed } = state.trace!;
    const isAliased = values.some(
      (value) => birthOf(value) < this.since || this.#copied.has(value) || sealed.has(value),
    );
    for (const value of values) {
      guardContents(value);
      this.#copied.add(value);
      if (isAliased) sealed.add(value);
    }
    const keys = Object.keys(values[0]);
    const members = keys.map((key) => values.map((value) => value[key]));
    const parts = sequence(members.map((member) => this.layoutOf(member, depth + 1)));
    return {
      ...parts,
      key: `${sortOf(values[0])}(${parts.key})`,
      flatten: (value) => parts.flatten(keys.map((key) => (value as Structure)[key])),
      unflatten: (tensors) => {
        if (this.#hasHiders) for (const value of values) sealed.add(value);
        const items = parts.unflatten(tensors) as unknown[];
        const fields = Object.fromEntries(keys.map((key, i) => [key, items[i]]));
        const copy = withFields(values[0], fields);
        if (values.some((value) => sealed.has(value))) {
          copies.add(copy);
          sealed.add(copy);
        }
        return fresh(copy);
      },
    };
  }
}

type Structure = Record<string, unknown>;

/** Whether `value` is an instance that the trace made, and that has no state but its fields. */
function isCopyable(value: unknown): value is Structure {
  if (typeof value !== "object" || value === null || isOuter(birthOf(value))) return false;
  const isOpen = (prototype: object | null): boolean => {
    if (prototype === null || Object.getPrototypeOf(prototype) === null) return true;
    const { constructor } = prototype;
    const isUsers = constructor.prototype === prototype && originOf(constructor) === "converted";
    const hasPrivates = /\.#/.test(Function.prototype.toString.call(constructor));
    return isUsers && !hasPrivates && isOpen(Object.getPrototypeOf(prototype) as object);
  };
  return isOpen(Object.getPrototypeOf(value) as object | null);
}

function withFields(model: Structure, fields: Structure): object {
  if (Array.isArray(model)) return Object.assign([...model], fields);
  if (symbolic.isStructure(model)) return fields;
  return Object.setPrototypeOf(fields, Object.getPrototypeOf(model) as object) as object;
}

/** Getters and methods belong to their object, so a copy would not do for one that has any. */
function isData(value: unknown): value is Structure {
  if (!symbolic.isStructure(value) && !isCopyable(value)) return false;
  if (Object.getOwnPropertySymbols(value).length > 0) return false;
  const descriptors = Object.values(Object.getOwnPropertyDescriptors(value));
  return descriptors.every(({ get, value }) => !get && typeof value !== "function");
}

const symbols: symbol[] = [];

/** Values of one sort merge into one value of that sort. Others merge into a union. */
function sortOf(value: unknown): string {
  const kind = symbolic.kindOf(value);
  if (symbolic.isKind(kind)) return kind;
  if (value instanceof Tensor && !(value instanceof MutableTensor)) {
    return `${value.dtype} ${value.type.contents?.[0].dtype ?? "tensor"}`;
  }
  if (value instanceof TensorList) return `list of ${value.dtype}`;
  if (value instanceof Wrapper) return value.constructor.name;
  if (isData(value)) {
    const maker = symbolic.isStructure(value) ? 0 : idOf(Object.getPrototypeOf(value) as object);
    return JSON.stringify([maker, Array.isArray(value) && value.length, Object.keys(value)]);
  }
  if (isObject(value)) return `#${idOf(value)}`;
  if (typeof value !== "symbol") return `${kind} ${String(value)}`;
  return `@${symbols.includes(value) ? symbols.indexOf(value) : symbols.push(value) - 1}`;
}

function constant(value: unknown): Layout {
  const key = symbolic.isSymbolic(value) ? `#${idOf(value)}` : sortOf(value);
  return { key: `=${key}`, leaves: [], flatten: () => [], unflatten: () => value };
}

function primitive(kind: symbolic.Kind): Layout {
  return {
    key: kind,
    leaves: [{ type: { dtype: symbolic.DTYPES[kind], shape: [] }, isTensor: false }],
    flatten: (value) => [symbolic.tensorOf(value)],
    unflatten: (tensors) => new Symbolic(tensors.shift()!),
  };
}

function tensor(values: readonly Tensor[]): Layout {
  const types = values.map(({ type }) => [type]);
  const [type] = types.reduce((a, b) => joinTypes(a, b, "the merged tensors"), types[0]);
  return {
    key: typeKey(type),
    leaves: [{ type, isTensor: true }],
    flatten: (value) => [value as Tensor],
    unflatten(tensors) {
      copies.add(tensors[0]);
      return tensors.shift();
    },
  };
}

/** The layout of an array with a value for each of `layouts`. */
export function sequence(layouts: readonly Layout[]): Layout {
  return {
    key: layouts.map(({ key }) => key).join(),
    leaves: layouts.flatMap(({ leaves }) => leaves),
    flatten: (values) => layouts.flatMap((layout, i) => layout.flatten((values as unknown[])[i])),
    unflatten: (tensors) => layouts.map((layout) => layout.unflatten(tensors)),
  };
}

function union(sorts: readonly string[], options: readonly Layout[]): Layout {
  const all = sequence(options);
  const indexOf = (option: unknown): number => sorts.indexOf(sortOf(option));
  const tagOf = (value: unknown): Tensor => {
    if (!(value instanceof Union)) return toTensor(indexOf(value), "int32");
    const moved = [...value.options].filter(([key, option]) => key !== indexOf(option));
    return moved.reduce(
      (tag, [key, option]) => where(value.tag.equal(key), indexOf(option), tag),
      value.tag,
    );
  };
  return {
    key: `<${all.key}>`,
    leaves: [{ type: { dtype: "int32", shape: [] }, isTensor: false }, ...all.leaves],
    flatten(value) {
      const values: unknown[] = sorts.map(() => DEAD);
      for (const option of symbolic.optionsOf(value)) values[indexOf(option)] = option;
      return [tagOf(value), ...all.flatten(values)];
    },
    unflatten: (tensors) =>
      new Union(tensors.shift()!, new Map((all.unflatten(tensors) as unknown[]).entries())),
  };
}

/** A path that has no value must still give tensors. Nothing reads them. */
function orFiller(layout: Layout): Layout {
  const flatten = (value: unknown): Tensor[] =>
    value === DEAD ? layout.leaves.map(({ type }) => filler(type)) : layout.flatten(value);
  return { ...layout, flatten };
}

function filler({ dtype, shape, contents }: TensorType): Tensor {
  if (contents)
    return TensorList.empty(new TensorSpec(contents[0].shape, contents[0].dtype)).wrapped;
  const sizes = shape?.map((size) => size ?? 1) ?? [];
  return sizes.length === 0 ? toTensor(0, dtype) : zeros(sizes, { dtype });
}
