/**
 * Stops at the first NaN that leaves one call of the user's. A function or a gradient rule of the
 * library may make one and mask it, so a NaN is first only a suspect, which the results of further
 * ops inherit. All the ops of one call share its line, and that tells when a suspect has left.
 */
import { currentContext } from "../../abstract/context.js";
import { isFloat } from "../../abstract/dtype.js";
import { Cell, EagerTensor } from "../../abstract/eager-tensor.js";
import { TraceFnError } from "../../abstract/errors.js";
import { leavesOf } from "../../abstract/nest.js";
import { atPosition, here } from "../../abstract/source-position.js";
import { StandIn } from "../../abstract/stand-in.js";
import type { Payload } from "../../abstract/storage.js";
import type { Task } from "../../abstract/task.js";
import { differentiatedOp, type UserCallWatcher } from "../../abstract/user-calls.js";
import { executeUnwatched } from "../../runtime/async-executor.js";
import { complete } from "../../runtime/fiber.js";
import { MOVE } from "../../runtime/placement.js";
import type { OpWatcher } from "../../runtime/watchers.js";
import { effectOf, graphsOf, IDENTITIES } from "../../tracing/graph.js";
import { contentOf, elementsOf } from "../elements.js";
import { stepInto, type Tensors, type Work } from "../stepper.js";
import { leavesItsCall } from "./escapes.js";
import { findNaN, type Suspect, suspect } from "./suspect.js";

/** They compute nothing, though they may copy to another device. */
const CARRIERS = new Set([...IDENTITIES, MOVE, "ReadVariableOp"]);

export class NaNWatch implements OpWatcher, UserCallWatcher {
  readonly #suspects = new WeakMap<Payload, Suspect>();
  #hasSuspects = false;
  /** That of the latest op's results, for when the caller gets them in a wrapping. */
  #latest: Suspect | undefined;
  /** The lines of the user's calls that are under way. */
  readonly #calls: (string | undefined)[] = [];

  apply(fn: CallableFunction, receiver: unknown, args: readonly unknown[]): unknown {
    if (currentContext().isTracing || this.#isInsideCall())
      return Reflect.apply(fn, receiver, args);
    this.#calls.push(here());
    this.#latest = undefined;
    let result: unknown;
    try {
      result = Reflect.apply(fn, receiver, args);
    } finally {
      this.#calls.pop();
    }
    if (this.#hasSuspects) stopAt(this.#suspectAmong(tensorsIn(result)));
    return result;
  }

  execute(...args: Parameters<OpWatcher["execute"]>): EagerTensor[] {
    this.#latest = undefined;
    // A custom device's own lines are not those of the call.
    return atPosition(here(), () => complete(this.executeOn(...args, false)));
  }

  *executeOn(
    ...[engine, op, inputs, attrs, mayPause]: Parameters<OpWatcher["executeOn"]>
  ): Task<EagerTensor[]> {
    const results = yield* this.#step({ engine, op, inputs, attrs }, mayPause);
    const found = this.#suspectAmong(results);
    if (found && !this.#isInsideCall()) stopAt(found);
    this.#latest ??= found;
    return results;
  }

  #isInsideCall(): boolean {
    if (this.#calls.length === 0) return false;
    return differentiatedOp() !== undefined || this.#calls.at(-1) === here();
  }

  #suspectAmong(values: readonly unknown[]): Suspect | undefined {
    for (const value of values) {
      if (value instanceof StandIn && this.#latest) return this.#latest;
      if (!(value instanceof EagerTensor) || value.isDisposed) continue;
      const found = this.#suspects.get(value.payload);
      if (found) return found;
    }
    return undefined;
  }

  /** A custom device gets a call whole, and what it runs elsewhere comes back through `executeOn`. */
  #step(work: Work, mayPause: boolean): Task<EagerTensor[]> {
    const inside = work.engine.isCustom
      ? undefined
      : stepInto(work, (x) => this.#step(x, mayPause));
    return inside ?? this.#check(work, mayPause);
  }

  *#check(work: Work, mayPause: boolean): Task<EagerTensor[]> {
    const { engine, op, inputs, attrs, place } = work;
    const writes = effectOf(work) === "writes";
    for (const input of graphsOf(work).length === 0 ? inputs : []) {
      const found = this.#suspects.get(input.payload);
      if (found && (writes || found.line !== here())) stopAt(found);
    }
    const cell = op.accessesVariable && writes && inputs[0].payload;
    if (engine.isCustom) this.#latest = undefined;
    // These handles also keep a variable's old value from being written over.
    const read = inputs.map((input) => contentOf(input).alias());
    try {
      const outputs = yield* executeUnwatched(engine, op, inputs, attrs, mayPause);
      const stored = cell instanceof Cell && this.#inspect(work, read, cell.value);
      if (stored) {
        cell.replace(read[0].alias());
        stopAt(stored);
      }
      outputs.forEach((output, i) => {
        const found = this.#inspect(work, read, output);
        if (found === undefined) return;
        if (place && leavesItsCall(place.graph, place.node.outputs[i])) stopAt(found);
        this.#suspects.set(output.payload, found);
        this.#hasSuspects = true;
      });
      return outputs;
    } finally {
      for (const value of read) value.dispose();
    }
  }

  #inspect(work: Work, read: Tensors, output: EagerTensor): Suspect | undefined {
    const { engine, op } = work;
    if (!isFloat(output.dtype)) return undefined;
    const isCarried = CARRIERS.has(op.name) || read.some((x) => x.payload === output.payload);
    if (isCarried) return this.#suspectAmong(read);
    if (!engine.isCustom) return this.#findIn(output, work, read);
    if (this.#latest || graphsOf(work).length > 0) return this.#latest;
    try {
      return this.#findIn(output, work, read);
    } catch (error) {
      // Such as replicas that differ, each of which has been looked at on its own device.
      if (error instanceof TraceFnError) return undefined;
      throw error;
    }
  }

  #findIn(output: EagerTensor, { op }: Work, read: Tensors): Suspect | undefined {
    const position = findNaN(output);
    if (position < 0) return undefined;
    const mayBeCause = (input: EagerTensor): boolean =>
      !op.isElementwise || input.size !== output.size || Number.isNaN(elementsOf(input)[position]);
    return this.#suspectAmong(read.filter(mayBeCause)) ?? suspect(op, read, output, position);
  }
}

function stopAt(found: Suspect | undefined): void {
  if (found) throw found.toError();
}

function tensorsIn(result: unknown): unknown[] {
  try {
    return leavesOf(result);
  } catch {
    // A callback may give anything, even a structure that contains itself.
    return [];
  }
}
