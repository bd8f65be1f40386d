/** Runs a plan step by step as it stands: to the same bits, but without bands or packed weights. */
import type { Executable, Plan } from "../../kernel-ir/plan.js";
import type { Compiler } from "../../wasm-kernels/compiler.js";
import { machine, wasmDevice } from "../../wasm-kernels/device.js";
import { WasmExecutable } from "../../wasm-kernels/executable.js";
import { compileStep } from "../../wasm-kernels/launches.js";
import type { Program } from "../../wasm-kernels/program.js";

/** In nanoseconds. Tuning a step for the first time takes longer than it saves on this much work. */
const BRIEF_STEP = 2e6;

/** A program without what bands and profiles need. */
type Straight = Omit<Program, "jobs" | "roomBytes" | "inRooms">;

/** Undefined for a plan with so much work that tuning pays in its first run. */
export function straightProgram(plan: Plan, compiler: Compiler): Straight | undefined {
  const { steps, ...memory } = plan;
  const tasks = steps.map((step) => compileStep(step, compiler, plan.buffers.length));
  const launches = tasks.flatMap((task) => task.launches);
  const work = launches.reduce(
    (sum, x) => sum + (x.kind === "check" ? 0 : x.items * x.itemCost),
    0,
  );
  if (work > BRIEF_STEP * steps.length) return undefined;
  const scratchBytes = tasks.reduce((most, task) => Math.max(most, task.scratchBytes), 0);
  return { ...memory, launches, scratchBytes };
}

export function loadStraight(straight: Straight): Executable {
  const program = { ...straight, jobs: [], roomBytes: 0, inRooms: new Set<number>() };
  return new WasmExecutable({ ...program, steps: [] }, machine(), program);
}

/** Tunes the plan only if it runs a second time. */
export function loadForFirstCall(plan: Plan): Executable {
  let tuned: Executable | undefined;
  let hasRun = false;
  const tune = (): Executable => (tuned ??= wasmDevice.load(plan));
  return {
    run(inputs) {
      const program = hasRun ? undefined : straightProgram(plan, machine().compiler);
      hasRun = true;
      return (program ? loadStraight(program) : tune()).run(inputs);
    },
    repeat: (inputs, wiring) => tune().repeat!(inputs, wiring),
  };
}
