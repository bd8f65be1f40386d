import type { Worker } from "node:worker_threads";
import { internal, TraceFnError } from "../abstract/errors.js";
import { awaitWorker, startWorker } from "../abstract/workers.js";
import {
  ASSEMBLED,
  type AssemblerData,
  type AssemblyRequest,
  BUSY,
  ENDED,
  HEADER_BYTES,
  IDLE,
  LENGTH,
  PENDING,
  STATUS,
} from "./assembler-protocol.js";

const TIMEOUT_SECONDS = 60;
/** A request whose thread dies goes to a new one. */
const ATTEMPTS = 2;
/** The text of an instruction, which may be a single byte. */
const MAX_LINE_BYTES = 128;

let latest: { worker: Worker; state: Int32Array } | undefined;
let lastFailure: unknown;

function claimWorker(): Worker {
  if (!latest || Atomics.compareExchange(latest.state, 0, IDLE, BUSY) === ENDED) {
    const state = new Int32Array(new SharedArrayBuffer(4));
    // A program that goes on compiling keeps its thread: each new one leaves the process larger.
    const data: AssemblerData = { state, endsWhenIdle: latest === undefined };
    latest = { worker: startWorker("wasm-kernels/assembler-worker", data), state };
    latest.worker.on("error", (error) => (lastFailure = error));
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
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const reply = new SharedArrayBuffer(HEADER_BYTES + maxBytes);
    if (isAnswered({ source, reply })) return bodyOf(reply);
    void latest?.worker.terminate();
    latest = undefined;
  }
  const reason =
    "the thread that compiles kernels does not answer. Check that worker threads are allowed, " +
    'and that a bundler takes the "module" or the "require" export of tracefn.';
  throw new TraceFnError("UNAVAILABLE", reason, { cause: lastFailure });
}

function isAnswered(request: AssemblyRequest): boolean {
  try {
    const worker = claimWorker();
    worker.postMessage(request);
    const header = new Int32Array(request.reply, 0, 2);
    return awaitWorker(worker, [header, STATUS, PENDING], TIMEOUT_SECONDS);
  } catch (error) {
    lastFailure = error;
    return false;
  }
}

function bodyOf(reply: SharedArrayBuffer): Uint8Array<ArrayBuffer> {
  const header = new Int32Array(reply, 0, 2);
  const body = new Uint8Array(header[LENGTH]);
  body.set(new Uint8Array(reply, HEADER_BYTES, body.length));
  if (header[STATUS] === ASSEMBLED) return body;
  throw internal(`Binaryen could not assemble a kernel: ${new TextDecoder().decode(body)}`);
}
