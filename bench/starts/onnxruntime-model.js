import { readFile } from "node:fs/promises";

const [path, pixels] = [process.argv[2], JSON.parse(process.argv[3])];
const start = performance.now();
const ort = await import("onnxruntime-web");
// It starts soonest without threads.
ort.env.wasm.numThreads = 1;
const session = await ort.InferenceSession.create(await readFile(path));
const outputs = await session.run({ x: new ort.Tensor(Float32Array.from(pixels), [1, 1, 28, 28]) });
const ms = performance.now() - start;
console.log(JSON.stringify({ ms, data: [...outputs[session.outputNames[0]].data] }));
// It would go on optimising its code for seconds.
process.exit();
