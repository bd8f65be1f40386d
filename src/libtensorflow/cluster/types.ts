/** The public types of clusters. */
import type { Tensor } from "../../abstract/tensor.js";
import type { Collectives } from "../../ops/collective/collectives.js";
import type { TensorLike } from "../../ops/core/call.js";
import type { Optimizer } from "../../training/optimizer.js";

/** For each job, the `"host:port"` of its tasks: in order, or by their numbers. */
export type ClusterSpec = Readonly<
  Record<string, readonly string[] | Readonly<Record<number, string>>>
>;

interface NetworkOptions {
  /** Must be true: this process will listen on every interface, and authenticate no one. */
  trustedNetwork?: boolean;
  /** After how much silence a task counts as dead. The default is 10 s. */
  timeoutMs?: number;
  /** For how long to keep trying tasks that are not up yet. The default is 60 s. */
  startupTimeoutMs?: number;
}

export interface ConnectOptions extends NetworkOptions {
  /** The `"host:port"` at which workers reach this process. The default takes a free port. */
  address?: string;
  /** How long workers keep this client's tensors after it has vanished. The default is 10 min. */
  keepAliveMs?: number;
  /** Keeps this client's named variables apart from those of other clients. */
  isolate?: boolean;
}

export interface JoinOptions extends NetworkOptions {
  /** This process's job and its number in that. The defaults come from `TF_CONFIG`. */
  job?: string;
  task?: number;
}

/** A variable that lives on a worker under a name, where other clients may change it. */
export interface SharedVariable {
  read(): Tensor;
  assign(value: TensorLike): void;
  assignAdd(delta: TensorLike): void;
}

export interface Cluster {
  /** The full names of the workers' devices, for `withDevice`. */
  readonly devices: readonly string[];
  /** For each task's name, whether it answers. */
  checkAlive(): Promise<Record<string, boolean>>;
  /** Adds and removes tasks, and takes up those that restarted. The others keep their tensors. */
  update(spec?: ClusterSpec): Promise<void>;
  /** The variable of that name on a device, by default the first. `initial` fills a new one. */
  sharedVariable(name: string, initial: TensorLike, options?: { device?: string }): SharedVariable;
  /** Gives up the devices, and the tensors on them. */
  close(): void;
}

/** One of several processes that run the same program. All must make the same calls in turn. */
export interface ClusterTask extends Collectives {
  /** Its place among all the tasks, from 0. */
  readonly rank: number;
  readonly size: number;
  /** Where its collectives run and leave their results. */
  readonly device: string;
}

export interface DataParallelOptions {
  /** What holds the variables. */
  model: object;
  optimizer: Optimizer;
  /** TensorFlow's devices, one for each replica. */
  devices: readonly string[];
  /** A folder. Training starts from its latest checkpoint, if it has one. */
  checkpoint?: string;
  /** After how many steps a checkpoint is written. The default is 100. */
  checkpointEvery?: number;
}

export interface StepReport {
  /** Over the whole batch. */
  readonly loss: number;
  /** Sending the shards, their gradients, and the update. */
  readonly computeMs: number;
  readonly allReduceMs: number;
}

export interface DataParallelTrainer {
  /** How many steps the model has taken, those before its checkpoint included. */
  readonly steps: number;
  /** Cuts each tensor along its first axis, and takes one step on the mean of the gradients. */
  step(...batch: Tensor[]): Promise<StepReport>;
  /** Writes a checkpoint now. */
  save(): Promise<void>;
  /** Returns to the latest checkpoint. */
  restore(): Promise<void>;
}
