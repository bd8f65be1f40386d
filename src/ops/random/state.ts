/** The one variable that the stateful random functions draw from. */
import { currentContext } from "../../abstract/context.js";
import { onCpu } from "../../abstract/device-scope.js";
import type { Cell } from "../../abstract/eager-tensor.js";
import { Variable } from "../state/variable.js";

/** What an exported function calls its argument for the state. */
export const RANDOM_STATE_NAME = "random_state";

let state: Variable | undefined;

/** A Philox counter and key, as int64[3]. It starts from the system's entropy. */
export function randomState(): Variable {
  if (state) return state;
  // It belongs to no trace, so a function that happens to draw first has not made a variable.
  let eager = currentContext();
  while (eager.parent) eager = eager.parent;
  const entropy = crypto.getRandomValues(new BigInt64Array(3));
  const create = (): Variable =>
    new Variable(entropy, { name: RANDOM_STATE_NAME, trainable: false });
  // Nor to a device, which would pin every later draw to itself.
  state = onCpu(() => eager.run(create));
  (state.handle.payload as Cell).drawsOps = false;
  return state;
}
