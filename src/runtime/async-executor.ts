/** The executor's pauses. Programs, plans and their caches are those of synchronous calls. */
import type { Attrs } from "../abstract/attrs.js";
import type { EagerTensor } from "../abstract/eager-tensor.js";
import { blame } from "../abstract/errors.js";
import { atPosition } from "../abstract/source-position.js";
import { outcomeOf, type Task } from "../abstract/task.js";
import { Declined, FailedCheck } from "../kernel-ir/plan.js";
import { runsOnHost } from "../lowering/partition.js";
import type { PlacedNode } from "../lowering/place.js";
import { peersFor } from "../ops/collective/collectives.js";
import { inferOutputs } from "../ops/core/inference.js";
import type { Op } from "../ops/core/op.js";
import { calleeOf, checkArguments } from "../tracing/call.js";
import { branchingOf, chooseBranch, isTrue } from "../tracing/control/branch-ops.js";
import { checkSizes, type Loop, loopOf } from "../tracing/control/while-op.js";
import { constantOf, type Graph } from "../tracing/graph.js";
import { type Engine, engineNamed } from "./engine.js";
import { Executor, staticTypes } from "./executor.js";
import { within } from "./fiber.js";
import { takeDetour } from "./placement.js";
import { isAvoidable, type ProgramRunner } from "./program-runner.js";
import { commit, type SegmentRunner } from "./segment-runner.js";
import { storageOn } from "./transfer.js";
import { opWatcher } from "./watchers.js";

type Tensors = readonly EagerTensor[];

/** Executes an op on any engine, pausing if that one can. */
export function executeOn(
  engine: Engine,
  op: Op,
  inputs: Tensors,
  attrs: Attrs,
  mayPause = true,
): Task<EagerTensor[]> {
  const watched = opWatcher()?.executeOn(engine, op, inputs, attrs, mayPause);
  return watched ?? executeUnwatched(engine, op, inputs, attrs, mayPause);
}

export function* executeUnwatched(
  engine: Engine,
  op: Op,
  inputs: Tensors,
  attrs: Attrs,
  mayPause: boolean,
): Task<EagerTensor[]> {
  const peers = mayPause && !engine.isCustom && peersFor(op.name, attrs);
  if (peers) return yield* peers.start(op, inputs, attrs);
  if (mayPause && engine.executeAsync) return yield* engine.executeAsync(op, inputs, attrs);
  return engine.execute(op, inputs, attrs);
}

/** A branch or a loop, whose graphs `call` runs. Undefined for any other op. */
export function controlFlow(
  op: Op,
  inputs: Tensors,
  attrs: Attrs,
  call: (graph: Graph, inputs: Tensors) => Task<EagerTensor[]>,
): Task<EagerTensor[]> | undefined {
  const [loop, branching] = [loopOf(op.name, attrs), branchingOf(op.name, attrs)];
  if (loop) return repeat(loop, inputs, call);
  if (branching === undefined) return undefined;
  const [selector, ...rest] = inputs;
  const index = branching.op === "If" ? Number(!isTrue(selector)) : selector.item();
  return call(chooseBranch(branching.branches, index), rest);
}

function* repeat(
  { cond, body }: Loop,
  initial: Tensors,
  call: (graph: Graph, inputs: Tensors) => Task<EagerTensor[]>,
): Task<EagerTensor[]> {
  let values = initial.map((value) => value.alias());
  try {
    for (;;) {
      yield;
      const [condition] = yield* call(cond, values);
      const holds = isTrue(condition);
      condition.dispose();
      if (!holds) return values.splice(0);
      const next = yield* call(body, values);
      for (const value of values) value.dispose();
      checkSizes(body, (values = next));
    }
  } finally {
    for (const value of values) value.dispose();
  }
}

export class AsyncExecutor extends Executor {
  *executeAsync(op: Op, inputs: Tensors, attrs: Attrs): Task<EagerTensor[]> {
    const callee = calleeOf(op.name, attrs);
    if (callee) return yield* this.#call(callee, inputs);
    if (!runsOnHost(op, inputs)) return yield* this.#compute(op, inputs, attrs);
    inferOutputs(op, staticTypes(op, inputs), attrs);
    const loop = loopOf(op.name, attrs);
    const fused = loop && (yield* this.#tryToFuse(loop, inputs));
    if (fused) return fused;
    const task = controlFlow(op, inputs, attrs, (graph, args) => this.#call(graph, args));
    return task ? yield* task : this.execute(op, inputs, attrs);
  }

  #call(graph: Graph, args: Tensors): Task<EagerTensor[]> {
    checkArguments(
      graph,
      args.map(({ type }) => type),
    );
    return this.#runProgram(this.programOf(graph), args);
  }

  *#runProgram(program: ProgramRunner, args: Tensors): Task<EagerTensor[]> {
    const slots = program.open(args);
    try {
      for (const instruction of program.instructions) {
        yield;
        const inputs = instruction.inputs.map((slot) => slots[slot]);
        const { work } = instruction;
        const task = "op" in work ? this.#runNode(work, inputs) : this.#fuse(program, work, inputs);
        program.advance(slots, instruction, yield* task);
      }
      return program.resultsIn(slots);
    } finally {
      for (const value of slots) value.dispose();
    }
  }

  *#fuse(program: ProgramRunner, runner: SegmentRunner, inputs: Tensors): Task<EagerTensor[]> {
    try {
      return yield* this.#runSegment(runner, inputs);
    } catch (error) {
      if (!isAvoidable(error)) throw error;
      return yield* this.#runProgram(program.unfused(runner.segment), inputs);
    }
  }

  *#runSegment(runner: SegmentRunner, inputs: Tensors): Task<EagerTensor[]> {
    const { device } = this;
    const prepared = runner.prepare(inputs);
    const storages = inputs.map((input) => storageOn(device, input));
    // The extra reference keeps a variable's new value from being written over a copy that is lent.
    const copies = storages.filter((_, i) => inputs[i].device !== this.name);
    for (const copy of copies) copy.retain();
    try {
      return commit(prepared, inputs, yield* outcomeOf(prepared.executable.start!(storages)));
    } catch (error) {
      throw error instanceof FailedCheck ? runner.explain(error, prepared, inputs) : error;
    } finally {
      for (const copy of copies) copy.release();
    }
  }

  *#compute(op: Op, inputs: Tensors, attrs: Attrs): Task<EagerTensor[]> {
    try {
      const stays = this.detourOf(inputs, attrs) === undefined;
      if (stays) return yield* this.#runSegment(this.singleOp(op, inputs, attrs), inputs);
    } catch (error) {
      if (!(error instanceof Declined)) throw error;
    }
    return this.execute(op, inputs, attrs);
  }

  *#runNode(node: PlacedNode, inputs: Tensors): Task<EagerTensor[]> {
    const { op, attrs, device, detour, position } = node;
    const engine = device === undefined ? this : engineNamed(device);
    try {
      // This only lets the policy object: a report of placement ends at the first pause.
      const first = detour && calleeOf(op.name, attrs)!.nodes.find((x) => !constantOf(x))!;
      if (first) takeDetour(detour, first, () => {});
      const task = executeOn(engine, op, inputs, attrs);
      return yield* within((step) => atPosition(position, step), task);
    } catch (error) {
      throw blame(error, op.name);
    }
  }

  *#tryToFuse(loop: Loop, initial: Tensors): Task<EagerTensor[] | undefined> {
    const fused = this.fusedLoopOf(loop);
    let entry;
    try {
      entry = fused?.enter(initial);
      if (entry === undefined) return undefined;
      const { executable, storages, wiring } = entry;
      return entry.leave(yield* outcomeOf(executable.start!(storages, wiring)));
    } catch (error) {
      if (isAvoidable(error)) return undefined;
      throw error;
    } finally {
      entry?.release();
    }
  }
}
