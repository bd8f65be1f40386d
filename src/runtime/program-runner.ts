import { CPU } from "../abstract/device-scope.js";
import type { EagerTensor } from "../abstract/eager-tensor.js";
import { blame, TraceFnError } from "../abstract/errors.js";
import { atPosition } from "../abstract/source-position.js";
import type { Device } from "../kernel-ir/plan.js";
import type { Evaluate } from "../lowering/fold-constants.js";
import { isSegment, type Program, type Stage } from "../lowering/partition.js";
import type { Edge, Node } from "../tracing/graph.js";
import { notePlacement } from "./placement.js";
import { SegmentRunner } from "./segment-runner.js";

/** A stage, with the slots that it reads, that it fills, and that nothing reads after it. */
interface Instruction {
  run(inputs: readonly EagerTensor[]): EagerTensor[];
  readonly inputs: readonly number[];
  readonly outputs: readonly number[];
  readonly dying: readonly number[];
}

/** Runs the stages of a program in order, and disposes of each value after its last use. */
export class ProgramRunner {
  readonly #instructions: readonly Instruction[];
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
    this.#instructions = stages.map((stage) => ({
      run: this.#runnerOf(stage),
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
      const [{ run, inputs }] = this.#instructions;
      return run(inputs.map((slot) => args[slot]));
    }
    const slots = args.map((arg) => arg.alias());
    for (const constant of this.#constants) slots.push(constant.alias());
    try {
      for (const { run, inputs, outputs, dying } of this.#instructions) {
        const values = run(inputs.map((slot) => slots[slot]));
        for (let i = 0; i < outputs.length; i++) slots[outputs[i]] = values[i];
        for (const slot of dying) slots[slot].dispose();
      }
      return this.#results.map((slot) => slots[slot].alias());
    } finally {
      for (const value of slots) value.dispose();
    }
  }

  #runnerOf(stage: Stage): Instruction["run"] {
    if (!isSegment(stage)) return (inputs) => this.#runNode(stage, inputs);
    const fused = new SegmentRunner(stage, this.device, this.fold);
    return (inputs) => {
      try {
        const results = fused.run(inputs);
        notePlacement(this.device.home?.name ?? CPU, stage.nodes);
        return results;
      } catch (error) {
        if (!(error instanceof TraceFnError) || error.code === "INTERNAL") throw error;
        // A failed plan has changed nothing. Running its nodes one by one meets the error where eager
        // code would: after the same effects, in the same words, and at the line of the op. It
        // also finds the op that a device declines.
        const { inputs: parameters, constants, nodes: stages, outputs: results } = stage;
        const unfused = { parameters, constants, stages, results };
        return new ProgramRunner(unfused, this.device, this.evaluate, this.fold).run(inputs);
      }
    };
  }

  #runNode(node: Node, inputs: readonly EagerTensor[]): EagerTensor[] {
    try {
      return atPosition(node.position, () => this.evaluate(node, inputs));
    } catch (error) {
      throw blame(error, node.op.name);
    }
  }
}
