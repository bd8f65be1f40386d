import type { Attrs } from "./attrs.js";
import type { TypedArray } from "./dtype.js";
import type { EagerTensor } from "./eager-tensor.js";
import { blame, describeValue, invalid, TraceFnError } from "./errors.js";
import { apiMethod } from "./public.js";
import type { Storage } from "./storage.js";
import { Tensor } from "./tensor.js";

/** A function that a context's library can hold. */
export interface LibraryFunction {
  readonly name: string;
  /** @internal Runs it in `context`, on flat arguments. */
  invoke(context: AbstractContext, inputs: readonly Tensor[]): Tensor[];
}

/** A tensor whose value an op must first fetch: a variable. */
export abstract class MutableTensor extends Tensor {
  /** @internal The `resource` tensor that holds the value. */
  abstract readonly handle: EagerTensor;
}

let current: AbstractContext;

/** The context that ops run in now. */
export function currentContext(): AbstractContext {
  return current;
}

export function setDefaultContext(context: AbstractContext): void {
  current = context;
}

function checkInputs(inputs: unknown): void {
  if (Array.isArray(inputs)) return;
  throw invalid(`the inputs must be an array, not ${describeValue(inputs)}.`);
}

/**
 * Where ops go. Model code only ever asks the current context to execute an op, so it cannot tell
 * whether that computes a result, records a node, or notes a step on a tape and passes it on.
 */
export abstract class AbstractContext {
  /** @internal The context that was current when this one was made; null for an eager one. */
  readonly parent: AbstractContext | null;
  readonly #library = new Map<string, LibraryFunction>();

  /** @internal */
  constructor(parent: AbstractContext | null) {
    this.parent = parent;
  }

  /** @internal Whether ops give tensors without values, so that control flow must be recorded. */
  get isTracing(): boolean {
    return this.parent?.isTracing ?? false;
  }

  /** @internal The eager context at the end of the chain of parents. */
  get root(): AbstractContext {
    return this.parent?.root ?? this;
  }

  /** @internal Executes an op on inputs that are not variables. Gives new tensors. */
  abstract dispatch(op: string, inputs: readonly Tensor[], attrs: Attrs): Tensor[];

  /** @internal The value of `tensor` now, for a new variable to own. */
  abstract lift(tensor: Tensor): EagerTensor;

  /** @internal The elements, for the device that will compute on them. A spare array is kept. */
  store(array: TypedArray, isSpare = false): Storage {
    return this.parent!.store(array, isSpare);
  }

  /** @internal The value of a variable, to be passed straight to `dispatch`. */
  readVariable({ handle, dtype }: MutableTensor): Tensor {
    return this.dispatch("ReadVariableOp", [handle], { dtype })[0];
  }

  /** Executes the TensorFlow op of that name. Attributes that the inputs imply are left out. */
  execute(op: string, inputs: readonly Tensor[], attrs: Attrs = {}): Tensor[] {
    try {
      checkInputs(inputs);
      if (typeof attrs !== "object" || attrs === null) {
        throw invalid(`the attributes must be an object, not ${describeValue(attrs)}.`);
      }
      const values = inputs.map((input, i) => {
        if (input instanceof MutableTensor) return this.readVariable(input);
        if (input instanceof Tensor) return input;
        throw invalid(`input ${i} is ${describeValue(input)}, not a tensor. Use tf.tensor().`);
      });
      return this.dispatch(op, values, attrs);
    } catch (error) {
      throw blame(error, op);
    }
  }

  /** Makes this the current context while `action` runs. */
  run<T>(action: () => T): T {
    if (typeof action !== "function") {
      throw invalid(`run() takes a function, not ${describeValue(action)}.`);
    }
    const outer = current;
    setDefaultContext(this);
    try {
      return action();
    } finally {
      current = outer;
    }
  }

  /** Adds a function to the library of this context and of those made under it. */
  @apiMethod("fn")
  registerFunction(fn: LibraryFunction): void {
    if (typeof fn?.invoke !== "function")
      throw invalid(`${describeValue(fn)} is no concrete function. Make one with concrete().`);
    if ((this.#library.get(fn.name) ?? fn) !== fn) {
      const reason = `another function is registered as "${fn.name}". Remove it, or rename this one.`;
      throw new TraceFnError("ALREADY_EXISTS", reason);
    }
    this.#library.set(fn.name, fn);
  }

  /** Returns whether this context had such a function. */
  @apiMethod("name")
  removeFunction(name: string): boolean {
    return this.#library.delete(name);
  }

  @apiMethod("name")
  findFunction(name: string): LibraryFunction | undefined {
    return this.#library.get(name) ?? this.parent?.findFunction(name);
  }

  /** Calls a function of the library. */
  @apiMethod("name, inputs")
  call(name: string, inputs: readonly Tensor[]): Tensor[] {
    checkInputs(inputs);
    const fn = this.findFunction(name);
    if (fn) return fn.invoke(this, inputs);
    const reason = `no function is registered as "${name}". Pass it to registerFunction() first.`;
    throw new TraceFnError("NOT_FOUND", reason);
  }
}
