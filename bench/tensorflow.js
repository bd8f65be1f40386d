/** `--device tensorflow`: what tracefn adds to a native call, and where a cluster's step goes. */
import { fileURLToPath } from "node:url";
import * as tf from "../dist/index.js";
import { functionsOf } from "../dist/libtensorflow/functions.js";
import { localSession } from "../dist/libtensorflow/provider.js";
import { runLoopbackOnly } from "../scripts/loopback-only.js";
import { formatRatio, formatTime, printTable } from "./report.js";
import { inRounds, median, timeRepeatedly } from "./timing.js";

const CALLS_A_TIMING = 50;
/** V8 takes some thousand calls to optimise the path, which the rounds of warm-up do not reach. */
const WARM_UP_CALLS = 8000;
const SIZE = 16;

/** The fewest C calls that run the function on handles that exist, and read its result. */
function bareCall(concrete, inputs) {
  const session = localSession();
  const { c, context } = session;
  const status = session.status.pointer;
  const { name } = functionsOf(session).entryFor(concrete.closure.graph);
  const handles = inputs.map((x) => session.upload(new Uint8Array(x.dataSync().buffer), x.type));
  const [results, count] = [new BigUint64Array(1), Int32Array.of(1)];
  return () => {
    const op = c.TFE_NewOp(context, name, status);
    for (const handle of handles) c.TFE_OpAddInput(op, handle, status);
    c.TFE_Execute(op, results, count, status);
    if (c.TF_GetCode(status) !== 0) throw new Error(c.TF_Message(status));
    c.TFE_DeleteOp(op);
    const [tensor, values] = [
      c.TFE_TensorHandleResolve(results[0], status),
      new Float32Array(SIZE),
    ];
    c.memcpy(values, c.TF_TensorData(tensor), values.byteLength);
    c.TF_DeleteTensor(tensor);
    c.TFE_DeleteTensorHandle(results[0]);
    return values;
  };
}

async function nativeCall({ rounds }) {
  const hypot = tf.trace((a, b) => tf.sqrt(a.square().add(b.square())));
  const inputs = [3, 4].map((value) => tf.ones([SIZE]).mul(value).to("tensorflow"));
  const calls = [bareCall(hypot.concrete(...inputs), inputs), () => hypot(...inputs).dataSync()];
  if (calls.some((call) => call()[0] !== 5)) throw new Error("a native call gave a wrong result.");
  for (let i = 0; i < WARM_UP_CALLS; i++) calls.forEach((call) => call());
  const repeat = (call) => () => {
    for (let i = 0; i < CALLS_A_TIMING; i++) call();
  };
  const times = await inRounds(
    rounds,
    calls.map((call) => () => timeRepeatedly(repeat(call))),
  );
  const [bare, ours] = times.map((each) => median(each) / CALLS_A_TIMING);
  printTable(
    "A native call, with its result read",
    ["Function", "Bare C calls", "tracefn", "Ratio", "Target"],
    [[`hypot of ${SIZE}`, formatTime(bare), formatTime(ours), formatRatio(ours / bare), "≤ 1.5×"]],
  );
}

function clusterStep() {
  const script = fileURLToPath(new URL("cluster-step.js", import.meta.url));
  const { status, error } = runLoopbackOnly([script], { stdio: "inherit" });
  if (status !== 0) throw new Error(`the cluster's step failed: ${error?.message ?? status}`);
}

export async function measureTensorFlow(isChosen, options) {
  if (isChosen({ name: "native call" })) await nativeCall(options);
  if (isChosen({ name: "cluster step" })) clusterStep();
}
