/**
 * Asynchronous calls, run one after another in the order in which they were made. So each sees the
 * variables as the one before left them, and synchronous code waits only where it shares one.
 */
import { AsyncResource } from "node:async_hooks";
import { currentContext } from "../abstract/context.js";
import { type Cell, setSettler, type Settler } from "../abstract/eager-tensor.js";
import { TraceFnError } from "../abstract/errors.js";
import { asyncApi } from "../abstract/public.js";
import { atPosition, here } from "../abstract/source-position.js";
import type { Task } from "../abstract/task.js";
import { findOp } from "../ops/core/op.js";
import { Fiber } from "./fiber.js";
import { withoutScratch } from "./scratch-scope.js";
import { variablesOf } from "./variable-use.js";

/** For how many milliseconds calls may keep the event loop between two of its turns. */
const TIME_SLICE = 1;

/** The variables of a call, and whether it may write each. */
export type Claims = ReadonlyMap<Cell, boolean>;

export interface Job<T> {
  readonly name: string;
  readonly signal?: AbortSignal | undefined;
  /** Undefined while they are not known, which counts as writing them all. */
  claims: Claims | undefined;
  run(): Task<T>;
  /** Frees what it holds, whether it ran or not. */
  release(): void;
}

export type Outcome<T = unknown> = { readonly value: T } | { readonly error: unknown };

export class Call<T = unknown> {
  readonly promise: Promise<T>;
  fiber: Fiber<T> | undefined;
  #outcome: Outcome<T> | undefined;
  readonly #observers: ((outcome: Outcome<T>) => void)[] = [];
  readonly #position = here();
  /** Runs a step under the `withDevice` of the caller, whoever drives it. */
  readonly #asCaller = AsyncResource.bind((step: () => void) => step());

  constructor(readonly job: Job<T>) {
    this.promise = new Promise((resolve, reject) =>
      this.observe((end) => ("value" in end ? resolve(end.value) : reject(end.error))),
    );
    job.signal?.addEventListener("abort", this.#abort);
  }

  /** Whether nothing of it is left to run. A cancelled one has its outcome before that. */
  get isOver(): boolean {
    return this.fiber?.isOver ?? this.#outcome !== undefined;
  }

  /** `observer` is told at once, before the promise's callbacks can dispose of the result. */
  observe(observer: (outcome: Outcome<T>) => void): void {
    if (this.#outcome) observer(this.#outcome);
    else this.#observers.push(observer);
  }

  step(): void {
    const fiber = (this.fiber ??= new Fiber(this.job.run()));
    const { root } = currentContext();
    try {
      this.#asCaller(() => root.run(() => atPosition(this.#position, () => fiber.step())));
      if (fiber.isOver) this.#settle({ value: fiber.result! });
    } catch (error) {
      this.#settle({ error });
    }
  }

  readonly #abort = (): void => {
    const { name, signal } = this.job;
    this.#settle({ error: cancellation(name, signal!, this.#position) });
    if (this.fiber) this.fiber.cancel();
    else remove(this as Call);
  };

  #settle(outcome: Outcome<T>): void {
    if (this.#outcome) return;
    this.#outcome = outcome;
    this.job.signal?.removeEventListener("abort", this.#abort);
    for (const observer of this.#observers.splice(0)) observer(outcome);
  }
}

export function cancellation(op: string, signal: AbortSignal, location?: string): TraceFnError {
  const origin = { op, location, cause: signal.reason };
  return new TraceFnError("CANCELLED", "the call's signal was aborted.", origin);
}

const calls = new Set<Call>();
const waitingForRoom: (() => void)[] = [];
let limit = Infinity;
let isPumping = false;
let isStepping = false;
let isAdmitting = false;

/** Changes the limit if one is given, and returns it. */
export function limitCallsInFlight(value: number | undefined): number {
  limit = value ?? limit;
  admit();
  return limit;
}

export function checkRoom(op: string): void {
  if (calls.size < limit) return;
  const reason =
    `${calls.size} calls are in flight, and maxCallsInFlight is ${limit}. ` +
    "Await readyForCall() before each call, or raise the limit with configure().";
  throw new TraceFnError("RESOURCE_EXHAUSTED", reason, { op });
}

/** Resolves when there is room under `maxCallsInFlight` for one call, which must be made at once. */
export const readyForCall = asyncApi(
  "readyForCall",
  "",
  (): Promise<void> => new Promise((resolve) => (waitingForRoom.push(resolve), admit())),
);

/** One caller in each turn of the event loop, so that two are never promised the same room. */
function admit(): void {
  if (isAdmitting || waitingForRoom.length === 0 || calls.size >= limit) return;
  isAdmitting = true;
  setImmediate(() => {
    isAdmitting = false;
    if (calls.size < limit) waitingForRoom.shift()!();
    admit();
  });
}

export function enqueue<T>(job: Job<T>): Call<T> {
  const call = new Call(job);
  calls.add(call as Call);
  setSettler(settler);
  if (!isPumping) void pump();
  return call;
}

function remove(call: Call): void {
  if (!calls.delete(call)) return;
  call.job.release();
  if (calls.size === 0) setSettler(undefined);
  admit();
}

function first(): Call | undefined {
  return calls.values().next().value;
}

/** Whether the code that asks is part of a call with a signal. */
export function mayBeCancelled(): boolean {
  return isStepping && first()?.job.signal !== undefined;
}

function step(call: Call): void {
  isStepping = true;
  try {
    withoutScratch(() => call.step());
  } finally {
    isStepping = false;
  }
  if (call.isOver) remove(call);
}

const nextTurn = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));

async function pump(): Promise<void> {
  isPumping = true;
  // Starting in a turn of its own keeps a caller that awaits small calls from starving the others.
  await nextTurn();
  let turnAt = performance.now();
  for (let call; (call = first());) {
    const wait = call.fiber?.wait;
    if (wait) await wait.done;
    if (performance.now() - turnAt > TIME_SLICE) {
      await nextTurn();
      turnAt = performance.now();
    }
    // Meanwhile synchronous code may have taken the call further.
    if (call === first() && call.fiber?.wait === wait) step(call);
  }
  isPumping = false;
}

/** The last call that an access to `cell` must follow. None for the calls' own accesses. */
function lastRival(cell: Cell, writes: boolean): Call | undefined {
  if (isStepping) return undefined;
  return [...calls].findLast(
    ({ job: { claims } }) => !claims || (writes ? claims.has(cell) : claims.get(cell)),
  );
}

const settler: Settler = {
  finish(cell, writes) {
    const rival = lastRival(cell, writes);
    while (rival && calls.has(rival)) step(first()!);
  },

  beforeOp(op, inputs, attrs) {
    variablesOf(findOp(op), inputs, attrs).forEach((writes, cell) => this.finish(cell, writes));
  },

  afterWrites(cell, read) {
    if (!lastRival(cell, false)) return read();
    const job = {
      name: "data",
      claims: new Map([[cell.retain(), false]]),
      // eslint-disable-next-line require-yield
      *run() {
        return { reading: read() };
      },
      release: () => cell.release(),
    };
    return enqueue(job).promise.then(({ reading }) => reading);
  },
};
