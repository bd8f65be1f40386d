const ids = new WeakMap<object, number>();
let nextId = 0;

/** A number that stands for `object` in a key, without keeping it alive. */
export function idOf(object: object): number {
  let id = ids.get(object);
  if (id === undefined) ids.set(object, (id = nextId++));
  return id;
}
