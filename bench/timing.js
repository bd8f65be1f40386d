const ROUND_MS = 200;
/** Rounds that are not counted, while V8 still optimises. */
const WARM_UP_ROUNDS = 2;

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

/** The median milliseconds of a call, over as many as fit in a round, and at least three. */
export async function timeRepeatedly(action) {
  const times = [];
  const end = performance.now() + ROUND_MS;
  while (times.length < 3 || performance.now() < end) times.push(await timeOnce(action));
  return median(times);
}

/** Each timer's results. They take turns, so that a slow spell of the machine falls on all alike. */
export async function inRounds(rounds, timers) {
  const results = timers.map(() => []);
  for (let round = 0; round < WARM_UP_ROUNDS + rounds; round++) {
    for (const [i, timer] of timers.entries()) results[i].push(await timer());
  }
  return results.map((all) => all.slice(WARM_UP_ROUNDS));
}
