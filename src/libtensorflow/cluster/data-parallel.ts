/** Synchronous data-parallel training: a shard a device, one all-reduce, and the same update on each. */
import { CPU, onDevice } from "../../abstract/device-scope.js";
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { describeValue, invalid } from "../../abstract/errors.js";
import { sizeOf } from "../../abstract/shape.js";
import type { Task } from "../../abstract/task.js";
import { Tensor } from "../../abstract/tensor.js";
import { restoreCheckpoint, saveCheckpoint } from "../../formats/checkpoint/index.js";
import { findCheckpoint } from "../../formats/checkpoint/location.js";
import { checkPath } from "../../formats/file-system/file-system.js";
import { concat, split, tensor, zerosLike } from "../../ops/functions.js";
import type { Variable } from "../../ops/state/variable.js";
import { enqueue } from "../../runtime/call-queue.js";
import type { Closure } from "../../tracing/concrete-function.js";
import { trace } from "../../tracing/trace.js";
import { Optimizer } from "../../training/optimizer.js";
import { variablesOf } from "../../training/variables.js";
import { GradientTape } from "../../transforms/gradient-tape.js";
import type { NativeEngine } from "../engine.js";
import { invokeTogether } from "../invocation.js";
import { nativeEngineNamed } from "../provider.js";
import { runsWhole } from "../split.js";
import { Replicas } from "./replicas.js";
import type { DataParallelOptions, DataParallelTrainer, StepReport } from "./types.js";

type Loss = (...batch: Tensor[]) => Tensor;

function checkOptions({
  model,
  optimizer,
  devices,
  checkpointEvery = 1,
}: Partial<DataParallelOptions> = {}): void {
  if (Object(model) !== model) throw invalid("model must be the object that holds the variables.");
  if (!(optimizer instanceof Optimizer))
    throw invalid("optimizer must be one, such as new Adam().");
  if (!Array.isArray(devices) || devices.length === 0)
    throw invalid("devices must list some names.");
  if (!Number.isInteger(checkpointEvery) || checkpointEvery < 1) {
    throw invalid(
      `checkpointEvery must be a positive integer, not ${describeValue(checkpointEvery)}.`,
    );
  }
}

/** For each of `count` replicas, its share of the batch and then its part of each tensor. */
function shard(batch: readonly Tensor[], count: number): Tensor[][] {
  const total = batch[0] instanceof Tensor ? (batch[0].shape[0] ?? 0) : 0;
  if (total < count || !batch.every((x) => x instanceof Tensor && x.shape[0] === total)) {
    throw invalid(`a batch is tensors with the same number of rows, and at least ${count}.`);
  }
  const sizes = Array.from({ length: count }, (_, i) => Math.floor((total + i) / count));
  return onDevice(CPU, () => {
    const parts = batch.map((x) => split(x, sizes));
    return sizes.map((size, i) => [
      tensor(size / total, { dtype: "float64" }),
      ...parts.map((x) => x[i]),
    ]);
  });
}

export class Trainer implements DataParallelTrainer {
  steps = 0;
  readonly #replicas = new Replicas();
  #variables: Variable[] = [];
  /** Steps and checkpoints take turns. */
  #latest: Promise<unknown> = Promise.resolve();

  private constructor(
    private readonly loss: Loss,
    private readonly options: DataParallelOptions,
    private readonly engines: readonly NativeEngine[],
  ) {}

  static async start(loss: Loss, options: DataParallelOptions): Promise<Trainer> {
    checkOptions(options);
    const trainer = new Trainer(loss, options, options.devices.map(nativeEngineNamed));
    trainer.steps = options.optimizer.build(options.model).iterations.item();
    if (options.checkpoint === undefined) return trainer;
    // A failure before the first checkpoint then has something to return to.
    await ((await findCheckpoint(checkPath(options.checkpoint)))
      ? trainer.restore()
      : trainer.save());
    return trainer;
  }

  step(...batch: Tensor[]): Promise<StepReport> {
    return this.#inTurn(async () => {
      const { checkpoint, checkpointEvery = 100 } = this.options;
      // In the queue of asynchronous calls, no other code sees a variable that is half updated.
      const job = { name: "step", claims: undefined, run: () => this.#step(batch), release() {} };
      const report = await enqueue(job).promise;
      if (++this.steps % checkpointEvery === 0 && checkpoint !== undefined) await this.#save();
      return report;
    });
  }

  save(): Promise<void> {
    return this.#inTurn(() => this.#save());
  }

  restore(): Promise<void> {
    return this.#inTurn(async () => {
      const { model, optimizer } = this.options;
      this.#replicas.clear();
      // There an assignment needs nothing of the old value, which may be lost.
      const { name } = this.engines[0];
      await onDevice(name, () => restoreCheckpoint(this.#folder, { model, optimizer }));
      this.steps = optimizer.iterations.item();
    });
  }

  get #folder(): string {
    const { checkpoint } = this.options;
    if (checkpoint !== undefined) return checkpoint;
    throw invalid("this trainer has no checkpoints. Give dataParallel() a folder as checkpoint.");
  }

  async #save(): Promise<void> {
    const { model, optimizer } = this.options;
    await saveCheckpoint(this.#folder, { model, optimizer });
  }

  #inTurn<T>(action: () => Promise<T>): Promise<T> {
    const turn = this.#latest.then(action);
    this.#latest = turn.catch(() => {});
    return turn;
  }

  /** The loss and all the gradients as one vector, so that one all-reduce serves. */
  readonly #gradients = trace((share: Tensor, ...batch: Tensor[]): Tensor => {
    const tape = new GradientTape();
    const loss = tape.record(() => this.loss(...batch));
    if (!(loss instanceof Tensor) || loss.rank !== 0)
      throw invalid("loss must give a scalar tensor.");
    const variables = (this.#variables = variablesOf(this.options.model, { trainable: true }));
    const gradients = tape.gradient(loss, variables).map((x, i) => x ?? zerosLike(variables[i]));
    const dtype = variables.some((x) => x.dtype === "float64") ? "float64" : "float32";
    return concat(
      [loss, ...gradients].map((x) => x.reshape([-1]).cast(dtype)),
      0,
    ).mul(share.cast(dtype));
  });

  readonly #update = trace((sum: Tensor): Tensor => {
    const variables = this.#variables;
    const [loss, ...parts] = split(sum, [
      1,
      ...variables.map(({ shape }) => sizeOf(shape as number[])),
    ]);
    const gradients = variables.map(({ shape, dtype }, i) =>
      parts[i].reshape(shape as number[]).cast(dtype),
    );
    this.options.optimizer.applyGradients(gradients, variables);
    return loss;
  });

  /** Calls one closure on each device at once, with that replica's variables. */
  *#onEach(closures: readonly Closure[], args: readonly Tensor[][]): Task<EagerTensor[]> {
    const inputs = closures.map((closure, i) =>
      closure.inputsFor(args[i]).map((x) => this.#replicas.inputOn(i, x as EagerTensor)),
    );
    const invocations = closures.map(({ graph }, i) => {
      if (runsWhole(graph, this.engines[i].device()))
        return this.engines[i].invocationOf(graph, inputs[i]);
      throw invalid(
        "a step must be one function of TensorFlow's. Leave withDevice(), to(), captured lists and, " +
          "on CPUs, dilated and grouped convolutions out of the loss.",
      );
    });
    return (yield* invokeTogether(invocations)).flat();
  }

  *#allReduce(parts: EagerTensor[]): Task<EagerTensor[]> {
    const { engines } = this;
    if (engines.length === 1) return parts;
    const names = engines.map(({ name }) => name);
    const task = engines[0].collect({ kind: "reduce", reduction: "sum" }, parts, names);
    if (task) return yield* task;
    throw invalid("the devices must be distinct, and all of this process or all of one cluster.");
  }

  *#step(batch: readonly Tensor[]): Task<StepReport> {
    const start = performance.now();
    const shards = shard(batch, this.engines.length);
    const closures = shards.map(
      ([share, ...rest]) => this.#gradients.concrete(share, ...rest).closure,
    );
    this.options.optimizer.build(this.options.model);
    this.#replicas.refresh();
    try {
      const parts = yield* this.#onEach(closures, shards);
      const computed = performance.now();
      const sums = yield* this.#allReduce(parts);
      const allReduceMs = performance.now() - computed;
      const { closure } = this.#update.concrete(sums[0]);
      const losses = yield* this.#onEach(
        sums.map(() => closure),
        sums.map((sum) => [sum]),
      );
      const loss = losses[0].item();
      this.#replicas.agree();
      for (const each of [...shards.flat(), ...parts, ...sums, ...losses]) each.dispose();
      return { loss, allReduceMs, computeMs: performance.now() - start - allReduceMs };
    } catch (error) {
      this.#replicas.clear();
      throw error;
    }
  }
}
