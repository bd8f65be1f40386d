/** Changes a graph so that one call visits all of it, ends soon, and prints nothing. */
import { currentContext } from "../../abstract/context.js";
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { TraceFnError } from "../../abstract/errors.js";
import type { Tensor } from "../../abstract/tensor.js";
import { withoutUserPasses } from "../../lowering/pass-runner.js";
import type { Op } from "../../ops/core/op.js";
import { callGraph } from "../../tracing/call.js";
import { branchingOf, isTrue } from "../../tracing/control/branch-ops.js";
import { type Loop, loopOf } from "../../tracing/control/while-op.js";
import { Graph, mapGraphs, type Node } from "../../tracing/graph.js";
import type { Recorder } from "./device.js";

const SILENCED = ["Assert", "PrintV2"];
const MAX_TURNS_PER_TRIAL = 256;
/** A loop whose shapes keep changing has shown its kernels after this many turns. */
const MAX_NEW_TURNS = 6;

export class Explorer {
  readonly #copies = new Map<Graph, Graph>();
  #turnsLeft = 0;

  constructor(private readonly recorder: Recorder) {}

  /** Whether the call succeeded. */
  explore(graph: Graph, inputs: readonly Tensor[]): boolean {
    this.#turnsLeft = MAX_TURNS_PER_TRIAL;
    return this.#attempt(this.#copyOf(graph), inputs);
  }

  /** A failure counts for nothing: it runs op by op, on kernels that no right call needs. */
  #attempt(graph: Graph, inputs: readonly Tensor[]): boolean {
    const { kernels } = this.recorder;
    const known = kernels.size;
    try {
      for (const result of callGraph(currentContext(), graph, inputs)) result.dispose();
      return true;
    } catch (error) {
      const isUsers = error instanceof TraceFnError && error.code !== "INTERNAL";
      // Blank results too large to allocate.
      if (!isUsers && !(error instanceof RangeError)) throw error;
      for (const kernel of [...kernels].slice(known)) kernels.delete(kernel);
      return false;
    }
  }

  #copyOf(graph: Graph): Graph {
    if (!this.#copies.has(graph)) {
      const nodes = graph.nodes.map((node) => this.#replace(node));
      this.#copies.set(graph, withoutUserPasses(new Graph({ ...graph, nodes })));
    }
    return this.#copies.get(graph)!;
  }

  #replace(node: Node): Node {
    const attrs = mapGraphs(node.attrs, (graph) => this.#copyOf(graph));
    const { op } = node;
    const [loop, branching] = [loopOf(op.name, attrs), branchingOf(op.name, attrs)];
    let run: Op["run"];
    if (SILENCED.includes(op.name)) run = () => [];
    if (loop) run = (inputs) => this.#runLoop(loop, inputs);
    if (branching) {
      run = (inputs) => {
        for (const branch of branching.branches) this.#attempt(branch, inputs.slice(1));
        return op.run!(inputs, attrs);
      };
    }
    return { ...node, attrs, op: run ? { ...op, run } : op };
  }

  #runLoop({ cond, body }: Loop, initial: readonly EagerTensor[]): EagerTensor[] {
    const call = (f: Graph, inputs: readonly Tensor[]): EagerTensor[] =>
      callGraph(currentContext(), f, inputs) as EagerTensor[];
    let values = initial.map((value) => value.alias());
    let [turns, newTurns] = [0, 0];
    for (; isTrue(call(cond, values)[0]); turns++) {
      if (turns > 0 && (this.#turnsLeft-- <= 0 || newTurns >= MAX_NEW_TURNS)) break;
      const { plans } = this.recorder;
      values = call(body, values);
      if (this.recorder.plans > plans) newTurns++;
    }
    if (turns === 0) this.#attempt(body, values);
    return values;
  }
}
