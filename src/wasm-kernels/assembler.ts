import type { Worker } from "node:worker_threads";
import { internal, TraceFnError } from "../abstract/errors.js";
import {
  ASSEMBLED,
  type AssemblyRequest,
  BUSY,
  ENDED,
  HEADER_BYTES,
  IDLE,
  LENGTH,
  PENDING,
  STATUS,
} from "./assembler-protocol.js";
import { startWorker } from "../abstract/workers.js";

const TIMEOUT_SECONDS = 60;
/** The text of an instruction, which may be a single byte. */
const MAX_LINE_BYTES = 128;

let latest: { worker: Worker; state: Int32Array } | undefined;
let startFailure: unknown;

function claimWorker(): Worker {
  if (!latest || Atomics.compareExchange(latest.state, 0, IDLE, BUSY) === ENDED) {
    const state = new Int32Array(new SharedArrayBuffer(4));
    latest = { worker: startWorker("wasm-kernels/assembler-worker", state), state };
    latest.worker.on("error", (error) => (startFailure = error));
  }
  return latest.worker;
}

/** Turns WAT into a module's bytes, with Binaryen. The first call loads that. */
export function assemble(text: string): Uint8Array<ArrayBuffer> {
  // A module is always smaller than its text.
  return ask(text, text.length);
}

/** A module as WAT, with one instruction a line. */
export function disassemble(module: Uint8Array): string {
  return new TextDecoder().decode(ask(module, MAX_LINE_BYTES * module.length));
}

function ask(source: AssemblyRequest["source"], maxBytes: number): Uint8Array<ArrayBuffer> {
  const worker = claimWorker();
  const reply = new SharedArrayBuffer(HEADER_BYTES + maxBytes);
  const header = new Int32Array(reply, 0, 2);
  worker.postMessage({ source, reply } satisfies AssemblyRequest);
  if (!startFailure) Atomics.wait(header, STATUS, PENDING, 1000 * TIMEOUT_SECONDS);
  const status = Atomics.load(header, STATUS);
  if (status === PENDING) {
    const reason =
      "the thread that compiles kernels does not answer. " +
      "Check that worker threads are allowed, and that the package was not bundled.";
    throw new TraceFnError("UNAVAILABLE", reason, { cause: startFailure });
  }
  const body = new Uint8Array(header[LENGTH]);
  body.set(new Uint8Array(reply, HEADER_BYTES, body.length));
  if (status === ASSEMBLED) return body;
  throw internal(`Binaryen could not assemble a kernel: ${new TextDecoder().decode(body)}`);
}
