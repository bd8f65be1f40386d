/**
 * The caller's end of the line to a GPU. WebGPU answers only through promises, so a worker owns the
 * device, and synchronous code can wait for that. Orders travel in batches.
 */
import {
  MessageChannel,
  type MessagePort,
  receiveMessageOnPort,
  type Worker,
} from "node:worker_threads";
import { TraceFnError } from "../abstract/errors.js";
import type { Pending } from "../abstract/task.js";
import { awaitWorker, startWorker } from "../abstract/workers.js";
import type { Command, Commands, Failure, Order, Reply, WorkerStart } from "./protocol.js";

/** The caller may run ahead of the GPU by two such stretches of work. */
const STRETCH = { batches: 64, bytes: 2 ** 27 };
const TIMEOUT_SECONDS = 60;

export class Channel {
  readonly #worker: Worker;
  readonly #port: MessagePort;
  readonly #replies = new Int32Array(new SharedArrayBuffer(4));
  readonly #waiting = new Map<number, (reply: Reply) => void>();
  #orders: Order[] = [];
  #transfers: ArrayBuffer[] = [];
  #tickets = 0;
  #awaited = 0;
  #failure: Failure | undefined;
  #stretch = { batches: 0, bytes: 0 };
  #fence = 0;
  #isExiting = false;

  constructor() {
    const { port1, port2 } = new MessageChannel();
    const start: WorkerStart = { port: port2, replies: this.#replies };
    this.#worker = startWorker("webgpu/worker/main", start, [port2])
      .on("error", (error) => this.#giveUp(`its thread failed: ${error}`))
      .on("exit", () => this.#giveUp("its thread has ended."));
    this.#port = port1.on("message", (reply) => this.#take(reply));
    this.#port.unref();
    process.on("exit", () => {
      this.#isExiting = true;
      this.#park();
    });
  }

  /** Adds an order to the next batch. */
  tell<C extends Command>(command: C, ...args: Parameters<Commands[C]>): void {
    this.#orders.push({ command, args });
  }

  /** Hands `buffer` over with the next batch instead of copying it. */
  give(buffer: ArrayBuffer): void {
    this.#transfers.push(buffer);
    this.#stretch.bytes += buffer.byteLength;
  }

  /** Sends the batch, and waits only if the GPU is far behind. */
  send(): void {
    if (this.#isExiting) return;
    const { batches, bytes } = this.#stretch;
    if (batches < STRETCH.batches && bytes < STRETCH.bytes) return this.#post();
    const previous = this.#fence;
    this.#stretch = { batches: 0, bytes: 0 };
    this.#fence = this.#request("fence", [], () => {});
    this.#waitFor(previous);
  }

  ask<C extends Command>(command: C, ...args: Parameters<Commands[C]>): ReturnType<Commands[C]> {
    let reply: Reply;
    const ticket = this.#request(command, args, (given) => (reply = given));
    this.#waitFor(ticket, command === "list" ? TIMEOUT_SECONDS : Infinity);
    if (this.#isExiting) this.#park();
    return valueOf(reply!);
  }

  async askAsync<C extends Command>(
    command: C,
    ...args: Parameters<Commands[C]>
  ): Promise<ReturnType<Commands[C]>> {
    const answer = this.begin(command, ...args);
    await answer.done;
    return answer.finish();
  }

  /** Asks now, for an answer that can be waited for in either way. */
  begin<C extends Command>(
    command: C,
    ...args: Parameters<Commands[C]>
  ): Pending<ReturnType<Commands[C]>> {
    let reply: Reply;
    let arrive: () => void;
    const done = new Promise<void>((resolve) => (arrive = resolve));
    const ticket = this.#request(command, args, (given) => {
      reply = given;
      if (--this.#awaited === 0) this.#port.unref();
      arrive();
    });
    // Only an answer that someone waits for keeps the process alive.
    if (this.#awaited++ === 0) this.#port.ref();
    return { done, block: () => this.#waitFor(ticket), finish: () => valueOf(reply) };
  }

  /** Dawn aborts the process if its thread ends in a call, or with an answer outstanding. */
  #park(): void {
    if (this.#failure) return;
    this.#waitFor(
      this.#request("park", [], () => {}),
      TIMEOUT_SECONDS,
    );
  }

  #request(command: Command, args: readonly unknown[], settle: (reply: Reply) => void): number {
    const ticket = ++this.#tickets;
    this.#orders.push({ command, args, ticket });
    this.#post();
    this.#waiting.set(ticket, settle);
    return ticket;
  }

  #post(): void {
    const [orders, transfers] = [this.#orders, this.#transfers];
    this.#orders = [];
    this.#transfers = [];
    if (this.#failure) valueOf({ failure: this.#failure });
    this.#port.postMessage(orders, transfers);
    this.#stretch.batches++;
  }

  #waitFor(ticket: number, seconds = Infinity): void {
    while (this.#waiting.has(ticket)) {
      const seen = Atomics.load(this.#replies, 0);
      const received = receiveMessageOnPort(this.#port);
      if (received) this.#take(received.message as Reply);
      else if (!awaitWorker(this.#worker, [this.#replies, 0, seen], seconds)) {
        this.#giveUp("its thread has ended, or worker threads are not allowed.");
      }
    }
  }

  #giveUp(reason: string): void {
    this.#take({ failure: { code: "UNAVAILABLE", reason } });
  }

  #take(reply: Reply): void {
    const { ticket, failure } = reply;
    if (ticket === undefined) {
      const reason = `the GPU stopped working: ${failure!.reason} ${AFTER_FAILURE}`;
      this.#failure ??= { code: failure!.code, reason };
    }
    for (const each of ticket === undefined ? [...this.#waiting.keys()] : [ticket]) {
      this.#waiting.get(each)?.(ticket === undefined ? { failure: this.#failure } : reply);
      this.#waiting.delete(each);
    }
  }
}

const AFTER_FAILURE =
  "What only it held is lost. The CPU goes on working; restart the process to use the GPU again.";

function valueOf<T>({ value, failure }: Reply): T {
  if (failure) throw new TraceFnError(failure.code, failure.reason);
  return value as T;
}
