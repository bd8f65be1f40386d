/** Times tracefn beside its peers. */
import { NATIVE, NEVER_DISPOSING, NoFigure, ONE_THREAD, OURS, PEERS, TFJS } from "./engines.js";
import { HAS_WIDE_SIMD, startProcess, WIDE_SIMD } from "./engines.js";
import { mismatch, reference } from "./reference.js";
import { formatBytes, formatRatio, formatTime, printTable } from "./report.js";
import { inRounds, median } from "./timing.js";

function enginesFor({ eager, computeBound }, { threads }) {
  if (eager) return [OURS, TFJS];
  const alone = computeBound && threads > 1 ? [ONE_THREAD] : [];
  const wide = HAS_WIDE_SIMD ? [WIDE_SIMD] : [];
  return [OURS, NEVER_DISPOSING, ...alone, ...wide, ...PEERS, NATIVE];
}

function refuseIf(fault) {
  if (fault) throw new NoFigure("wrong", fault);
}

/** The stages of one engine's run, which fill in `figures`. Once one fails, the rest do nothing. */
function startRun(engine, workload, wanted, options) {
  const { ask, stop } = startProcess(engine, workload, options);
  const isOurs = engine.file === OURS.file;
  const limit = isOurs ? undefined : options.limit;
  const figures = {};
  const check = async (want) => refuseIf(mismatch(await ask("result"), want, engine));
  const stage = (action) => async (argument) => {
    try {
      return figures.missing ? undefined : await action(argument);
    } catch (error) {
      if (!(error instanceof NoFigure)) throw error;
      figures.missing = error;
      if (isOurs || error.label === "wrong") process.exitCode = 1;
      await stop();
    }
  };
  return {
    figures,
    stop,
    load: stage(() => ask("load")),
    begin: stage(async () => {
      figures.first = await ask("first", limit);
      for (const [i, want] of wanted.entries()) {
        if (i > 0) await ask("call", limit);
        await check(want);
      }
    }),
    round: stage(() => ask("round", limit)),
    end: stage(async (times) => {
      figures.memory = await ask("memory");
      if (workload.learningRate) {
        const [loss] = await ask("result");
        refuseIf(!(loss < wanted[1].data[0]) && `training ends with a loss of ${loss}`);
      } else await check(wanted[0]);
      figures.later = median(times);
    }),
  };
}

/** Maps each engine to `{first, later, memory}`, in milliseconds and bytes, or to `{missing}`. */
async function measure(workload, options) {
  const [engines, wanted] = [enginesFor(workload, options), reference(workload).results];
  const runs = engines.map((engine) => startRun(engine, workload, wanted, options));
  try {
    // None is timed until all have loaded.
    await Promise.all(runs.map(({ load }) => load()));
    for (const { begin } of runs) await begin();
    const times = await inRounds(
      options.rounds,
      runs.map(({ round }) => round),
    );
    await Promise.all(runs.map(({ end }, i) => end(times[i])));
  } finally {
    await Promise.all(runs.map(({ stop }) => stop()));
  }
  const kept = ({ missing, ...figures }) => (missing ? { missing } : figures);
  return new Map(engines.map((engine, i) => [engine, kept(runs[i].figures)]));
}

/** The least figure of `engines` over ours. It is NaN if either side has none. */
export function ratio(figures, engines, which = "later") {
  const theirs = engines.flatMap((engine) => figures.get(engine)?.[which] ?? []);
  return theirs.length > 0 ? Math.min(...theirs) / figures.get(OURS)[which] : NaN;
}

function printResults(results) {
  const cell = (figures, which, format) =>
    figures ? (figures.missing?.label ?? format(figures[which])) : "–";
  function print(title, engines, which, format, ratios = {}) {
    const header = ["", ...engines.map(({ name }) => name), ...Object.keys(ratios)];
    const rows = [...results].map(([{ name }, figures]) => [
      name,
      ...engines.map((engine) => cell(figures.get(engine), which, format)),
      ...Object.values(ratios).map((others) => formatRatio(ratio(figures, others, which))),
    ]);
    printTable(title, header, rows);
  }
  const [all, lead] = [[OURS, ...PEERS, NATIVE], { "fastest WASM peer / ours": PEERS }];
  print("Median call, from arrays in JavaScript to an array", all, "later", formatTime, lead);
  const notes = [...results].flatMap(([workload, figures]) =>
    [...figures].flatMap(([{ name }, { missing }]) =>
      missing ? `- ${name}, ${workload.name}: ${missing.label} (${missing.message})` : [],
    ),
  );
  if (notes.length > 0) console.log(`\n${notes.join("\n")}`);
  print(
    "Median call of tracefn, used in other ways",
    [OURS, NEVER_DISPOSING, ONE_THREAD],
    "later",
    formatTime,
    {
      "never disposing / ours": [NEVER_DISPOSING],
      "one thread / ours": [ONE_THREAD],
    },
  );
  if (HAS_WIDE_SIMD) {
    const title = "Median call with wideSimd, which no other figure counts";
    print(title, [OURS, WIDE_SIMD], "later", formatTime, { "wideSimd / ours": [WIDE_SIMD] });
  }
  print(
    "First call in a new process, with start-up and compilation",
    all,
    "first",
    formatTime,
    lead,
  );
  print(
    "Peak memory above the idle process, with compilation",
    all.toSpliced(1, 0, NEVER_DISPOSING),
    "memory",
    formatBytes,
  );
}

/** Maps each workload to its engines' figures. */
export async function compare(workloads, options) {
  const results = new Map();
  for (const workload of workloads) {
    console.error(`Timing ${workload.name}`);
    results.set(workload, await measure(workload, options));
  }
  printResults(results);
  return results;
}
