/** A variable that lives on a worker under a name. */
import { onDevice } from "../../abstract/device-scope.js";
import { describeValue, invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import { formatType, type TensorType, typesAgree } from "../../abstract/tensor-type.js";
import type { Tensor } from "../../abstract/tensor.js";
import { call, callMany, type TensorLike, toTensor } from "../../ops/core/call.js";
import { cond } from "../../tracing/control/cond.js";
import { trace } from "../../tracing/trace.js";
import { withNamesOf } from "../provider.js";
import type { Session } from "../session.js";
import type { SharedVariable } from "./types.js";

/** Under a lock, or a client that starts at the same time could undo another's first update. */
const initialize = trace((mutex: Tensor, handle: Tensor, initial: Tensor): void => {
  const lock = call("MutexLock", [mutex]);
  const assign = (): void => void callMany("AssignVariableOp", [handle, initial]);
  cond(call("VarIsInitializedOp", [handle]), () => {}, assign);
  callMany("ConsumeMutexLock", [lock]);
});

export function openSharedVariable(
  session: Session,
  device: string,
  name: string,
  initial: TensorLike,
): SharedVariable {
  if (typeof name !== "string" || !/^[A-Za-z][\w./-]*$/.test(name)) {
    throw invalid(`a name has letters, digits and "_./-", unlike ${describeValue(name)}.`);
  }
  const there = <T>(action: () => T): T => {
    void session.context;
    return withNamesOf(session, () => onDevice(device, action));
  };
  const first = toTensor(initial);
  const { dtype, shape } = first;
  const check = (held: TensorType, given: TensorType): void => {
    if (typesAgree(held, given)) return;
    throw invalid(`"${name}" is ${formatType(held)}, not ${formatType(given)}.`);
  };
  const handle = there(() => call("VarHandleOp", [], { dtype, shape, shared_name: name }));
  const read = (): Tensor => there(() => call("ReadVariableOp", [handle], { dtype }));
  const update = (op: string, given: TensorLike): void => {
    const value = toTensor(given, dtype);
    check(first.type, value.type);
    there(() => callMany(op, [handle, value]));
  };
  there(() => initialize(call("MutexV2", [], { shared_name: name }), handle, first));
  check(read().type, first.type);
  return {
    read: api("read", "", read),
    assign: api("assign", "value", (value: TensorLike) => update("AssignVariableOp", value)),
    assignAdd: api("assignAdd", "delta", (delta: TensorLike) =>
      update("AssignAddVariableOp", delta),
    ),
  };
}
