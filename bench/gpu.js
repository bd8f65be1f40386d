/** Times tracefn beside the WebGPU back ends of its peers, on one adapter. */
import { spawnSync } from "node:child_process";
import { listDevices, withDevice } from "tracefn";
import { withValues } from "./data.js";
import { JAX, NoFigure, OURS, startProcess, TFJS } from "./engines.js";
import { compile } from "./engines/tracefn.js";
import { gpuWorkloads } from "./gpu-workloads.js";
import { versionOf } from "./install.js";
import { mismatch } from "./reference.js";
import { formatRatio, formatTime, printTable } from "./report.js";
import { inRounds, median } from "./timing.js";

const PEERS = [JAX, { ...TFJS, name: "tfjs-webgpu", from: "@tensorflow/tfjs-backend-webgpu" }];
const ENGINES = [OURS, ...PEERS];
const TARGETS = { lead: 1.3, ofCuBlas: 0.5 };
/** Of `--limit`, for a first call, in which a driver compiles every shader. */
const FIRST_CALL_FACTOR = 10;

const CUBLAS = `
import sys, torch
torch.backends.cuda.matmul.allow_tf32 = False
a, b = (torch.rand(int(sys.argv[1]), int(sys.argv[1]), device="cuda") * 2 - 1 for _ in range(2))
start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
for _ in range(20): a @ b
start.record()
for _ in range(40): a @ b
end.record(); end.synchronize()
print(start.elapsed_time(end) / 40)`;

/** The milliseconds of a square float32 product in cuBLAS, where PyTorch can reach it. */
function timeCuBlas(side) {
  const { status, stdout } = spawnSync("python3", ["-c", CUBLAS, side], { encoding: "utf8" });
  return status === 0 ? Number(stdout) : undefined;
}

/** These sizes are too large for reference.js, so tracefn's CPU device says what is right. */
function expectedResults(workload) {
  const call = compile(withValues(workload), {});
  return Array.from({ length: workload.learningRate ? 2 : 1 }, call);
}

async function measure(workload, isSoftware, options) {
  const wanted = expectedResults(workload);
  const runs = ENGINES.map((engine) => {
    const settings = { ...engine, device: "gpu", isSoftware };
    return {
      engine,
      ...startProcess(settings, workload, { ...options, script: "gpu-process.js" }),
    };
  });
  const attempt = async (run, action) => {
    try {
      return run.missing
        ? undefined
        : await action(run.engine === OURS ? undefined : options.limit);
    } catch (error) {
      if (!(error instanceof NoFigure)) throw error;
      run.missing = error;
      if (run.engine === OURS) process.exitCode = 1;
      await run.stop();
    }
  };
  const begin = (run) => async (limit) => {
    run.first = await run.ask("first", limit && FIRST_CALL_FACTOR * limit);
    for (const [i, data] of wanted.entries()) {
      if (i > 0) await run.ask("call", limit);
      const want = { shape: workload.resultShape ?? [data.length], data };
      const fault = mismatch(await run.ask("result"), want, run.engine);
      if (fault) throw new NoFigure("wrong", fault);
    }
  };
  try {
    await Promise.all(runs.map((run) => attempt(run, () => run.ask("load"))));
    for (const run of runs) await attempt(run, begin(run));
    const timers = runs.map((run) => () => attempt(run, (limit) => run.ask("round", limit)));
    const times = await inRounds(options.rounds, timers);
    return runs.map(({ missing, first }, i) =>
      missing ? { missing } : { first, later: median(times[i]) },
    );
  } finally {
    await Promise.all(runs.map(({ stop }) => stop()));
  }
}

function leadOf([ours, ...peers], which) {
  const theirs = peers.flatMap((figures) => figures[which] ?? []);
  return theirs.length > 0 ? Math.min(...theirs) / ours[which] : NaN;
}

const cellOf = (figures, which) => figures.missing?.label ?? formatTime(figures[which]);

function printResults(results) {
  const header = ["", ...ENGINES.map(({ name }) => name), "faster peer / ours"];
  const rowsOf = (which) =>
    [...results].map(([{ name }, figures]) => [
      name,
      ...figures.map((each) => cellOf(each, which)),
      formatRatio(leadOf(figures, which)),
    ]);
  printTable("Median call, with its inputs on the GPU", header, rowsOf("later"));
  for (const [workload, figures] of results) {
    figures.forEach(({ missing }, i) => {
      if (missing) console.log(`- ${ENGINES[i].name}, ${workload.name}: ${missing.message}`);
    });
  }
  printTable("First call in a new process, with uploads and compilation", header, rowsOf("first"));
}

function printTargets(results) {
  const leads = [...results.values()].map((x) => leadOf(x, "later")).filter(Number.isFinite);
  const mean = Math.exp(leads.reduce((sum, lead) => sum + Math.log(lead), 0) / leads.length);
  const row = (name, target, measured) => {
    const verdict = measured >= target ? "met" : "missed";
    return [name, `at least ${formatRatio(target)}`, formatRatio(measured), verdict];
  };
  const rows = [
    row("Lead over the faster peer: geometric mean", TARGETS.lead, mean),
    row("Lead over the faster peer: least", TARGETS.lead, Math.min(...leads)),
  ];
  const [{ side } = {}, [ours] = []] = [...results].find(([{ side }]) => side) ?? [];
  const cuBlas = side && timeCuBlas(side);
  if (cuBlas) {
    const name = `Speed of matmul ${side}³, of cuBLAS's without TF32 (${formatTime(cuBlas)})`;
    rows.push(row(name, TARGETS.ofCuBlas, cuBlas / ours.later));
  }
  printTable("Targets", ["", "target", "measured", "verdict"], rows);
  if (side && !cuBlas)
    console.log("\ncuBLAS was not timed: that needs python3 with PyTorch for CUDA.");
}

export async function compareOnGpu(isChosen, options, runtime) {
  withDevice("gpu", () => {});
  const { description, isSoftware } = listDevices().find(({ name }) => name === "gpu");
  const peers = PEERS.map(({ from }) => `${from} ${versionOf(from)}`).join(", ");
  console.log(`${description}; ${runtime}\n\nOther engines: ${peers}`);
  if (isSoftware)
    console.log("\nThis is a software adapter: its figures say nothing of a real GPU.");
  const results = new Map();
  for (const workload of gpuWorkloads(isSoftware).filter(isChosen)) {
    const figures = await measure(workload, isSoftware, options);
    console.error(`${workload.name}: ${figures.map((each) => cellOf(each, "later")).join(", ")}`);
    results.set(workload, figures);
  }
  if (results.size === 0) throw new Error("--only matches no workload of bench/gpu-workloads.js.");
  printResults(results);
  if (!isSoftware) printTargets(results);
}
