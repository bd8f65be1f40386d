/** Runs a JavaScript function once under a new `TracingContext`. */
import { type AbstractContext, MutableTensor } from "../abstract/context.js";
import { invalid, warn } from "../abstract/errors.js";
import { mapLeaves, type Path } from "../abstract/nest.js";
import type { SourcePosition } from "../abstract/source-position.js";
import { StandIn } from "../abstract/stand-in.js";
import { Tensor } from "../abstract/tensor.js";
import { isSlot, type Slot, typeOfSlot } from "./arguments.js";
import type { Closure } from "./concrete-function.js";
import { booleanEdges } from "./conversion.js";
import { effectOf, type Node } from "./graph.js";
import { TracingContext } from "./tracing-context.js";

/** Stands for a tensor in the structure that a function returned. */
class Hole {
  constructor(
    readonly isWeak: boolean,
    /** Set if it was a variable, which a caller gets back. The graph's result is for exports. */
    readonly variable: Tensor | undefined,
  ) {}
}

/** A traced function body, with the structure that its flat results go back into. */
export class Recording {
  constructor(
    readonly closure: Closure,
    readonly resultStructure: unknown,
    /** The line that made a variable while this was traced, if one did. */
    readonly variableCreation: SourcePosition | undefined,
  ) {}

  /** False once a trace or a `vmap` whose tensors it captured has ended. */
  get isUsable(): boolean {
    return this.closure.captures.every((x) => !(x instanceof StandIn) || x.context.isOpen);
  }

  call(context: AbstractContext, args: readonly Tensor[]): unknown {
    return this.pack(this.closure.invoke(context, args));
  }

  /** Where in the returned structure each result lies. */
  resultPaths(): Path[] {
    const paths: Path[] = [];
    mapLeaves(this.resultStructure, (leaf, path) => leaf instanceof Hole && paths.push([...path]));
    return paths;
  }

  pack(results: readonly Tensor[]): unknown {
    let next = 0;
    const fill = (leaf: unknown): unknown => {
      if (!(leaf instanceof Hole)) return leaf;
      const result = results[next++];
      result.isWeak = leaf.isWeak;
      if (leaf.variable) result.dispose();
      return leaf.variable ?? result;
    };
    const structure = this.resultStructure;
    return structure instanceof Hole ? fill(structure) : mapLeaves(structure, fill);
  }
}

/**
 * Traces `body`. Each tensor or spec in `args` becomes a parameter, and `actual` holds what this
 * call passes for them, which a variable's initial value may depend on.
 */
export function record(
  name: string,
  body: (...args: unknown[]) => unknown,
  args: readonly unknown[],
  actual: readonly Slot[] = [],
): Recording {
  const context = new TracingContext(name);
  let next = 0;
  const toParameter = (leaf: unknown, path: Path): unknown => {
    if (!isSlot(leaf)) return leaf;
    const parameter = context.addParameter(typeOfSlot(leaf), `arg${path.join("_")}`);
    const value = actual.at(next++);
    parameter.isWeak = leaf instanceof Tensor && leaf.isWeak;
    if (value instanceof Tensor) context.outerValues.set(parameter.edge, value);
    return parameter;
  };
  try {
    const parameters = mapLeaves(args, toParameter) as unknown[];
    const returned = context.run(() => body(...parameters));
    refusePromise(returned, name);
    const outputs: Tensor[] = [];
    const structure = mapLeaves(returned, (leaf) => {
      if (!(leaf instanceof Tensor)) return leaf;
      outputs.push(leaf);
      return new Hole(leaf.isWeak, leaf instanceof MutableTensor ? leaf : undefined);
    });
    const closure = context.close(outputs);
    warnOfUnusedConditions(context.nodes, closure);
    return new Recording(closure, structure, context.variableCreation);
  } finally {
    context.abandon();
  }
}

export function asyncRefusal(name: string): Error {
  return invalid(
    `${name} is asynchronous, and a trace ends when its function returns. ` +
      "Await outside, and trace the synchronous part.",
  );
}

export function refusePromise(returned: unknown, name: string): void {
  if (typeof (returned as PromiseLike<unknown> | undefined)?.then !== "function") return;
  // Its tensors are about to escape; that second error would only hide this one.
  (returned as PromiseLike<unknown>).then(undefined, () => {});
  throw asyncRefusal(name);
}

const warnedLines = new Set<string>();

/** `if (tensor)` cannot be intercepted, but it leaves behind a bool that nothing reads. */
function warnOfUnusedConditions(nodes: readonly Node[], { graph }: Closure): void {
  const used = new Set([...graph.results, ...nodes.flatMap((node) => node.inputs)]);
  for (const node of nodes) {
    const isBool = node.outputs.some(({ type }) => type.dtype === "bool");
    const isRead = node.outputs.some((output) => used.has(output) || booleanEdges.has(output));
    if (!isBool || !node.position || isRead) continue;
    const line = node.position;
    if (effectOf(node) === "writes" || warnedLines.has(line)) continue;
    warnedLines.add(line);
    warn(
      `${graph.name} computes a bool tensor (${node.op.name}) at ${line} and never uses it. ` +
        "To JavaScript every tensor is true, so `if (tensor)` always takes its first branch. " +
        "Choose with tf.cond() or tf.where().",
    );
  }
}
