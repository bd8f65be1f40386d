/** Joins a module's kernels and routines into its one WASM file. */
import { readFileSync } from "node:fs";
import binaryen from "binaryen";
import type { Kernel } from "../kernel-ir/kernel.js";
import type { Node } from "../tracing/graph.js";
import type { Features } from "../wasm-kernels/emit/instructions.js";
import { emitKernel } from "../wasm-kernels/emit/kernels.js";
import { packageFile } from "../abstract/package-files.js";
import { routinesFor } from "./routines.js";
import { nameOf } from "./runtime/variants.js";

function featureFlags({ relaxedSimd }: Features): number {
  const { SIMD128, RelaxedSIMD, Atomics, NontrappingFPToInt, SignExt, MutableGlobals } =
    binaryen.Features;
  const always = SIMD128 | Atomics | NontrappingFPToInt | SignExt | MutableGlobals;
  return always | (relaxedSimd ? RelaxedSIMD : 0);
}

function exportsOf(module: binaryen.Module): binaryen.ExportInfo[] {
  return Array.from({ length: module.getNumExports() }, (_, i) =>
    binaryen.getExportInfo(module.getExportByIndex(i)),
  );
}

/** Copies the kernel's function into `target`, with the helpers that it lacks. */
function addKernel(target: binaryen.Module, kernel: Kernel, features: Features): void {
  const own = binaryen.parseText(emitKernel(kernel, features));
  try {
    const [{ value: entry }] = exportsOf(own);
    for (let i = 0; i < own.getNumFunctions(); i++) {
      const info = binaryen.getFunctionInfo(own.getFunctionByIndex(i));
      const name = info.name === entry ? nameOf(kernel) : info.name;
      if (target.getFunction(name)) continue;
      const body = target.copyExpression(info.body);
      target.addFunction(name, info.params, info.results, info.vars, body);
      // The routines stay as their compiler left them: their hot loops are tuned by measurement.
      target.optimizeFunction(name);
    }
    target.addFunctionExport(nameOf(kernel), nameOf(kernel));
  } finally {
    own.dispose();
  }
}

export interface Wasm {
  readonly bytes: Uint8Array;
  /** Those of its routines. */
  readonly entries: readonly string[];
}

export function buildWasm(
  kernels: readonly Kernel[],
  nodes: readonly Node[],
  features: Features,
): Wasm {
  const file = `native/emscripten/routines${features.relaxedSimd ? ".relaxed" : ""}.wasm`;
  const module = binaryen.readBinary(new Uint8Array(readFileSync(packageFile(file))));
  try {
    module.setFeatures(featureFlags(features));
    const exports = exportsOf(module).map(({ name }) => name);
    const needed = routinesFor(nodes, exports);
    for (const name of exports) if (!needed.has(name)) module.removeExport(name);
    for (const kernel of kernels) addKernel(module, kernel, features);
    module.runPasses(["remove-unused-module-elements", "strip-producers", "strip-target-features"]);
    return { bytes: module.emitBinary(), entries: [...needed] };
  } finally {
    module.dispose();
  }
}
