import { setDefaultContext } from "./abstract/context.js";
import "./ops/functions.js";
import "./ops/methods.js";
import { explain } from "./debugging/explain/index.js";
import { foreignOpInScope, tensorFlowProvider } from "./libtensorflow/provider.js";
import { beforeReading, own } from "./metrics/built-in.js";
import { setForeignOps } from "./ops/core/op.js";
import { callAsync } from "./runtime/async-call.js";
import { AsyncExecutor } from "./runtime/async-executor.js";
import { EagerContext, engineOf, setDevice, setExecutor } from "./runtime/eager-context.js";
import { addProvider } from "./runtime/engine.js";
import { setExplainer } from "./tracing/report.js";
import { setAsyncCaller } from "./tracing/tracer.js";
import { isCheckedMode, loadChecked } from "./wasm-kernels/checked/index.js";
import { usableCores } from "./wasm-kernels/cores.js";
import {
  describeCpu,
  machine,
  setCoreCounter,
  setPlanLoader,
  wasmDevice,
} from "./wasm-kernels/device.js";
import { listGpus, openGpu } from "./webgpu/adapters.js";

setCoreCounter(usableCores);
setExecutor(AsyncExecutor);
setDevice(wasmDevice);
if (isCheckedMode()) setPlanLoader(loadChecked);
setAsyncCaller(callAsync);
setExplainer(explain);
addProvider({ list: () => [describeCpu()] });
addProvider({
  list: listGpus,
  open(name) {
    const gpu = openGpu(name);
    return gpu && engineOf(gpu);
  },
});
addProvider(tensorFlowProvider);
setForeignOps(foreignOpInScope);
setDefaultContext(new EagerContext());
beforeReading(() => {
  own.heapSize.of().value = machine().heap.size;
  own.heapUse.of().value = machine().heap.usedBytes;
});

export { AbstractContext, currentContext } from "./abstract/context.js";
export type { DType, TypedArray } from "./abstract/dtype.js";
export { type ErrorCode, TraceFnError } from "./abstract/errors.js";
export type { Dim } from "./abstract/shape.js";
export type { Task } from "./abstract/task.js";
export { spec, TensorSpec } from "./abstract/tensor-type.js";
export { type Nested, Tensor } from "./abstract/tensor.js";
export * from "./formats/arrays/index.js";
export * from "./formats/checkpoint/index.js";
export * from "./formats/file-system/index.js";
export { type Configuration, configure } from "./configure.js";
export * from "./debugging/profile/index.js";
export * from "./debugging/verify/index.js";
export type { DeviceInfo } from "./kernel-ir/plan.js";
export { importGraphDef, type ImportGraphOptions } from "./formats/graph/import-graph-def.js";
export { load } from "./formats/load.js";
export type { LoadOptions, Model, ModelFormat, Signature } from "./formats/model.js";
export { save, type SaveOptions } from "./formats/saved-model/save.js";
export * from "./libtensorflow/index.js";
export {
  type GraphPass,
  type PassPhase,
  type RegisteredPass,
  registerPass,
} from "./lowering/pass-registry.js";
export * from "./metrics/index.js";
export type { Size, Sizes, TensorLike } from "./ops/core/call.js";
export * from "./ops/functions.js";
export {
  exportDebugInfo,
  exportFunction,
  type ExportOptions,
  resourcesOf,
} from "./proto/export.js";
export { exportGraphDef } from "./proto/export-graph.js";
export { importFunction, type ImportOptions } from "./proto/import.js";
export { tensorFromProto, tensorToProto } from "./proto/tensor-proto.js";
export { readyForCall } from "./runtime/call-queue.js";
export {
  type CustomDevice,
  type DeviceOp,
  registerDevice,
  type RegisteredDevice,
} from "./runtime/custom/device.js";
export { ParallelDevice, type ParallelDeviceOptions } from "./runtime/custom/parallel-device.js";
export { listDevices, withDevice } from "./runtime/devices.js";
export { EagerContext } from "./runtime/eager-context.js";
export {
  type DevicePolicy,
  type OpPlacement,
  type PlacementReport,
  reportPlacement,
} from "./runtime/placement.js";
export type { ConcreteFunction } from "./tracing/concrete-function.js";
export * from "./tracing/control/index.js";
export type { GraphAttribute, GraphNode, GraphValue, GraphView } from "./tracing/graph-view.js";
export type {
  BufferReport,
  ExplainOptions,
  KernelReport,
  PlacedOp,
  PlanReport,
  SourceOp,
  TraceCause,
  TraceReport,
} from "./tracing/report.js";
export { type AsyncOptions, trace, type Traced } from "./tracing/trace.js";
export type { TraceOptions } from "./tracing/tracer.js";
export { TracingContext } from "./tracing/tracing-context.js";
export * from "./training/index.js";
export { checkGradients, type GradientReport } from "./transforms/check-gradients.js";
export { type CustomOp, customGradient, registerOp } from "./transforms/custom-gradient.js";
export { ForwardAccumulator } from "./transforms/forward-accumulator.js";
export { grad, hessian, valueAndGrad } from "./transforms/grad.js";
export {
  type GradientOptions,
  GradientTape,
  type TapeOptions,
} from "./transforms/gradient-tape.js";
export { hvp, jvp, vjp } from "./transforms/products.js";
export { recompute } from "./transforms/recomputation.js";
export { type Axes, vmap, type VmapOptions } from "./transforms/vmap.js";
