import * as ort from "onnxruntime-web";

// It starts soonest without threads. Having no eager ops, it is given a model of one node.
ort.env.wasm.numThreads = 1;
const session = await ort.InferenceSession.create(Buffer.from(process.argv[2], "base64"));
const outputs = await session.run({ x: new ort.Tensor(Float32Array.of(1, 2, 3), [3]) });
console.log(outputs[session.outputNames[0]].data.join());
