import type { Attrs } from "../abstract/attrs.js";
import { AbstractContext, currentContext, MutableTensor } from "../abstract/context.js";
import { currentScope, onCpu } from "../abstract/device-scope.js";
import { isDType, isFloat, type TypedArray } from "../abstract/dtype.js";
import { type Cell, EagerTensor } from "../abstract/eager-tensor.js";
import { blame, describeValue, invalid, TraceFnError } from "../abstract/errors.js";
import { apiMethod } from "../abstract/public.js";
import { here, type SourcePosition } from "../abstract/source-position.js";
import { StandIn } from "../abstract/stand-in.js";
import type { Storage } from "../abstract/storage.js";
import type { TensorSpec, TensorType } from "../abstract/tensor-type.js";
import { Tensor } from "../abstract/tensor.js";
import { differentiatedOp } from "../abstract/user-calls.js";
import { completeAttrs } from "../ops/core/attr.js";
import { inferOutputs, staticType } from "../ops/core/inference.js";
import { findOp } from "../ops/core/op.js";
import { Closure, type ConcreteFunction, flatFunction } from "./concrete-function.js";
import { constantNode, type Edge, Graph, liveNodes, type Node, type Parameter } from "./graph.js";
import { Lifter } from "./lifter.js";
import { SymbolicTensor } from "./symbolic-tensor.js";

/** Records the ops that run under it as a graph, and infers their dtypes and shapes as it goes. */
export class TracingContext extends AbstractContext {
  readonly name: string;
  /** @internal The line that made a variable under this context, if one did. */
  variableCreation: SourcePosition | undefined;
  /** @internal What the parameters and captures stand for outside, where that is known. */
  readonly outerValues = new Map<Edge, Tensor>();

  readonly #parameters: Parameter[] = [];
  readonly #captures = new Map<Tensor, Parameter>();
  readonly #constants = new Map<Tensor, Edge>();
  readonly #nodes: Node[] = [];
  readonly #lifter = new Lifter(this, this.#nodes);
  readonly #outerScope = currentScope();
  #isOpen = true;

  constructor(name = "function") {
    super(currentContext());
    if (typeof name !== "string")
      throw blame(
        invalid(`the name must be a string, not ${describeValue(name)}.`),
        "TracingContext",
      );
    this.name = name;
  }

  /** Whether ops can still be added. */
  get isOpen(): boolean {
    return this.#isOpen;
  }

  /** @internal */
  override get isTracing(): boolean {
    return true;
  }

  /** @internal That of the innermost `withDevice`, if it was called inside this trace. */
  get device(): string | undefined {
    const scope = currentScope();
    return scope === this.#outerScope ? undefined : scope?.device;
  }

  /** @internal Every node so far, the unused ones too. */
  get nodes(): readonly Node[] {
    return this.#nodes;
  }

  /** @internal */
  addParameter(type: TensorType, name?: string): SymbolicTensor;
  /** Adds the function's next parameter. */
  addParameter(spec: TensorSpec, name?: string): Tensor;
  @apiMethod("spec, name")
  addParameter(type: TensorType, name = `arg${this.#parameters.length}`): SymbolicTensor {
    this.#checkOpen();
    if (!isDType(type?.dtype) || type.shape === undefined || type instanceof Tensor) {
      throw invalid(`it takes a spec(shape, dtype), not ${describeValue(type)}.`);
    }
    const parameter = {
      name,
      type: { dtype: type.dtype, shape: type.shape, contents: type.contents },
    };
    this.#parameters.push(parameter);
    return new SymbolicTensor(this, parameter, here());
  }

  /** @internal */
  dispatch(name: string, tensors: readonly Tensor[], given: Attrs): Tensor[] {
    this.#checkOpen();
    const op = findOp(name);
    const attrs = completeAttrs(op.attrs, given);
    const inputs = tensors.map((tensor) => this.#edgeOf(tensor));
    const types = inferOutputs(
      op,
      inputs.map(({ type }) => type),
      attrs,
    );
    const outputs = types.map((type) => ({ type }));
    const [position, gradientOf] = [here(), differentiatedOp()];
    const { device } = this;
    this.#nodes.push({
      op,
      inputs,
      attrs: withOwnTensors(attrs),
      outputs,
      position,
      gradientOf,
      device,
    });
    return outputs.map((edge) => new SymbolicTensor(this, edge, position));
  }

  /** @internal A constant serves the calls on every device. */
  override store(array: TypedArray, isSpare = false): Storage {
    const storage = onCpu(() => super.store(array, isSpare));
    storage.isOfTrace = true;
    return storage;
  }

  /** @internal Gives `name` to those nodes from number `first` on that have none. */
  nameNodes(first: number, name: string): void {
    for (let i = first; i < this.#nodes.length; i++) this.#nodes[i] = { name, ...this.#nodes[i] };
  }

  /** @internal */
  lift(tensor: Tensor): EagerTensor {
    this.variableCreation ??= here() ?? "an unknown line";
    const isOwn = tensor instanceof SymbolicTensor && tensor.context === this;
    const value = isOwn ? this.#lifter.evaluate(tensor.edge) : tensor;
    return this.parent!.lift(value);
  }

  /** Ends the trace, and gives the function from the parameters to `outputs`. */
  @apiMethod("outputs")
  finalize(outputs: readonly Tensor[]): ConcreteFunction {
    if (!Array.isArray(outputs) || !outputs.every((output) => output instanceof Tensor)) {
      throw invalid("it takes an array of tensors.");
    }
    return flatFunction(this.close(outputs));
  }

  /** @internal Ends the trace. */
  close(outputs: readonly Tensor[]): Closure {
    this.#checkOpen();
    const closure = this.snapshot(outputs);
    this.abandon();
    return closure;
  }

  /** @internal The function from the parameters to `outputs`, without ending the trace. */
  snapshot(outputs: readonly Tensor[]): Closure {
    const results = outputs.map((output) =>
      this.#edgeOf(output instanceof MutableTensor ? this.readVariable(output) : output),
    );
    const nodes = liveNodes(this.#lifter.withoutLiftedEffects(), results);
    const used = new Set([...results, ...nodes.flatMap((node) => node.inputs)]);
    const captures = [...this.#captures].filter(([, parameter]) => used.has(parameter));
    const parameters = [...this.#parameters, ...captures.map(([, parameter]) => parameter)];
    const graph = new Graph({ name: this.name, parameters, nodes, results });
    return new Closure(
      graph,
      captures.map(([tensor]) => tensor),
    );
  }

  /** @internal Ends the trace without a result. Its tensors are refused from now on. */
  abandon(): void {
    this.#isOpen = false;
    this.outerValues.clear();
  }

  #checkOpen(): void {
    if (this.#isOpen) return;
    const reason = `the trace of ${this.name} has ended. Make a new TracingContext for more ops.`;
    throw new TraceFnError("FAILED_PRECONDITION", reason);
  }

  #edgeOf(tensor: Tensor): Edge {
    if (tensor instanceof SymbolicTensor && tensor.context === this) return tensor.edge;
    if (tensor instanceof StandIn) {
      if (!tensor.context.isOpen) throw tensor.misplaced();
      return this.#capture(tensor);
    }
    const eager = tensor as EagerTensor;
    const { dtype, payload } = eager;
    if (dtype === "resource") return this.#capture(eager, { name: (payload as Cell).name });
    if (eager.isOpaque) return this.#capture(eager, { isOpaque: true });
    // What a tape could watch stays an input of the call, so that its gradient can reach the tape.
    const mayBeWatched = dtype === "variant" || (isFloat(dtype) && !eager.isLiteral);
    return mayBeWatched ? this.#capture(eager, { isConstant: true }) : this.#embed(eager);
  }

  #capture(tensor: Tensor, { name = "captured", isConstant = false, isOpaque = false } = {}): Edge {
    let parameter = this.#captures.get(tensor);
    if (parameter === undefined) {
      const constant = isConstant ? (tensor as EagerTensor).alias() : undefined;
      const spare = isOpaque ? (tensor as EagerTensor).alias() : undefined;
      parameter = { name, type: staticType(tensor), constant, spare };
      this.#captures.set(tensor, parameter);
      this.outerValues.set(parameter, constant ?? spare ?? tensor);
    }
    return parameter;
  }

  #embed(tensor: EagerTensor): Edge {
    let edge = this.#constants.get(tensor);
    if (edge === undefined) {
      const node = constantNode(tensor.alias());
      this.#nodes.push(node);
      this.#constants.set(tensor, (edge = node.outputs[0]));
    }
    return edge;
  }
}

/** A graph must not depend on when the caller disposes of a tensor that it gave as an attribute. */
function withOwnTensors(attrs: Attrs): Attrs {
  const own = (value: unknown): unknown => (value instanceof EagerTensor ? value.alias() : value);
  return Object.fromEntries(
    Object.entries(attrs).map(([name, value]) => [name, own(value)]),
  ) as Attrs;
}
