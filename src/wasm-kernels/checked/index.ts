/** The checked mode, in which a kernel that leaves its buffers is an error: see docs/testing.md. */
import process from "node:process";
import type { Executable, Plan } from "../../kernel-ir/plan.js";
import { machine } from "../device.js";
import { isAllowed } from "../kernel-cache.js";
import { CheckedExecutable } from "./executable.js";
import { instrumented } from "./instrument.js";
import { Warden } from "./warden.js";

/** It holds for a whole process, since threads keep the code that they start with. */
export function isCheckedMode(): boolean {
  return isAllowed("env") && process.env.TRACEFN_CHECKED === "1";
}

let warden: Warden | undefined;

export function loadChecked(plan: Plan): Executable {
  if (warden === undefined) {
    const { address } = (warden = new Warden(machine()));
    machine().compiler.rewrite = (module) => instrumented(module, address);
  }
  return new CheckedExecutable(plan, machine(), warden);
}
