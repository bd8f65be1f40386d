/**
 * `roots` and all that they depend on, each after its dependencies and otherwise in the order
 * given. It keeps a stack of its own, since a chain may be longer than JavaScript's.
 */
export function dependencyOrder<T>(
  roots: Iterable<T>,
  dependenciesOf: (item: T) => readonly T[],
  cycleError: (cycle: T[]) => Error,
): T[] {
  const done = new Set<T>();
  const open = new Set<T>();
  const stack: { item: T; pending: Iterator<T> }[] = [];
  const enter = (item: T): void => {
    if (done.has(item)) return;
    if (open.has(item)) {
      const path = stack.map((frame) => frame.item);
      throw cycleError(path.slice(path.indexOf(item)));
    }
    open.add(item);
    stack.push({ item, pending: dependenciesOf(item).values() });
  };
  for (const root of roots) {
    enter(root);
    while (stack.length > 0) {
      const next = stack.at(-1)!.pending.next();
      if (next.done) done.add(stack.pop()!.item);
      else enter(next.value);
    }
  }
  return [...done];
}
