/** The thread that owns a GPU. It takes batches of orders, and answers those with a ticket. */
import { receiveMessageOnPort, workerData } from "node:worker_threads";
import { TraceFnError } from "../../abstract/errors.js";
import type { Commands, Failure, Order, Reply, WorkerStart } from "../protocol.js";
import { describe, findAdapters, openDevice } from "./native.js";
import { OpenDevice } from "./open-device.js";
import { noteOrder } from "./polling.js";

/** Waiting batches share a submission, but not so many that the GPU idles meanwhile. */
const MAX_BATCHES = 16;

type Handlers = {
  [C in keyof Commands]: (
    ...args: Parameters<Commands[C]>
  ) => ReturnType<Commands[C]> | Promise<ReturnType<Commands[C]>>;
};

const { port, replies } = workerData as WorkerStart;
const unanswered = new Set<Promise<void>>();
let device: OpenDevice | undefined;

const setUp = {
  list: async () => (await findAdapters()).map(describe),
  async open(index: number) {
    device = new OpenDevice(...(await openDevice((await findAdapters())[index])), fail);
  },
};

function reply(message: Reply): void {
  const arrays = Array.isArray(message.value) ? message.value.filter(ArrayBuffer.isView) : [];
  port.postMessage(
    message,
    arrays.map(({ buffer }) => buffer as ArrayBuffer),
  );
  Atomics.add(replies, 0, 1);
  Atomics.notify(replies, 0);
}

function failureOf(error: unknown): Failure {
  if (error instanceof TraceFnError) return { code: error.code, reason: error.reason };
  return { code: "UNAVAILABLE", reason: `WebGPU failed: ${String(error)}.` };
}

function fail(error: unknown): void {
  reply({ failure: failureOf(error) });
}

/** Blocks the event loop, from which Dawn polls. Only a listener of the exit can send more. */
function park(ticket: number | undefined): void {
  reply({ ticket });
  const never = new Int32Array(new SharedArrayBuffer(4));
  let next;
  while ((next = receiveMessageOnPort(port)) === undefined) Atomics.wait(never, 0, 0, 5);
  (next.message as Order[]).forEach(obey);
}

function obey({ command, args, ticket }: Order): void {
  if (command === "park")
    return void Promise.all(unanswered).then(() => setTimeout(park, 0, ticket));
  const handlers: Partial<Handlers> = command in setUp ? setUp : device!;
  const result: unknown = Reflect.apply(handlers[command]!, handlers, args);
  if (ticket === undefined) return;
  const answering = Promise.resolve(result).then(
    (value) => reply({ ticket, value }),
    (error) => reply({ ticket, failure: failureOf(error) }),
  );
  unanswered.add(answering);
  void answering.then(() => unanswered.delete(answering));
}

port.on("message", (first: Order[]) => {
  noteOrder(device?.adapter.isSoftware ?? false);
  try {
    first.forEach(obey);
    for (let count = 1; count < MAX_BATCHES; count++) {
      const next = receiveMessageOnPort(port);
      if (next === undefined) break;
      (next.message as Order[]).forEach(obey);
    }
    device?.recorder.submit();
  } catch (error) {
    fail(error);
  }
});

// The caller may be blocked, where it would never hear that this thread has ended.
process.on("exit", () => fail(new TraceFnError("UNAVAILABLE", "its thread has ended.")));
