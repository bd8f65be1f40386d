import { invalid, TraceFnError } from "../abstract/errors.js";
import type { SourcePosition } from "../abstract/source-position.js";
import { StandIn } from "../abstract/stand-in.js";
import { formatType } from "../abstract/tensor-type.js";
import type { Edge } from "./graph.js";
import type { TracingContext } from "./tracing-context.js";

/** What an op gives while tracing: an edge of the graph being built. */
export class SymbolicTensor extends StandIn {
  constructor(
    readonly context: TracingContext,
    readonly edge: Edge,
    readonly position: SourcePosition | undefined,
  ) {
    super(edge.type);
  }

  elements(reader: string): never {
    if (!this.context.isOpen) throw this.misplaced();
    throw invalid(
      `${reader} cannot read a symbolic tensor (${formatType(this.type)}): it has no value while ` +
        `${this.context.name} is traced. Return it and read it outside, ` +
        "choose with tf.cond() or tf.where(), or convert this file (node --import tracefn/register).",
    );
  }

  misplaced(): TraceFnError {
    const { name, isOpen } = this.context;
    const origin = `(${formatType(this.type)}) made at ${this.position ?? "an unknown line"}`;
    const reason = isOpen
      ? `a symbolic tensor ${origin} was used outside the trace of ${name}. ` +
        "Run the op inside that context's run()."
      : `a tensor ${origin} escaped the trace of ${name}, and has no value. Return it from the ` +
        "traced function, in arrays and plain objects, or assign it to a Variable.";
    return new TraceFnError("FAILED_PRECONDITION", reason);
  }

  formatValues(): string {
    const { name, isOpen } = this.context;
    return isOpen ? "(no values while tracing: use tf.print())" : `(escaped the trace of ${name})`;
  }

  override toString(): string {
    return `Symbolic${super.toString()}`;
  }
}
