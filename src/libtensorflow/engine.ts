/** Executes ops and calls on one of TensorFlow's devices. */
import type { Attrs } from "../abstract/attrs.js";
import { CPU } from "../abstract/device-scope.js";
import { isDense, type TypedArray } from "../abstract/dtype.js";
import { Cell, EagerTensor } from "../abstract/eager-tensor.js";
import { TraceFnError } from "../abstract/errors.js";
import { idOf } from "../abstract/identity.js";
import { Lru } from "../abstract/lru.js";
import { Storage } from "../abstract/storage.js";
import type { Task } from "../abstract/task.js";
import type { Collective } from "../ops/collective/collectives.js";
import { attrsKey } from "../ops/core/attr.js";
import { inferOutputs } from "../ops/core/inference.js";
import type { Op } from "../ops/core/op.js";
import { handleUseOf } from "../proto/handles.js";
import { controlFlow, executeOn } from "../runtime/async-executor.js";
import { mayBeCancelled } from "../runtime/call-queue.js";
import { detour } from "../runtime/detours.js";
import { hostOf } from "../runtime/eager-context.js";
import { type Engine, engineNamed } from "../runtime/engine.js";
import { staticTypes } from "../runtime/executor.js";
import { complete } from "../runtime/fiber.js";
import { isRecording, notePlacement, takeDetour } from "../runtime/placement.js";
import { walk } from "../runtime/walk.js";
import { calleeOf, checkArguments } from "../tracing/call.js";
import { constantOf, type Graph, type GraphParts, graphsOf } from "../tracing/graph.js";
import { collect } from "./collectives.js";
import type { NativeDevice } from "./device.js";
import { functionsOf, located, type NativeFunction } from "./functions.js";
import { type Invocation, invoke, invokeTogether } from "./invocation.js";
import { Opaque } from "./room.js";
import type { Callable } from "./session.js";
import { isBeyondKernels, isOwnOp, runsWhole, split } from "./split.js";
import { hasCompiledLoop, hasLooseCondition, isCompiled, isForeign } from "./traits.js";

const MAX_CACHED_OPS = 1024;
const NONE: ReadonlySet<number> = new Set();

/** How TensorFlow says, before anything runs, that it has no kernel for an op's dtypes. */
const NO_KERNEL =
  /Could not find device for node|No OpKernel was registered|No registered '\w+' OpKernel|is not in the list of allowed values|Op type not registered/;

function lacksKernel(error: unknown): boolean {
  return error instanceof TraceFnError && NO_KERNEL.test(error.reason);
}

/** A kernel says only as it runs that it does not take a rank or a layout. */
function exceedsKernel(error: unknown): boolean {
  if (!(error instanceof TraceFnError)) return false;
  return error.code === "UNIMPLEMENTED" || /only supports? /.test(error.reason);
}

/** Whether a function that failed so can run again node by node, and repeat no effect. */
function canStartOver(graph: Graph, error: unknown): boolean {
  if (isCompiled(graph)) return false;
  if (graph.effect !== "writes") return lacksKernel(error) || exceedsKernel(error);
  return lacksKernel(error) && !hasLooseCondition(graph);
}

function executeOnCpu(op: Op, inputs: readonly EagerTensor[], attrs: Attrs): EagerTensor[] {
  const way = detour(CPU, "libtensorflow has no kernel for it", true);
  return takeDetour(way, { op }, () => engineNamed(CPU).execute(op, inputs, attrs));
}

export class NativeEngine implements Engine {
  readonly #runOnHost = hostOf(this);
  /** Null for a graph that runs whole, as one function. */
  readonly #programs = new WeakMap<Graph, GraphParts | null>();
  readonly #ops = new Lru<string, Callable>(MAX_CACHED_OPS);

  constructor(
    readonly name: string,
    /** Asked each time, since a reset or a new connection replaces the device behind a name. */
    readonly device: () => NativeDevice,
  ) {}

  store(array: TypedArray, isSpare: boolean): Storage {
    const storage = Storage.of(isSpare ? array : array.slice());
    storage.home = this.device();
    return storage;
  }

  execute(op: Op, inputs: readonly EagerTensor[], attrs: Attrs): EagerTensor[] {
    const callee = calleeOf(op.name, attrs);
    return callee ? this.#call(callee, inputs) : this.#executeOp(op, inputs, attrs);
  }

  *executeAsync(op: Op, inputs: readonly EagerTensor[], attrs: Attrs): Task<EagerTensor[]> {
    const callee = calleeOf(op.name, attrs);
    if (callee) return yield* this.#callAsync(callee, inputs);
    const task = controlFlow(op, inputs, attrs, (graph, args) => this.#callAsync(graph, args));
    if (task === undefined) return this.execute(op, inputs, attrs);
    inferOutputs(op, staticTypes(op, inputs), attrs);
    return yield* task;
  }

  collect(
    collective: Collective,
    inputs: readonly EagerTensor[],
    names: readonly string[],
  ): Task<EagerTensor[]> | undefined {
    const engines = names.map(engineNamed);
    if (!engines.every((engine) => engine instanceof NativeEngine)) return undefined;
    return collect(
      collective,
      inputs,
      engines.map((engine) => engine.device()),
    );
  }

  /** The call of a graph that `runsWhole`. */
  invocationOf(graph: Graph, inputs: readonly EagerTensor[], mayWrap = false): Invocation {
    checkArguments(
      graph,
      inputs.map(({ type }) => type),
    );
    const device = this.device();
    const compilesLoops = !(mayBeCancelled() && hasCompiledLoop(graph));
    const functions = functionsOf(device.session, { compilesLoops });
    const callable =
      mayWrap && device.isHost ? functions.blockingEntryFor(graph) : functions.entryFor(graph);
    const written = graph.effect === "writes" ? handleUseOf(graph).pinned : NONE;
    return {
      device,
      callable,
      inputs,
      written,
      resultTypes: graph.resultTypes,
      nodes: graph.nodes,
    };
  }

  #programOf(graph: Graph): GraphParts | null {
    let program = this.#programs.get(graph);
    if (program === undefined) {
      program = runsWhole(graph, this.device()) ? null : split(graph, this.device());
      this.#programs.set(graph, program);
    }
    return program;
  }

  #call(graph: Graph, inputs: readonly EagerTensor[], mayWrap = true): EagerTensor[] {
    if (this.#programOf(graph) === null) {
      const invocation = this.invocationOf(graph, inputs, mayWrap);
      try {
        const results = invoke(invocation);
        if (isRecording())
          notePlacement(
            this.name,
            graph.nodes.filter((node) => !constantOf(node)),
          );
        return results;
      } catch (error) {
        // Only the plain call says which op failed.
        const isVague = invocation.callable.isWrapped && graph.effect !== "writes";
        if (isVague) return this.#call(graph, inputs, false);
        this.#takeApart(graph, error, invocation);
      }
    }
    return complete(this.#runInParts(graph, inputs, false));
  }

  *#callAsync(graph: Graph, inputs: readonly EagerTensor[]): Task<EagerTensor[]> {
    if (this.#programOf(graph) === null) {
      const invocation = this.invocationOf(graph, inputs);
      try {
        return (yield* invokeTogether([invocation]))[0];
      } catch (error) {
        this.#takeApart(graph, error, invocation);
      }
    }
    return yield* this.#runInParts(graph, inputs, true);
  }

  /** Makes a function run node by node, so that the CPU can take one. Throws if that is no cure. */
  #takeApart(graph: Graph, error: unknown, { callable }: Invocation): void {
    if (!canStartOver(graph, error)) throw located(error, callable as NativeFunction);
    this.#programs.set(graph, graph);
  }

  #runInParts(graph: Graph, args: readonly EagerTensor[], mayPause: boolean): Task<EagerTensor[]> {
    checkArguments(
      graph,
      args.map(({ type }) => type),
    );
    return walk(this.#programOf(graph)!, args, ({ op, attrs, device = this.name }, inputs) =>
      executeOn(engineNamed(device), op, inputs, attrs, mayPause),
    );
  }

  #executeOp(op: Op, inputs: readonly EagerTensor[], attrs: Attrs): EagerTensor[] {
    const types = staticTypes(op, inputs);
    const resultTypes = inferOutputs(op, types, attrs);
    const cell = inputs[0]?.payload instanceof Cell ? inputs[0].payload : undefined;
    if (cell && op.name === "ReadVariableOp") return [this.#bring(cell.value)];
    if (cell && op.name === "AssignVariableOp") return (cell.replace(this.#bring(inputs[1])), []);

    const isAllDense = [...types, ...resultTypes].every(({ dtype }) => isDense(dtype));
    const isNative = isForeign(op) || inputs.some(({ payload }) => payload instanceof Opaque);
    const isPlain = isAllDense && inputs.length > 0 && graphsOf({ attrs }).length === 0;
    if (op.run && !isNative && (!isPlain || isOwnOp({ op, attrs }))) {
      return this.#runOnHost(() => op.run!(inputs, attrs) as EagerTensor[]);
    }
    if (isOwnOp({ op, attrs })) return engineNamed(CPU).execute(op, inputs, attrs);

    const device = this.device();
    const node = { op, attrs, inputs, outputs: resultTypes.map((type) => ({ type })) };
    if (isBeyondKernels(device, node)) return executeOnCpu(op, inputs, attrs);
    const key = [idOf(device.session), op.name, attrsKey(attrs), types.map((x) => x.dtype)].join(
      " ",
    );
    const callable =
      this.#ops.get(key) ??
      this.#ops.set(key, functionsOf(device.session).opFor(op, attrs, types, resultTypes));
    const written = op.effect === "writes" ? new Set(inputs.keys()) : NONE;
    try {
      const outputs = invoke({ device, callable, inputs, written, resultTypes, nodes: [node] });
      if (isRecording()) notePlacement(this.name, [{ op, inputs, attrs, outputs }]);
      return outputs;
    } catch (error) {
      if (isNative || !(lacksKernel(error) || exceedsKernel(error))) throw error;
      return executeOnCpu(op, inputs, attrs);
    }
  }

  #bring(tensor: EagerTensor): EagerTensor {
    return new EagerTensor(tensor.type, this.device().bring(tensor).retain());
  }
}
