export * from "./cluster/index.js";
export { fromDLPack, toDLPack } from "./dlpack.js";
export { resetTensorFlow } from "./provider.js";
export { configureTensorFlow, type TensorFlowConfiguration } from "./settings.js";
