import { here } from "../abstract/source-position.js";
import type { Graph } from "./graph.js";
import type { Subject, TraceCause } from "./report.js";

const MAX_CAUSES = 32;

/** What `explain()` knows of a function's past. It holds text, and none of the user's objects. */
export class History {
  traceCount = 0;
  /** That of the latest call. */
  graph: Graph | undefined;
  #causes: readonly TraceCause[] = [];

  /** Notes a trace that the running code has just caused. */
  add(reason: string): TraceCause {
    const cause = { number: ++this.traceCount, reason, location: here() };
    this.#causes = [...this.#causes, cause].slice(-MAX_CAUSES);
    return cause;
  }

  subject(name: string): Subject {
    return { name, traceCount: this.traceCount, traces: this.#causes, graph: this.graph };
  }
}
