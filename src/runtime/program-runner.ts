import { CPU } from "../abstract/device-scope.js";
import type { EagerTensor } from "../abstract/eager-tensor.js";
import { blame, TraceFnError } from "../abstract/errors.js";
import { atPosition } from "../abstract/source-position.js";
import { type Device, FailedCheck } from "../kernel-ir/plan.js";
import type { Evaluate } from "../lowering/fold-constants.js";
import { isSegment, type Program, type Segment, type Stage } from "../lowering/partition.js";
import type { Edge, Node } from "../tracing/graph.js";
import { notePlacement } from "./placement.js";
import { SegmentRunner } from "./segment-runner.js";

/** A stage, with the slots that it reads, that it fills, and that nothing reads after it. */
interface Instruction {
  readonly work: Node | SegmentRunner;
  readonly inputs: readonly number[];
  readonly outputs: readonly number[];
  readonly dying: readonly number[];
}

/** Whether a plan that failed so has changed nothing, and its ops may be run in another way. */
export function isAvoidable(error: unknown): boolean {
  if (!(error instanceof TraceFnError)) return error instanceof FailedCheck;
  return error.code !== "INTERNAL" && error.code !== "ABORTED";
}

function opsOf({ nodes }: Segment): string {
  return [...new Set(nodes.map(({ op }) => op.name))].join(" + ");
}

/** Runs the stages of a program in order, and disposes of each value after its last use. */
export class ProgramRunner {
  readonly instructions: readonly Instruction[];
  /** The first slots hold the arguments, and the next ones these. */
  readonly #constants: EagerTensor[] = [];
  readonly #results: readonly number[];
  /** Whether one plan gives just the results, so that no value needs a slot. */
  readonly #isOneSegment: boolean;

  constructor(
    program: Program,
    private readonly device: Device,
    private readonly evaluate: Evaluate,
    private readonly fold: Evaluate,
  ) {
    const { parameters, stages, results } = program;
    const slots = new Map<Edge, number>(parameters.map((edge, i) => [edge, i]));
    const addSlot = (edge: Edge): number => slots.set(edge, slots.size).size - 1;
    for (const edge of [...stages.flatMap((stage) => stage.inputs), ...results]) {
      const constant = program.constants.get(edge);
      if (constant === undefined || slots.has(edge)) continue;
      addSlot(edge);
      this.#constants.push(constant);
    }
    const lastUse = new Map<Edge, Stage | null>();
    for (const stage of stages) {
      for (const edge of [...stage.inputs, ...stage.outputs]) lastUse.set(edge, stage);
    }
    for (const edge of results) lastUse.set(edge, null);

    const slotOf = (edge: Edge): number => slots.get(edge)!;
    this.instructions = stages.map((stage) => ({
      work: isSegment(stage) ? new SegmentRunner(stage, device, fold) : stage,
      inputs: stage.inputs.map(slotOf),
      outputs: stage.outputs.map(addSlot),
      dying: [...stage.inputs, ...stage.outputs]
        .filter((x) => lastUse.get(x) === stage)
        .map(slotOf),
    }));
    this.#results = results.map(slotOf);
    const [only] = stages;
    this.#isOneSegment =
      stages.length === 1 &&
      isSegment(only) &&
      this.#constants.length === 0 &&
      results.length === only.outputs.length &&
      results.every((edge, i) => edge === only.outputs[i]);
  }

  /** Borrows the arguments, and gives new handles. */
  run(args: readonly EagerTensor[]): EagerTensor[] {
    if (this.#isOneSegment) {
      const { work, inputs } = this.instructions[0];
      return this.#runSegment(
        work as SegmentRunner,
        inputs.map((slot) => args[slot]),
      );
    }
    const slots = this.open(args);
    try {
      for (const instruction of this.instructions) {
        const { work } = instruction;
        const inputs = instruction.inputs.map((slot) => slots[slot]);
        const values =
          work instanceof SegmentRunner
            ? this.#runSegment(work, inputs)
            : this.#runNode(work, inputs);
        this.advance(slots, instruction, values);
      }
      return this.resultsIn(slots);
    } finally {
      for (const value of slots) value.dispose();
    }
  }

  /** The slots of a new run. The caller disposes of what they hold at its end. */
  open(args: readonly EagerTensor[]): EagerTensor[] {
    const slots = args.map((arg) => arg.alias());
    for (const constant of this.#constants) slots.push(constant.alias());
    return slots;
  }

  advance(slots: EagerTensor[], { outputs, dying }: Instruction, values: EagerTensor[]): void {
    for (let i = 0; i < outputs.length; i++) slots[outputs[i]] = values[i];
    for (const slot of dying) slots[slot].dispose();
  }

  resultsIn(slots: readonly EagerTensor[]): EagerTensor[] {
    return this.#results.map((slot) => slots[slot].alias());
  }

  /**
   * For a segment whose plan failed. Running its nodes one by one meets the error where eager code
   * would: after the same effects, in the same words, and at the line of the op. It also finds the
   * op that a device declines.
   */
  unfused({
    inputs: parameters,
    constants,
    nodes: stages,
    outputs: results,
  }: Segment): ProgramRunner {
    const program = { parameters, constants, stages, results };
    return new ProgramRunner(program, this.device, this.evaluate, this.fold);
  }

  #runSegment(runner: SegmentRunner, inputs: readonly EagerTensor[]): EagerTensor[] {
    try {
      const results = runner.run(inputs);
      notePlacement(this.device.home?.name ?? CPU, runner.segment.nodes);
      return results;
    } catch (error) {
      if (!isAvoidable(error)) throw blame(error, opsOf(runner.segment));
      return this.unfused(runner.segment).run(inputs);
    }
  }

  #runNode(node: Node, inputs: readonly EagerTensor[]): EagerTensor[] {
    try {
      return atPosition(node.position, () => this.evaluate(node, inputs));
    } catch (error) {
      throw blame(error, node.op.name);
    }
  }
}
