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

/** The fewest C calls that run `entry` on handles that exist, and read its result. */
function bareCall({ name, attrs }, inputs) {
  const session = localSession();
  const { c, context } = session;
  const status = session.status.pointer;
  const handles = inputs.map((x) => session.upload(new Uint8Array(x.dataSync().buffer), x.type));
  const [results, count] = [new BigUint64Array(1), Int32Array.of(1)];
  return () => {
    const op = c.TFE_NewOp(context, name, status);
    for (const [key, proto] of attrs)
      c.TFE_OpSetAttrValueProto(op, key, proto, proto.length, status);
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
  const [functions, { graph }] = [functionsOf(localSession()), hypot.concrete(...inputs).closure];
  // tracefn's call comes first, since it tells the context to wrap ops, as the last one needs.
  const calls = [
    () => hypot(...inputs).dataSync(),
    bareCall(functions.entryFor(graph), inputs),
    bareCall(functions.blockingEntryFor(graph), inputs),
  ];
  if (calls.some((call) => call()[0] !== 5)) throw new Error("a native call gave a wrong result.");
  for (let i = 0; i < WARM_UP_CALLS; i++) calls.forEach((call) => call());
  const repeat = (call) => () => {
    for (let i = 0; i < CALLS_A_TIMING; i++) call();
  };
  const times = await inRounds(
    rounds,
    calls.map((call) => () => timeRepeatedly(repeat(call))),
  );
  const [ours, plain, wrapped] = times.map((each) => median(each) / CALLS_A_TIMING);
  const row = (name, bare) => [
    name,
    formatTime(bare),
    formatTime(ours),
    formatRatio(ours / bare),
    "≤ 1.5×",
  ];
  printTable(
    `A native call of hypot on ${SIZE} elements, with its result read`,
    ["The bare calls run it", "Bare C calls", "tracefn", "Ratio", "Target"],
    [row("as a function", plain), row("on the calling thread, as tracefn does", wrapped)],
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
