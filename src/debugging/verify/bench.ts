/** The two ways to run an op that `verify` holds against each other. */
import { onDevice } from "../../abstract/device-scope.js";
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { TraceFnError } from "../../abstract/errors.js";
import type { Task } from "../../abstract/task.js";
import type { Engine } from "../../runtime/engine.js";
import { complete } from "../../runtime/fiber.js";
import { stepInto, type Work } from "../stepper.js";
import { type Tolerance, unlike } from "./compare.js";
import { compareTrials, type Finding, type Trial, tryWith } from "./trial.js";

/** It would speak on each of many runs. */
export const PRINT = "PrintV2";

export class Bench {
  constructor(
    readonly reference: Engine,
    readonly tolerance: Tolerance,
  ) {}

  /** On the reference device, op by op. `around` runs each of those, and may look at it. */
  eagerly(
    work: Work,
    around = (_: Work, run: () => EagerTensor[]): EagerTensor[] => run(),
  ): EagerTensor[] {
    const { reference } = this;
    function* step(each: Work): Task<EagerTensor[]> {
      const inside = stepInto(each, step);
      if (inside) return yield* inside;
      if (each.op.name === PRINT) return [];
      return around(each, () => execute({ ...each, engine: reference }));
    }
    return complete(step(work));
  }

  /** Runs it both eagerly and whole on its own device, and leaves the variables as they were. */
  compare(work: Work): Finding | undefined {
    const eager = tryWith(work.inputs, () => this.eagerly(work));
    let compiled: Trial<EagerTensor[]> | undefined;
    try {
      compiled = tryWith(work.inputs, () => execute(work));
      return compareTrials(eager, compiled, this.tolerance);
    } catch (error) {
      // Eager code did not fail, so this is a difference, unless the machine is the cause.
      if (compiled || !(error instanceof TraceFnError) || error.code === "RESOURCE_EXHAUSTED") {
        throw error;
      }
      const note = `The error is: ${error.reason}`;
      return [{ ...unlike("a success", "a failure"), subject: "the op", note }];
    } finally {
      for (const tensor of [...eager.result, ...(compiled?.result ?? [])]) tensor.dispose();
    }
  }
}

function execute({ engine, op, inputs, attrs }: Work): EagerTensor[] {
  return onDevice(engine.name, () => engine.execute(op, inputs, attrs));
}
