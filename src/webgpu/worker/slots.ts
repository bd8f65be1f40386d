/** Lets a plan's temporaries take turns in few buffers. One arena could pass the binding limit. */
import type { CheckStep } from "../../kernel-ir/plan.js";
import type { PlanLayout } from "../protocol.js";
import type { Dispatch } from "../shaders/dispatch.js";

export interface Slots {
  readonly layout: PlanLayout;
  readonly slotOf: ReadonlyMap<number, number>;
}

/** `temporaries` gives the bytes of each buffer that is one. Checks are read after the last step. */
export function assignSlots(
  dispatches: readonly Dispatch[],
  checks: readonly CheckStep[],
  temporaries: readonly (number | null)[],
): Slots {
  const uses = [
    ...dispatches.map(({ bindings }) => bindings.map(({ buffer }) => buffer)),
    checks.map(({ place }) => place.buffer),
  ];
  const lastUse = new Map(uses.flatMap((buffers, time) => buffers.map((x) => [x, time] as const)));
  const tensors = [...lastUse.keys()].filter((buffer) => temporaries[buffer] === null);
  const slotOf = new Map(tensors.map((buffer, slot) => [buffer, slot]));

  const workspaces: number[] = [];
  const vacant = new Set<number>();
  const occupy = (bytes: number): number => {
    const bySize = [...vacant].sort((a, b) => workspaces[a] - workspaces[b]);
    const chosen = bySize.find((x) => workspaces[x] >= bytes) ?? bySize.at(-1) ?? workspaces.length;
    vacant.delete(chosen);
    workspaces[chosen] = Math.max(bytes, workspaces[chosen] ?? 0);
    return tensors.length + chosen;
  };
  uses.forEach((buffers, time) => {
    for (const buffer of buffers) {
      if (!slotOf.has(buffer)) slotOf.set(buffer, occupy(temporaries[buffer]!));
    }
    for (const buffer of buffers) {
      const dies = temporaries[buffer] !== null && lastUse.get(buffer) === time;
      if (dies) vacant.add(slotOf.get(buffer)! - tensors.length);
    }
  });

  const places = checks.map(({ index, place }) => {
    return { index, slot: slotOf.get(place.buffer)!, offset: place.byteOffset };
  });
  return { layout: { tensors, workspaces, checks: places }, slotOf };
}
