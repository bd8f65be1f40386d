/** `profile`. */
import { describeValue, invalid } from "../../abstract/errors.js";
import { api } from "../../abstract/public.js";
import { checkPath } from "../../formats/file-system/file-system.js";
import { shownAs } from "../shown.js";
import { listen, stopListening } from "./listener.js";
import { Recorder } from "./recorder.js";
import { formatProfile } from "./table.js";
import type { Profile } from "./types.js";

export type { CallProfile, ChromeTrace, KernelProfile, Profile, ProfileTimes } from "./types.js";

/** A promise of the profile if the function gives a promise. `any` and `never` count as none. */
type Profiled<T> = 0 extends 1 & T
  ? Profile<T>
  : [T] extends [never]
    ? Profile<never>
    : [T] extends [PromiseLike<infer Value>]
      ? Promise<Profile<Value>>
      : Profile<T>;

async function saveJson(path: string, value: unknown): Promise<void> {
  const { replaceFile } = await import("../../formats/file-system/replace.js");
  await replaceFile(path, [new TextEncoder().encode(JSON.stringify(value))]);
}

function profileOf<T>(result: T, recorder: Recorder): Profile<T> {
  const { timeline } = recorder;
  // Not enumerable, so that the profile itself is plain data.
  const profile = Object.defineProperties(
    { result, ...recorder.summarize() },
    {
      toChromeTrace: { value: () => timeline.toChromeTrace() },
      saveChromeTrace: {
        value: api("saveChromeTrace", "path", (path: string | URL) =>
          saveJson(checkPath(path), timeline.toChromeTrace()),
        ),
      },
    },
  ) as Profile<T>;
  return shownAs(profile, formatProfile);
}

/**
 * Calls `fn`, and gives its result with the time and the bytes of each kernel that it caused. If
 * `fn` gives a promise, the profile goes on until that settles.
 */
export const profile = api("profile", "fn", <T>(fn: () => T): Profiled<T> => {
  if (typeof fn !== "function") throw invalid(`it takes a function, not ${describeValue(fn)}.`);
  const recorder = new Recorder();
  let isPending = false;
  try {
    const result = listen(recorder, fn);
    isPending = typeof (result as PromiseLike<unknown> | undefined)?.then === "function";
    if (!isPending) return profileOf(result, recorder) as Profiled<T>;
    return Promise.resolve(result)
      .then((value) => profileOf(value, recorder))
      .finally(() => stopListening(recorder)) as Profiled<T>;
  } finally {
    if (!isPending) stopListening(recorder);
  }
});
