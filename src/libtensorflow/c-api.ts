/** The functions of TensorFlow's C API that tracefn calls. */

export type Pointer = bigint;

/** What C's types are in JavaScript. A `pointer` may also be given as the bytes that it points to. */
interface Types {
  void: void;
  bool: boolean;
  int: number;
  int64: number;
  size_t: number;
  str: string;
  pointer: Pointer;
}

type Signature = readonly [result: keyof Types, ...parameters: (keyof Types)[]];
type Argument<T> = T extends "pointer" ? Pointer | ArrayBufferView | null : Types[T & keyof Types];
type Arguments<Names> = { -readonly [I in keyof Names]: Argument<Names[I]> } & unknown[];

export type Bound<Table> = {
  readonly [Name in keyof Table]: Table[Name] extends readonly [infer Result, ...infer Names]
    ? ((...args: Arguments<Names>) => Types[Result & keyof Types]) & {
        /** Runs it on a thread of Node's pool. */
        async(...args: [...Arguments<Names>, (error: unknown) => void]): void;
      }
    : never;
};

export type Signatures = Readonly<Record<string, Signature>>;

const P = "pointer";

export const C_API = {
  TF_Version: ["str"],
  TF_GetAllOpList: [P],
  TF_DeleteBuffer: ["void", P],

  TF_NewStatus: [P],
  TF_DeleteStatus: ["void", P],
  TF_SetStatus: ["void", P, "int", "str"],
  TF_GetCode: ["int", P],
  TF_Message: ["str", P],

  TF_AllocateTensor: [P, "int", P, "int", "size_t"],
  TF_DeleteTensor: ["void", P],
  TF_TensorData: [P, P],
  TF_TensorByteSize: ["size_t", P],
  TF_StringInit: ["void", P],
  TF_StringCopy: ["void", P, P, "size_t"],
  TF_StringDealloc: ["void", P],
  TF_StringGetDataPointer: [P, P],
  TF_StringGetSize: ["size_t", P],

  TFE_NewContextOptions: [P],
  TFE_DeleteContextOptions: ["void", P],
  TFE_ContextOptionsSetConfig: ["void", P, P, "size_t", P],
  TFE_NewContext: [P, P, P],
  TFE_DeleteContext: ["void", P],
  TFE_ContextClearCaches: ["void", P],
  TFE_ContextSetSoftDevicePlacement: ["void", P, "bool", P],
  TFE_ContextSetRunEagerOpAsFunction: ["void", P, "bool", P],
  TFE_ContextAddFunctionDef: ["void", P, P, "size_t", P],
  TFE_ContextRemoveFunction: ["void", P, "str", P],
  TFE_ContextListDevices: [P, P, P],
  TF_DeviceListCount: ["int", P],
  TF_DeviceListName: ["str", P, "int", P],
  TF_DeleteDeviceList: ["void", P],

  TFE_NewTensorHandle: [P, P, P],
  TFE_DeleteTensorHandle: ["void", P],
  TFE_TensorHandleResolve: [P, P, P],
  TFE_TensorHandleCopyToDevice: [P, P, P, "str", P],
  TFE_TensorHandleNumDims: ["int", P, P],
  TFE_TensorHandleDim: ["int64", P, "int", P],

  TFE_NewOp: [P, P, "str", P],
  TFE_DeleteOp: ["void", P],
  TFE_OpSetDevice: ["void", P, "str", P],
  TFE_OpAddInput: ["void", P, P, P],
  TFE_OpSetAttrValueProto: ["void", P, "str", P, "size_t", P],
  TFE_OpSetCancellationManager: ["void", P, P, P],
  TFE_Execute: ["void", P, P, P, P],

  TFE_NewExecutor: [P, "bool", "bool", "int"],
  TFE_DeleteExecutor: ["void", P],
  TFE_ContextGetExecutorForThread: [P, P],
  TFE_ContextSetExecutorForThread: ["void", P, P],
  TFE_ExecutorWaitForAllPendingNodes: ["void", P, P],
  TFE_ExecutorClearError: ["void", P],
  TFE_NewCancellationManager: [P],
  TFE_CancellationManagerStartCancel: ["void", P],
  TFE_DeleteCancellationManager: ["void", P],

  TF_SetXlaAutoJitMode: ["void", "str"],
  TF_SetTfXlaCpuGlobalJit: ["bool", "bool"],
  TF_SetXlaMinClusterSize: ["void", "int"],
  TF_SetXlaConstantFoldingDisabled: ["void", "bool"],

  TF_NewServer: [P, P, "size_t", P],
  TF_ServerStart: ["void", P, P],
  TFE_ContextSetServerDef: ["void", P, "int", P, "size_t", P],
  TFE_EnableCollectiveOps: ["void", P, P, "size_t", P],
  TFE_ContextUpdateServerDef: ["void", P, "int", P, "size_t", P],

  TFE_HandleToDLPack: [P, P, P],
  TFE_HandleFromDLPack: [P, P, P, P],

  // Those of the libc that TensorFlow uses.
  memcpy: [P, P, P, "size_t"],
  malloc_trim: ["int", "size_t"],
} as const satisfies Signatures;

export type CApi = Bound<typeof C_API>;

/** The names under which the library has the functions that it does not export as C. */
export const MANGLED_NAMES: Readonly<Record<string, string>> = {
  TFE_HandleToDLPack: "_ZN10tensorflow18TFE_HandleToDLPackEP16TFE_TensorHandleP10TSL_Status",
  TFE_HandleFromDLPack: "_ZN10tensorflow20TFE_HandleFromDLPackEPvP10TSL_StatusP11TFE_Context",
};
