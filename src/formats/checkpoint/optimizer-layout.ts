/** An optimizer is stored as Keras stores its own, so that training can move between the two. */
import type { Rule } from "../../training/optimizer.js";

/** The first is Keras 3's name, and the one that is written. The second is the legacy one. */
export const ITERATIONS = ["_iterations", "iter"] as const;
export const RATE = ["_learning_rate", "learning_rate"] as const;
/** The variables that it moves, in the order of each list of slots. */
export const TARGETS = "_trainable_variables";
/** Variables in a legacy optimizer, and options of ours. */
export const SETTINGS = ["beta_1", "beta_2", "decay", "momentum", "rho"] as const;

export interface SlotLayout {
  readonly list: string;
  readonly legacyName: string;
  /** Keras's SGD adds its momentum to a variable, and ours subtracts it. */
  readonly isNegated?: boolean;
}

const ADAM = {
  mean: { list: "_momentums", legacyName: "m" },
  mean_square: { list: "_velocities", legacyName: "v" },
};

const LAYOUTS: Readonly<Record<string, Readonly<Record<string, SlotLayout>>>> = {
  Adam: ADAM,
  AdamW: ADAM,
  SGD: { momentum: { list: "momentums", legacyName: "momentum", isNegated: true } },
  RMSProp: {
    mean_square: { list: "_velocities", legacyName: "rms" },
    mean: { list: "_average_gradients", legacyName: "mg" },
    momentum: { list: "_momentums", legacyName: "momentum" },
  },
};

export function layoutOf({ name }: Rule, slot: string): SlotLayout {
  return LAYOUTS[name]?.[slot] ?? { list: slot, legacyName: slot };
}
