/**
 * Runs the nodes of a model as ops in the current context. Under a trace that gives an ordinary
 * graph, with the calls inlined and every shape that the inputs imply.
 */
import { currentContext } from "../../abstract/context.js";
import { blame, invalid } from "../../abstract/errors.js";
import { Tensor } from "../../abstract/tensor.js";
import { toSizes } from "../../ops/core/call.js";
import { findOp } from "../../ops/core/op.js";
import { Variable } from "../../ops/state/variable.js";
import { AttrReader } from "../../proto/attr-proto.js";
import { harmless, quote } from "../../proto/names.js";
import { dependencyOrder } from "../../proto/order.js";
import { checkOutputCount, functionsNamedBy, isKnownOp, readAttrs } from "../../proto/read-node.js";
import type { NodeDef } from "../../proto/schema.js";
import { type Body, CONTROL, cycleError, flowOpOf, isBackEdge, type Port } from "./body.js";
import { type Routine, runBranches, runLoop } from "./control.js";
import { MAX_NESTING } from "./limits.js";
import type { ModelGraph } from "./model-graph.js";
import { type Conditional, isSwitch, Loop, Regions, sidesOf } from "./regions.js";
import type { Survey } from "./survey.js";
import { findTranslation } from "./translations/index.js";

/** Wraps the running of each node, to say in errors or in names which node it was. */
export type Attribution = <T>(node: NodeDef, action: () => T) => T;

/** A loop's body is traced up to a few times, and one inside it as often for each of those. */
const MAX_RETRACING = 256;

export class Interpreter {
  readonly #regions = new Map<Body, Regions>();
  #stepsLeft: number;

  constructor(
    readonly graph: ModelGraph,
    { size }: Survey,
    readonly attribute: Attribution,
  ) {
    this.#stepsLeft = MAX_RETRACING * size;
  }

  /** The tensors of those `targets` that are no control ports. The others only run. */
  run(body: Body, targets: readonly Port[], sources: Iterable<[NodeDef, Tensor]>): Tensor[] {
    if (!this.#regions.has(body)) {
      this.#regions.set(body, new Regions(body, body.ancestorsOf(targets)));
    }
    return new Scope(this, body, this.#regions.get(body)!, sources).evaluate(targets);
  }

  step(node: NodeDef, inputs: readonly Tensor[]): readonly Tensor[] {
    if (--this.#stepsLeft < 0) throw invalid("loops and branches nest too deep to be traced.");
    try {
      return this.#execute(node, inputs);
    } catch (error) {
      throw blame(error, harmless(node.op));
    }
  }

  #execute(node: NodeDef, inputs: readonly Tensor[]): readonly Tensor[] {
    if (isSwitch(node)) return new Array<Tensor>(sidesOf(node)).fill(inputs[0]);
    switch (flowOpOf(node)) {
      case "Const":
        return [this.graph.constantOf(node)];
      case "VarHandleOp":
        return [this.graph.variableOf(node).handle];
      // The variable itself stands for a reference to it: any op that takes it reads it then.
      case "Variable":
      case "VariableV2":
        return [this.graph.variableOf(node)];
      case "Identity":
      case "IdentityN":
        return inputs.map((x) =>
          x instanceof Variable && node.op !== "RefIdentity" ? x.read() : x,
        );
      case "Enter":
      case "NextIteration":
        return inputs;
      case "Merge":
        return [inputs[0], toSizes(0)];
      case "NoOp":
        return [];
      case "Placeholder":
        throw invalid(`nothing is fed to ${quote(node.name)}. Add it to the inputs.`);
      case "PartitionedCall":
      case "StatefulPartitionedCall":
        return this.#callees(node, 1)[0](inputs);
      case "If":
      case "StatelessIf":
        return runBranches("If", selectorIn(inputs), this.#callees(node, 2), inputs.slice(1));
      case "Case":
      case "StatelessCase":
        return runBranches("Case", selectorIn(inputs), this.#callees(node), inputs.slice(1));
      case "While":
      case "StatelessWhile": {
        const [test, turn] = this.#callees(node, 2);
        return runLoop(test, turn, inputs);
      }
      default:
        return this.#executeOp(node, inputs);
    }
  }

  #executeOp({ op, attr }: NodeDef, inputs: readonly Tensor[]): readonly Tensor[] {
    const given = new AttrReader(attr);
    if (isKnownOp(op)) {
      const attrs = readAttrs(findOp(op), given);
      for (const { count } of findOp(op).outputs) if (count) checkOutputCount(Number(attrs[count]));
      return currentContext().execute(op, inputs, attrs);
    }
    const translation = findTranslation(op);
    if (translation === undefined) return this.#routine(op)(inputs);
    if (inputs.length < translation.inputs) {
      throw invalid(`expected ${translation.inputs} inputs, but got ${inputs.length}.`);
    }
    const outputs = translation.run(inputs, readAttrs(translation, given));
    return outputs instanceof Tensor ? [outputs] : outputs;
  }

  /** In the order in which the op's record declares them. */
  #callees(node: NodeDef, count?: number): Routine[] {
    const names = functionsNamedBy(node);
    if (names.length === (count ?? names.length)) return names.map((name) => this.#routine(name));
    throw invalid("an attribute that names a function is missing.");
  }

  #routine(name: string): Routine {
    const body = this.graph.functionNamed(name);
    const { parameters, targets } = body;
    return (args) => {
      if (args.length === parameters.length) {
        return this.run(
          body,
          targets,
          parameters.map((node, i) => [node, args[i]]),
        );
      }
      throw invalid(`${quote(name)} takes ${parameters.length} tensors, but got ${args.length}.`);
    };
  }
}

function selectorIn([selector]: readonly Tensor[]): Tensor {
  if (selector) return selector;
  throw invalid("there is no input to choose a branch by.");
}

/** The values of a body's nodes, or of those in one branch or one turn of a loop. */
class Scope {
  readonly #values = new Map<NodeDef, readonly Tensor[]>();
  readonly #depth: number;

  constructor(
    private readonly interpreter: Interpreter,
    private readonly body: Body,
    private readonly regions: Regions,
    given: Iterable<[NodeDef, Tensor]>,
    private readonly outer?: Scope,
  ) {
    for (const [node, value] of given) this.#values.set(node, [value]);
    this.#depth = outer ? outer.#depth + 1 : 0;
    if (this.#depth > MAX_NESTING) throw invalid("the control flow does not nest properly.");
  }

  evaluate(targets: readonly Port[]): Tensor[] {
    const pending = dependencyOrder(
      targets.map(({ node }) => node),
      (node) => (this.#find(node) ? [] : this.regions.dependenciesOf(node)),
      cycleError,
    );
    for (const node of pending) {
      if (!this.#find(node)) this.interpreter.attribute(node, () => this.#run(node));
    }
    return targets.filter(({ index }) => index !== CONTROL).map((port) => this.#valueOf(port));
  }

  #find(node: NodeDef): readonly Tensor[] | undefined {
    return this.#values.get(node) ?? (this.outer && this.outer.#find(node));
  }

  #valueOf({ node, index }: Port): Tensor {
    const value = this.#find(node)?.[index];
    if (value) return value;
    throw invalid(`the node ${quote(node.name)} (${harmless(node.op)}) has no output ${index}.`);
  }

  #inner(given: Iterable<[NodeDef, Tensor]> = []): Scope {
    return new Scope(this.interpreter, this.body, this.regions, given, this);
  }

  #run(node: NodeDef): void {
    const region = this.regions.endedBy(node);
    if (region)
      return region instanceof Loop ? this.#runLoop(region) : this.#runConditional(region);
    const ports = this.body.dataOf(node).slice(0, isSwitch(node) ? 1 : undefined);
    this.#values.set(
      node,
      this.interpreter.step(
        node,
        ports.map((port) => this.#valueOf(port)),
      ),
    );
  }

  #runConditional({ choice, ends, inputOn }: Conditional): void {
    const selector = this.#valueOf(choice.selector);
    const sides = Array.from({ length: choice.sides }, (_, side) => {
      const results = ends.map((end) => this.body.dataOf(end)[inputOn.get(end)![side]]);
      return () => this.#inner().evaluate(results);
    });
    const results =
      selector.dtype === "bool"
        ? runBranches("If", selector, sides.toReversed(), [])
        : runBranches("Case", selector, sides, []);
    const side = selector.cast("int32").clipByValue(0, choice.sides - 1);
    ends.forEach((end, i) => {
      this.#values.set(end, [results[i], toSizes(inputOn.get(end)!).gather(side)]);
    });
  }

  #runLoop({ heads, test, ends }: Loop): void {
    const inputs = heads.map((head) => this.body.dataOf(head));
    const entries = inputs.flatMap((ports) => ports.find((port) => !isBackEdge(port)) ?? []);
    const returns = inputs.flatMap((ports) => ports.find(isBackEdge) ?? []);
    const exits = ends.flatMap((end) => this.body.dataOf(end).slice(0, 1));
    if (!test || entries.length < heads.length || returns.length < heads.length) {
      throw invalid("its loop lacks a LoopCond, or a value to start from.");
    }
    const routine =
      (targets: readonly Port[]): Routine =>
      (values) =>
        this.#inner(heads.map((head, i) => [head, values[i]])).evaluate(targets);
    const initial = this.#inner().evaluate(entries);
    const last = runLoop(routine([{ node: test, index: 0 }]), routine(returns), initial);
    const results = routine(exits)(last);
    ends.forEach((end, i) => this.#values.set(end, [results[i]]));
  }
}
