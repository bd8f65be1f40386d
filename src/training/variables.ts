import { api } from "../abstract/public.js";
import { Tensor } from "../abstract/tensor.js";
import { Variable } from "../ops/state/variable.js";

/**
 * Each variable in `root` once, depth first. It looks into the public fields of any object, and the
 * values of arrays, Maps and Sets. With `trainable`, it gives only those that are, or are not.
 */
export const variablesOf = api(
  "variablesOf",
  "root, { trainable }",
  (root: object, { trainable }: { trainable?: boolean } = {}): Variable[] => {
    const seen = new Set<object>();
    const pending: unknown[] = [root];
    while (pending.length > 0) {
      const value = pending.pop();
      if (typeof value !== "object" || value === null || seen.has(value)) continue;
      seen.add(value);
      for (const [, child] of childrenOf(value).reverse()) pending.push(child);
    }
    const variables = [...seen].filter((value) => value instanceof Variable);
    return variables.filter((variable) => variable.trainable === (trainable ?? variable.trainable));
  },
);

/** What an object holds, each under its key or its position. */
export function childrenOf(object: object): [key: unknown, value: unknown][] {
  if (object instanceof Tensor || ArrayBuffer.isView(object)) return [];
  const items = object instanceof Map ? object : object instanceof Set ? [...object].entries() : [];
  return [...items, ...Object.entries(object)];
}
