/** Runs Binaryen. It loads asynchronously, and a worker lets synchronous code wait for that. */
import { createRequire } from "node:module";
import process from "node:process";
import { pathToFileURL } from "node:url";
import { parentPort, workerData } from "node:worker_threads";
import type Binaryen from "binaryen";
import {
  ASSEMBLED,
  type AssemblerData,
  type AssemblyRequest,
  ENDED,
  FAILED,
  HEADER_BYTES,
  IDLE,
  LENGTH,
  STATUS,
} from "./assembler-protocol.js";

/** Binaryen holds over 100 MiB, and most programs compile all that they need at their start. */
const IDLE_SECONDS = 10;

const { state, endsWhenIdle } = workerData as AssemblerData;
// In a worker, `exit` ends only the thread. Deno's port cannot be closed.
const ending = setTimeout(() => {
  if (endsWhenIdle && Atomics.compareExchange(state, 0, IDLE, ENDED) === IDLE) process.exit();
}, 1000 * IDLE_SECONDS);

function assemble(binaryen: typeof Binaryen, text: string): Uint8Array {
  const { SIMD128, RelaxedSIMD, Atomics, NontrappingFPToInt } = binaryen.Features;
  const module = binaryen.parseText(text);
  try {
    module.setFeatures(SIMD128 | RelaxedSIMD | Atomics | NontrappingFPToInt);
    // The engine optimises hot code itself; Binaryen's passes would only add to the first call.
    return module.emitBinary();
  } finally {
    module.dispose();
  }
}

function disassemble(binaryen: typeof Binaryen, bytes: Uint8Array): Uint8Array {
  const module = binaryen.readBinary(bytes);
  try {
    return new TextEncoder().encode(module.emitStackIR());
  } finally {
    module.dispose();
  }
}

function answer(reply: SharedArrayBuffer, status: number, bytes: Uint8Array): void {
  const header = new Int32Array(reply, 0, 2);
  const body = bytes.subarray(0, reply.byteLength - HEADER_BYTES);
  new Uint8Array(reply, HEADER_BYTES).set(body);
  header[LENGTH] = body.length;
  Atomics.store(state, 0, IDLE);
  ending.refresh();
  Atomics.store(header, STATUS, status);
  Atomics.notify(header, STATUS);
}

/** By its path: Deno resolves a bare name from the main script's project, which may be another. */
async function loadBinaryen(): Promise<{ default: typeof Binaryen }> {
  return import(pathToFileURL(createRequire(import.meta.url).resolve("binaryen")).href);
}

let loading: Promise<{ default: typeof Binaryen }> | undefined;

parentPort!.on("message", async ({ source, reply }: AssemblyRequest) => {
  try {
    const { default: binaryen } = await (loading ??= loadBinaryen());
    const result =
      typeof source === "string" ? assemble(binaryen, source) : disassemble(binaryen, source);
    answer(reply, ASSEMBLED, result);
  } catch (error) {
    answer(reply, FAILED, new TextEncoder().encode(String(error)));
  }
});
