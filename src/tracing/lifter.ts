import type { AbstractContext } from "../abstract/context.js";
import type { EagerTensor } from "../abstract/eager-tensor.js";
import { TraceFnError } from "../abstract/errors.js";
import { atPosition } from "../abstract/source-position.js";
import { ancestorsOf, constantNode, type Edge, effectOf, type Node } from "./graph.js";
import type { TracingContext } from "./tracing-context.js";

/** Computes, in the middle of a trace, the initial value of a variable that is made under it. */
export class Lifter {
  readonly #values = new Map<Edge, EagerTensor>();
  readonly #ran = new Set<Node>();

  constructor(
    private readonly context: TracingContext,
    private readonly nodes: readonly Node[],
  ) {}

  /** Runs the nodes that `edge` depends on, each at most once for the whole trace. */
  evaluate(edge: Edge): EagerTensor {
    const eager = this.context.root;
    for (const node of ancestorsOf(this.nodes, [edge])) {
      if (this.#ran.has(node)) continue;
      if (effectOf(node) === "reads") this.#checkNotAssignedBefore(node);
      const inputs = node.inputs.map((input) => this.#valueOf(input));
      const outputs = atPosition(node.position, () =>
        eager.execute(node.op.name, inputs, node.attrs),
      );
      node.outputs.forEach((output, i) => this.#values.set(output, outputs[i] as EagerTensor));
      this.#ran.add(node);
    }
    return this.#valueOf(edge);
  }

  /** The nodes, with constants for the effects that have happened already, such as random draws. */
  withoutLiftedEffects(): readonly Node[] {
    return this.nodes.flatMap((node) =>
      this.#ran.has(node) && effectOf(node) === "writes"
        ? node.outputs.map((output) => constantNode(this.#valueOf(output), output))
        : [node],
    );
  }

  #valueOf(edge: Edge): EagerTensor {
    const outer = this.context.outerValues.get(edge);
    const value = this.#values.get(edge) ?? (outer && this.context.parent!.lift(outer));
    if (value) return value;
    throw refusal(
      `depends on an argument of ${this.context.name}, which has no value in this trace. ` +
        "Make the variable outside, or call the function with tensors first.",
    );
  }

  /** A branch or a called function also comes after all that the traces around it have recorded. */
  #checkNotAssignedBefore(read: Node): void {
    const handleOf = ({ outerValues }: TracingContext, edge: Edge): unknown =>
      outerValues.get(edge) ?? edge;
    const handles = read.inputs
      .filter(({ type }) => type.dtype === "resource")
      .map((edge) => handleOf(this.context, edge));
    for (const trace of tracesFrom(this.context)) {
      const isPendingWrite = (node: Node): boolean =>
        effectOf(node) === "writes" &&
        !this.#ran.has(node) &&
        node.inputs.some((input) => handles.includes(handleOf(trace, input)));
      const end = trace === this.context ? this.nodes.indexOf(read) : undefined;
      if (trace.nodes.slice(0, end).some(isPendingWrite)) {
        throw refusal(
          `reads a variable that ${trace.name} assigned earlier in the same trace. ` +
            "Make the new variable first, and assign to it afterwards.",
        );
      }
    }
  }
}

/** The tracing contexts among `context` and its ancestors. */
function tracesFrom(context: AbstractContext | null): TracingContext[] {
  if (context === null) return [];
  const outer = tracesFrom(context.parent);
  return "nodes" in context ? [context as TracingContext, ...outer] : outer;
}

function refusal(problem: string): TraceFnError {
  return new TraceFnError("FAILED_PRECONDITION", `the initial value ${problem}`, {
    op: "Variable",
  });
}
