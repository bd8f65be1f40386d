/** The passes that users register, and the setting that turns any pass off by its name. */
import { describeValue, invalid, TraceFnError } from "../abstract/errors.js";
import { isPlainObject } from "../abstract/nest.js";
import { api, checkArguments } from "../abstract/public.js";
import type { Tensor } from "../abstract/tensor.js";
import type { GraphNode, GraphValue } from "../tracing/graph-view.js";
import { BUILT_IN_PASSES, isOn, outdatePrograms, turn } from "./switches.js";

const PHASES = ["inlined", "optimized"] as const;

/**
 * - `"inlined"`: calls are inlined and unused ops are gone, and nothing is folded or merged yet.
 * - `"optimized"`: after folding and merging, just before the ops are placed and fused.
 */
export type PassPhase = (typeof PHASES)[number];

/** A rewrite of graphs, node by node. */
export interface GraphPass {
  /** What errors and `configure({ passes })` call it. */
  readonly name: string;
  /** The default is `"inlined"`. The passes of a phase run in the order of their registration. */
  readonly phase?: PassPhase;
  /**
   * Gets each node in order, under a trace, and returns what replaces its outputs, written in
   * ordinary ops, or nothing to keep it. `tensorOf` gives the tensor for any earlier value.
   */
  rewrite(
    node: GraphNode,
    inputs: readonly Tensor[],
    tensorOf: (value: GraphValue) => Tensor,
  ): Tensor | readonly Tensor[] | undefined | void;
}

export interface RegisteredPass extends Disposable {
  readonly name: string;
  /** Takes the pass out again, as the end of a `using` block does. */
  remove(): void;
}

const registered = new Map<string, Required<GraphPass>>();

function allNames(): string[] {
  return [...BUILT_IN_PASSES, ...registered.keys()];
}

export function passesAt(phase: PassPhase): GraphPass[] {
  return [...registered.values()].filter((pass) => pass.phase === phase && isOn(pass.name));
}

/** Adds a pass to the compiler. It applies to the functions that were compiled already, too. */
export const registerPass = api("registerPass", "pass", (pass: GraphPass): RegisteredPass => {
  // An instance of a class may have state of its own.
  if (isPlainObject(pass)) {
    checkArguments("registerPass", "{ name, phase, rewrite }", [pass as GraphPass]);
  }
  const { name, phase = "inlined", rewrite } = pass ?? {};
  if (typeof name !== "string" || name === "") {
    throw invalid(`name must be a string that is not empty, not ${describeValue(name)}.`);
  }
  if (!PHASES.includes(phase)) {
    throw invalid(`phase must be "inlined" or "optimized", not ${describeValue(phase)}.`);
  }
  if (typeof rewrite !== "function") {
    throw invalid(`rewrite must be a function of a node, not ${describeValue(rewrite)}.`);
  }
  if (allNames().includes(name)) {
    const reason = `there is a pass named ${describeValue(name)} already. Choose another name.`;
    throw new TraceFnError("ALREADY_EXISTS", reason);
  }
  const own = { name, phase, rewrite: rewrite.bind(pass) };
  registered.set(name, own);
  outdatePrograms();
  const remove = (): void => {
    if (registered.get(name) !== own) return;
    registered.delete(name);
    turn(name, true);
    outdatePrograms();
  };
  return { name, remove, [Symbol.dispose]: remove };
});

export function checkPasses(settings: unknown): void {
  if (settings === undefined) return;
  if (!isPlainObject(settings)) {
    throw invalid(
      `passes must be an object such as { fusion: false }, not ${describeValue(settings)}.`,
    );
  }
  for (const [name, on] of Object.entries(settings)) {
    if (!allNames().includes(name)) {
      const known = allNames().map(describeValue).join(", ");
      throw invalid(`there is no pass ${describeValue(name)}. The passes are ${known}.`);
    }
    if (on !== undefined && typeof on !== "boolean") {
      const given = describeValue(on);
      throw invalid(`the pass ${describeValue(name)} must be true or false, not ${given}.`);
    }
  }
}

/** Turns the passes that are named on or off, and returns the state of all. */
export function setPasses(settings: Record<string, boolean> = {}): Record<string, boolean> {
  for (const [name, on] of Object.entries(settings)) turn(name, on ?? isOn(name));
  return Object.fromEntries(allNames().map((name) => [name, isOn(name)]));
}
