/** The public functions of clusters. Their code loads when they are first called. */
import { describeValue, invalid } from "../../abstract/errors.js";
import { asyncApi } from "../../abstract/public.js";
import type { Tensor } from "../../abstract/tensor.js";
import { checkTrust } from "./trust.js";
import type {
  Cluster,
  ClusterSpec,
  ClusterTask,
  ConnectOptions,
  DataParallelOptions,
  DataParallelTrainer,
  JoinOptions,
} from "./types.js";

export type * from "./types.js";

/** Makes the devices of running workers usable. Without a spec, it takes the one in `TF_CONFIG`. */
export const connectCluster = asyncApi(
  "connectCluster",
  "spec, { trustedNetwork, timeoutMs, startupTimeoutMs, address, keepAliveMs, isolate }",
  (spec?: ClusterSpec, options: ConnectOptions = {}): Promise<Cluster> => {
    checkTrust(options.trustedNetwork);
    return import("./connect.js").then(({ connect }) => connect(spec, options));
  },
);

/** Makes this process one task of a cluster in which every task runs the same program. */
export const joinCluster = asyncApi(
  "joinCluster",
  "spec, { trustedNetwork, timeoutMs, startupTimeoutMs, job, task }",
  (spec?: ClusterSpec, options: JoinOptions = {}): Promise<ClusterTask> => {
    checkTrust(options.trustedNetwork);
    return import("./join.js").then(({ join }) => join(spec, options));
  },
);

/** Trains a copy of a model on each device. `loss` gives the mean over the examples that it gets. */
export const dataParallel = asyncApi(
  "dataParallel",
  "loss, { model, optimizer, devices, checkpoint, checkpointEvery }",
  (
    loss: (...batch: Tensor[]) => Tensor,
    options: DataParallelOptions,
  ): Promise<DataParallelTrainer> => {
    if (typeof loss !== "function") {
      throw invalid(`loss must be a function, not ${describeValue(loss)}.`);
    }
    return import("./data-parallel.js").then(({ Trainer }) => Trainer.start(loss, options));
  },
);
