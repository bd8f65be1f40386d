/** Both builds: `onnxruntime-web`, and the native `onnxruntime-node`. */
import { mapValues } from "../data.js";
import { encodeModel } from "./onnx-model.js";

let ort;

/** Its users have a model's file already, so writing one is not timed. */
export async function prepare(workload, { from }) {
  if (workload.learningRate) throw new Error("it has no gradients");
  ort = await import(from);
  return { inputs: workload.inputs, model: encodeModel(workload) };
}

export function start({ threads }) {
  ort.env.wasm.numThreads = threads;
}

export async function compile({ inputs, model }, { threads, provider }) {
  const session = await ort.InferenceSession.create(model, {
    executionProviders: [provider],
    graphOptimizationLevel: "all",
    intraOpNumThreads: threads,
  });
  // These only wrap the arrays, which each run in WASM copies in.
  const feeds = mapValues(inputs, ({ shape, data }) => new ort.Tensor(data, shape));
  return async () => (await session.run(feeds))[session.outputNames[0]].data;
}
