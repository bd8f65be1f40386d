/** Whether the calls that are being made will be taken back, as those of `verify` are. */
import { currentContext } from "../abstract/context.js";

let isOn = false;

/** What a trace records meanwhile stays, so that is no rehearsal. */
export function isRehearsing(): boolean {
  return isOn && !currentContext().isTracing;
}

export function rehearse<T>(action: () => T): T {
  const wasOn = isOn;
  isOn = true;
  try {
    return action();
  } finally {
    isOn = wasOn;
  }
}
