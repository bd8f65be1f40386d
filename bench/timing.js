export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** The milliseconds that `action` takes. */
export async function timeOnce(action) {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

/** The median milliseconds of a call, over as many as fit in `budgetMs`, and at least three. */
export async function timeRepeatedly(action, budgetMs) {
  const times = [];
  const end = performance.now() + budgetMs;
  while (times.length < 3 || performance.now() < end) times.push(await timeOnce(action));
  return median(times);
}
