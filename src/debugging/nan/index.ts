/** The setting `stopAtNaN`. */
import { setUserCallWatcher, wantEveryLine } from "../../abstract/user-calls.js";
import { opWatcher, setOpWatcher } from "../../runtime/watchers.js";
import { NaNWatch } from "./watch.js";

/** Changes the setting if one is given, and returns it. */
export function setStopAtNaN(isOn: boolean | undefined): boolean {
  const wasOn = opWatcher() !== undefined;
  if (isOn === undefined || isOn === wasOn) return wasOn;
  const watch = isOn ? new NaNWatch() : undefined;
  setOpWatcher(watch);
  setUserCallWatcher(watch);
  wantEveryLine(isOn);
  return isOn;
}
