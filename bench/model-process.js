/** One engine with one model file, in a process of its own. */
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { mapValues } from "./data.js";
import { peakBytes } from "./memory.js";
import { serve } from "./serve.js";
import { timeOnce, timeRepeatedly } from "./timing.js";

const { file, path, shape, threads } = JSON.parse(process.argv[2]);

function pixels(dtype) {
  const values = Array.from({ length: shape.reduce((a, b) => a * b) }, (_, i) => (i * 37) % 256);
  return dtype === "int32" ? Int32Array.from(values) : Float32Array.from(values, (x) => x / 255);
}

/** Each gives a function that copies the input in, runs, and gives every output as an array. */
const ENGINES = {
  async "tracefn.js"() {
    const tf = await import("tracefn");
    tf.configure({ threads });
    const run = (await tf.load(path)).signatures.serving_default;
    const [[name, { dtype }]] = Object.entries(run.inputSpecs);
    const input = pixels(dtype);
    return () => mapValues(run({ [name]: tf.tensor(input, { shape }) }), (y) => y.dataSync());
  },
  async "tfjs.js"() {
    await (await import("./engines/tfjs.js")).start({});
    const { default: tf } = await import("@tensorflow/tfjs-core");
    const { loadGraphModelSync } = (await import("@tensorflow/tfjs-converter")).default;
    const json = JSON.parse(readFileSync(path, "utf8"));
    const shards = json.weightsManifest.flatMap(({ paths }) => paths);
    const weights = Buffer.concat(shards.map((name) => readFileSync(join(dirname(path), name))));
    const model = loadGraphModelSync([json, new Uint8Array(weights).buffer]);
    const [{ dtype }] = model.inputs;
    const [input, names] = [pixels(dtype), model.outputs.map(({ name }) => name)];
    return () =>
      tf.tidy(() => {
        const outputs = [model.execute(tf.tensor(input, shape, dtype), names)].flat();
        return Object.fromEntries(outputs.map((y, i) => [names[i], y.dataSync()]));
      });
  },
};

let call;

serve({
  first: async () => (call = await ENGINES[file]())(),
  round: () => timeRepeatedly(call),
  async load() {
    const { load } = await import("tracefn");
    const idleBytes = process.memoryUsage().rss;
    const ms = await timeOnce(() => load(path));
    return { ms, bytes: peakBytes() - idleBytes };
  },
});
