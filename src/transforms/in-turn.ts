/** Gives the next of `items` on each call. On a long array, `shift` would move all the others. */
export function inTurn<T>(items: readonly T[]): () => T {
  let next = 0;
  return () => items[next++];
}
