/** What all optimizers share: their state, the learning rate, and the walk over the variables. */
import { currentContext } from "../abstract/context.js";
import { isFloat } from "../abstract/dtype.js";
import { blame, describeValue, invalid } from "../abstract/errors.js";
import { zipLeaves } from "../abstract/nest.js";
import { apiMethod } from "../abstract/public.js";
import { formatType, typesAgree } from "../abstract/tensor-type.js";
import { Tensor } from "../abstract/tensor.js";
import { zerosLike } from "../ops/array/creation.js";
import { toTensor } from "../ops/core/call.js";
import { Variable } from "../ops/state/variable.js";
import { GradientTape } from "../transforms/gradient-tape.js";
import { heldToOneElement, type Like, type TensorStructure } from "../transforms/structures.js";
import { clipByGlobalNorm } from "./clipping.js";
import type { Schedule } from "./schedules.js";
import { checkRange } from "./settings.js";
import { variablesOf } from "./variables.js";

export interface OptimizerOptions {
  /** A number, which can be changed later, or a schedule. */
  learningRate?: number | Schedule;
  /** Scales the gradients of a step alike, so that their global norm is at most this. */
  globalClipNorm?: number;
}

/** One variable's part of a step. All is in the variable's dtype. */
export interface Update {
  readonly variable: Variable;
  readonly gradient: Tensor;
  readonly slots: Readonly<Record<string, Variable>>;
  readonly rate: Tensor;
  /** The number of this step, from 1. */
  readonly step: Tensor;
}

export interface Rule {
  readonly name: string;
  /** What it keeps for each variable. Each starts as zeros of the variable's shape. */
  readonly slots: readonly string[];
  /** Updates the slots, and gives what to subtract from the variable. */
  descent(update: Update): Tensor;
}

export interface OptimizerState {
  readonly rule: Rule;
  readonly iterations: Variable;
  readonly rate: Variable | undefined;
  /** For the variables that it has met. */
  readonly slots: ReadonlyMap<Variable, Update["slots"]>;
  /** Makes them if it must. */
  slotsOf(variable: Variable): Update["slots"];
}

/** Moves variables against their gradients. All its state is in variables, so a step can be traced. */
export abstract class Optimizer {
  /** The number of steps so far, as an int32 scalar. */
  readonly iterations: Variable;
  /**
   * All its state: `iterations`, `learning_rate` unless that is a schedule, and `<slot>/<n>` for
   * the n-th variable that it was given.
   */
  readonly variables: readonly Variable[] = [];
  readonly #rule: Rule;
  readonly #rate: Variable | Schedule;
  readonly #clipNorm: number | undefined;
  readonly #slots = new Map<Variable, Update["slots"]>();

  /** @internal */
  constructor(rule: Rule, { learningRate, globalClipNorm }: OptimizerOptions) {
    this.#rule = rule;
    this.iterations = this.#addState("iterations", toTensor(0, "int32"));
    this.#rate =
      typeof learningRate === "function"
        ? learningRate
        : this.#addState("learning_rate", this.#checkedRate(learningRate));
    if (globalClipNorm !== undefined)
      checkRange(rule.name, "a positive number", { globalClipNorm });
    this.#clipNorm = globalClipNorm;
  }

  /** The rate of the next step. Setting it also reaches the steps that are traced already. */
  get learningRate(): Tensor {
    if (this.#rate instanceof Variable) return this.#rate.read();
    const rate: unknown = this.#rate(this.iterations.cast("float32"));
    if (rate instanceof Tensor && rate.rank === 0) return rate;
    throw this.#refusal(`a schedule must give a scalar tensor, not ${describe(rate)}.`);
  }

  set learningRate(rate: number | Tensor) {
    if (!(this.#rate instanceof Variable)) {
      throw this.#refusal("a schedule decides this rate. Start from a number to set it by hand.");
    }
    this.#rate.assign(rate instanceof Tensor ? rate.cast("float32") : this.#checkedRate(rate));
  }

  /** Makes the state for the trainable variables of `model` now, rather than on the first step. */
  @apiMethod("model")
  build(model: object): this {
    for (const variable of this.#trainablesOf(model)) this.#slotsOf(variable);
    return this;
  }

  /** Takes one step down the scalar `loss()` with the trainable variables of `model`. Gives the loss. */
  @apiMethod("loss, model")
  minimize(loss: () => Tensor, model: object): Tensor {
    if (typeof loss !== "function") {
      throw this.#refusal(
        `minimize() takes a function that gives the loss, not ${describe(loss)}.`,
      );
    }
    const tape = new GradientTape();
    const value = tape.record(() => this.#checkedLoss(loss()));
    const target = tape.record(() => heldToOneElement(value));
    // Only now, as a model may make its variables when it is first called.
    const variables = this.#trainablesOf(model);
    const gradients = tape.gradient(target, variables);
    // A trace gives zeros for the variables of a branch that was not taken, and eager steps must agree.
    const isConnected = gradients.some((gradient) => gradient !== null);
    const filled = gradients.map((gradient, i) => gradient ?? zerosLike(variables[i]));
    this.applyGradients(isConnected ? filled : gradients, variables);
    return value;
  }

  /** Takes one step. Both arguments nest alike. A variable whose gradient is null stays as it is. */
  @apiMethod("gradients, variables")
  applyGradients<T extends TensorStructure>(
    gradients: NoInfer<Like<T, Tensor | null>>,
    variables: T,
  ): void {
    const pairs = this.#pair(gradients, variables);
    const given = [...pairs.values()];
    if (given.every((gradient) => gradient === null)) {
      throw this.#refusal(
        "no variable has a gradient. Compute the loss from them, under the tape.",
      );
    }
    const clipped = this.#clipNorm ? clipByGlobalNorm(given, this.#clipNorm)[0] : given;
    const rate = this.learningRate;
    this.iterations.assignAdd(1);
    [...pairs.keys()].forEach((variable, i) => {
      const [gradient, slots, { dtype }] = [clipped[i], this.#slotsOf(variable), variable];
      if (gradient === null) return;
      const scalars = { rate: rate.cast(dtype), step: this.iterations.cast(dtype) };
      variable.assignSub(this.#rule.descent({ variable, gradient, slots, ...scalars }));
    });
  }

  /** Checks every pair first, so that a mistake leaves no step half done. */
  #pair(gradients: unknown, variables: unknown): Map<Variable, Tensor | null> {
    const pairs = new Map<Variable, Tensor | null>();
    zipLeaves(variables, gradients, "gradients", (variable, gradient, place) => {
      if (!(variable instanceof Variable) || !isFloat(variable.dtype)) {
        throw this.#refusal(
          `${place} is for ${describe(variable)}, not a variable of floats. ` +
            "Pass the gradients first, and then variablesOf(model).",
        );
      }
      if (pairs.has(variable)) {
        throw this.#refusal(`${place} is for a variable that came before. Pass each once.`);
      }
      const fits = gradient instanceof Tensor && typesAgree(gradient.type, variable.type);
      if (fits || gradient === null) return pairs.set(variable, gradient);
      throw this.#refusal(
        `${place} is ${describe(gradient)}, but its variable is ${describe(variable)}.`,
      );
    });
    return pairs;
  }

  #trainablesOf(model: object): Variable[] {
    const variables = variablesOf(model, { trainable: true }).filter((x) => isFloat(x.dtype));
    if (variables.length > 0) return variables;
    throw this.#refusal(
      `${describe(model)} holds no trainable variable. Pass the model, or an array of its ` +
        "variables if they are in #private fields.",
    );
  }

  /** @internal Its state by what each part is for, as a checkpoint needs it. */
  get state(): OptimizerState {
    return {
      rule: this.#rule,
      iterations: this.iterations,
      rate: this.#rate instanceof Variable ? this.#rate : undefined,
      slots: this.#slots,
      slotsOf: (variable) => this.#slotsOf(variable),
    };
  }

  #slotsOf(variable: Variable): Update["slots"] {
    if (!this.#slots.has(variable)) {
      const slot = (name: string): [string, Variable] => [
        name,
        this.#addState(`${name}/${this.#slots.size}`, zerosLike(variable)),
      ];
      // Outside any trace, which therefore need not be repeated.
      const slots = currentContext().root.run(() => this.#rule.slots.map(slot));
      this.#slots.set(variable, Object.fromEntries(slots));
    }
    return this.#slots.get(variable)!;
  }

  #addState(name: string, initial: Tensor): Variable {
    const variable = new Variable(initial, { name, trainable: false });
    (this.variables as Variable[]).push(variable);
    return variable;
  }

  #checkedRate(learningRate: unknown): Tensor {
    checkRange(this.#rule.name, "a number of at least 0", { learningRate });
    return toTensor(learningRate as number);
  }

  #checkedLoss(loss: unknown): Tensor {
    if (loss instanceof Tensor && (loss.size ?? 1) === 1) return loss;
    throw this.#refusal(`the loss must be a scalar, but is ${describe(loss)}. Use mean().`);
  }

  #refusal(reason: string): unknown {
    return blame(invalid(reason), this.#rule.name);
  }
}

function describe(value: unknown): string {
  return value instanceof Tensor ? formatType(value.type) : describeValue(value);
}
