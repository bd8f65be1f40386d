/** The tasks of a cluster as the replicas that collectives meet. */
import type { Attrs } from "../../abstract/attrs.js";
import { currentContext } from "../../abstract/context.js";
import { CPU, onDevice } from "../../abstract/device-scope.js";
import { isFloat } from "../../abstract/dtype.js";
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { unimplemented } from "../../abstract/errors.js";
import type { Task } from "../../abstract/task.js";
import type { Tensor } from "../../abstract/tensor.js";
import {
  type Collective,
  describeCollective,
  type Peers,
  REPLICA_ID,
} from "../../ops/collective/collectives.js";
import { inferOutputs } from "../../ops/core/inference.js";
import type { Op } from "../../ops/core/op.js";
import { concat, pad, slice, tensor } from "../../ops/functions.js";
import { complete, within } from "../../runtime/fiber.js";
import { withoutScratch } from "../../runtime/scratch-scope.js";
import { COLLECTIVE_DTYPES, Meeting } from "../collectives.js";
import type { NativeDevice } from "../device.js";

/** The one group of all the tasks. */
const GROUP_KEY = 1;

/** Runs one of TensorFlow's collectives on tensors of the same type in every task. */
type Exchange = (collective: Collective, x: Tensor) => Task<Tensor>;

export class ClusterPeers implements Peers {
  readonly #meeting: Meeting;

  constructor(
    private readonly device: NativeDevice,
    private readonly rank: number,
    size: number,
  ) {
    this.#meeting = new Meeting(size, GROUP_KEY);
  }

  run(name: string, inputs: readonly EagerTensor[], attrs: Attrs): EagerTensor[] {
    return complete(this.#onCpu(this.#meet(name, inputs[0], attrs, "blocking")));
  }

  /** Timing decides how asynchronous calls fall among the others, so they meet only each other. */
  start(op: Op, inputs: readonly EagerTensor[], attrs: Attrs): Task<EagerTensor[]> {
    inferOutputs(
      op,
      inputs.map(({ type }) => type),
      attrs,
    );
    return this.#onCpu(this.#meet(op.name, inputs[0], attrs, "asynchronous"));
  }

  /** The ops that pack and unpack what is sent belong to no device's report and no policy. */
  *#onCpu(task: Task<Tensor>): Task<EagerTensor[]> {
    const { root } = currentContext();
    const around = <T>(step: () => T): T =>
      withoutScratch(() => onDevice(CPU, () => root.run(step)));
    return [(yield* within(around, task)) as EagerTensor];
  }

  *#meet(name: string, x: EagerTensor, attrs: Attrs, channel: string): Task<Tensor> {
    if (name === REPLICA_ID) return tensor(this.rank, { dtype: "int32" });
    const { size } = this.#meeting;
    const collective = describeCollective(name, attrs, size);
    if (size === 1) return x.alias();
    if (x.dtype === "uint64" && attrs.reduction === "max") {
      throw unimplemented("tasks have no maximum of uint64. Use cast().");
    }
    const exchange: Exchange = (each, part) => this.#exchange(each, part as EagerTensor, channel);
    return yield* collective.kind === "gather"
      ? gather(x, this.rank, exchange)
      : exchange(collective, x);
  }

  *#exchange(collective: Collective, x: EagerTensor, channel: string): Task<Tensor> {
    if (x.size === 0) return x.alias();
    const isSent = COLLECTIVE_DTYPES.includes(x.dtype);
    const input = isSent ? x : (x.cast(isFloat(x.dtype) ? "float32" : "int64") as EagerTensor);
    const isSource = collective.kind === "broadcast" && collective.source === this.rank;
    const part = { device: this.device, input, isSource };
    const [result] = yield* this.#meeting.hold(collective, [part], channel);
    return isSent ? result : result.cast(x.dtype);
  }
}

/** TensorFlow gathers equal shapes only, and in an order of its own. */
function* gather(x: EagerTensor, rank: number, exchange: Exchange): Task<Tensor> {
  const [rows, ...rest] = x.type.shape;
  const own = tensor([[rank, rows]], { dtype: "int32" });
  const table = (yield* exchange({ kind: "gather" }, own)).toArray() as number[][];
  const most = Math.max(...table.map(([, count]) => count));
  const padded = rows === most ? x : pad(x, [[0, most - rows], ...rest.map(() => [0, 0])]);
  const all = yield* exchange({ kind: "gather" }, padded);
  if (all.size === 0)
    return all.reshape([table.reduce((sum, [, count]) => sum + count, 0), ...rest]);
  if (table.every(([sender, count], i) => sender === i && count === most)) return all;
  const parts: Tensor[] = [];
  table.forEach(([sender, count], i) => {
    parts[sender] = slice(all, [i * most, ...rest.map(() => 0)], [count, ...rest]);
  });
  return concat(parts, 0);
}
