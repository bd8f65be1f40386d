const ROUND_MS = 100;
const LONG_TURN_MS = 3 * ROUND_MS;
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

/** The median milliseconds of a call, over as many as fit in a round, and at least one. */
export async function timeRepeatedly(action) {
  const times = [];
  const end = performance.now() + ROUND_MS;
  while (times.length === 0 || performance.now() < end) times.push(await timeOnce(action));
  return median(times);
}

/**
 * Each timer's results. They take turns, so that a slow spell of the machine falls on all alike.
 * One whose turns are long stops early, once it has had two and has used up its share of time.
 */
export async function inRounds(rounds, timers) {
  const turns = WARM_UP_ROUNDS + rounds;
  const runs = timers.map((timer) => ({ timer, results: [], msLeft: turns * LONG_TURN_MS }));
  for (let turn = 0; turn < turns; turn++) {
    for (const run of runs.filter(({ msLeft }) => turn < 2 || msLeft > 0)) {
      run.msLeft -= await timeOnce(async () => run.results.push(await run.timer()));
    }
  }
  return runs.map(({ results }) => results.slice(Math.min(WARM_UP_ROUNDS, results.length - 1)));
}
