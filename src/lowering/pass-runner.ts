/** Runs the passes that are on, the user's among them, with the verifier after each. */
import { describeValue, internal, TraceFnError } from "../abstract/errors.js";
import type { GraphParts } from "../tracing/graph.js";
import { type PassPhase, passesAt } from "./pass-registry.js";
import type { Pass } from "./rewrite.js";
import { isOn, verifiesBuiltIns } from "./switches.js";
import { applyUserPass } from "./user-pass.js";
import { type Audit, audit, breachOf } from "./verifier.js";

export interface NamedPass {
  readonly name: string;
  readonly run: Pass;
  readonly isUsers?: boolean;
}

/** The place for the user's passes of a phase, with the passes that follow each of them. */
export interface PhaseSlot {
  readonly phase: PassPhase;
  readonly tidying: readonly NamedPass[];
}

const exempt = new WeakSet<GraphParts>();

/** Marks a graph that only the built-in passes may change. Those that its nodes hold are not. */
export function withoutUserPasses<G extends GraphParts>(graph: G): G {
  exempt.add(graph);
  return graph;
}

function fill({ phase, tidying }: PhaseSlot): NamedPass[] {
  return passesAt(phase).flatMap((pass) => [
    { name: pass.name, run: (graph) => applyUserPass(pass, graph), isUsers: true },
    ...tidying,
  ]);
}

export function runPasses(
  given: GraphParts,
  pipeline: readonly (NamedPass | PhaseSlot)[],
): GraphParts {
  const passes = pipeline.flatMap((x) => ("run" in x ? x : exempt.has(given) ? [] : fill(x)));
  let graph = given;
  /** That of `graph`, if the verifier has seen it. */
  let audited: Audit | undefined;
  for (const pass of passes.filter(({ name }) => isOn(name))) {
    const next = pass.run(graph);
    if (next === graph) continue;
    const isVerified = pass.isUsers || verifiesBuiltIns;
    audited = isVerified ? verify(pass, audited ?? audit(graph), next) : undefined;
    graph = next;
  }
  return graph;
}

function verify({ name, isUsers }: NamedPass, before: Audit, graph: GraphParts): Audit {
  const after = audit(graph);
  const breach = breachOf(before, after);
  if (breach === undefined) return after;
  const reason = `the pass ${describeValue(name)} broke the graph of ${graph.name}: ${breach.reason}`;
  if (!isUsers) throw internal(reason);
  const origin = { op: "registerPass", location: breach.position };
  throw new TraceFnError("INVALID_ARGUMENT", `${reason}. Mend the pass, or remove it.`, origin);
}
