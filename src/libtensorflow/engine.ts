/** Executes ops and calls on one of TensorFlow's devices. */
import type { Attrs } from "../abstract/attrs.js";
import { CPU } from "../abstract/device-scope.js";
import { isDense, type TypedArray } from "../abstract/dtype.js";
import { Cell, EagerTensor } from "../abstract/eager-tensor.js";
import { blame, TraceFnError } from "../abstract/errors.js";
import { idOf } from "../abstract/identity.js";
import { Lru } from "../abstract/lru.js";
import { atPosition } from "../abstract/source-position.js";
import { Storage } from "../abstract/storage.js";
import type { Task } from "../abstract/task.js";
import type { PlacedNode } from "../lowering/place.js";
import { attrsKey } from "../ops/core/attr.js";
import { inferOutputs } from "../ops/core/inference.js";
import type { Op } from "../ops/core/op.js";
import { handleUseOf } from "../proto/handles.js";
import { detour } from "../runtime/detours.js";
import { hostOf } from "../runtime/eager-context.js";
import { type Collective, type Engine, engineNamed } from "../runtime/engine.js";
import { staticTypes } from "../runtime/executor.js";
import { isRecording, notePlacement, takeDetour } from "../runtime/placement.js";
import { calleeOf, checkArguments } from "../tracing/call.js";
import {
  constantOf,
  type Graph,
  type GraphParts,
  graphsOf,
  interpret,
  xlaGraphs,
} from "../tracing/graph.js";
import { collect } from "./collectives.js";
import type { NativeDevice } from "./device.js";
import { functionsOf, located, type NativeFunction } from "./functions.js";
import { type Invocation, invoke, invokeTogether } from "./invocation.js";
import { Opaque } from "./room.js";
import type { Callable } from "./session.js";
import { isBeyondKernels, isForeign, isOwnOp, runsWhole, split } from "./split.js";

const MAX_CACHED_OPS = 1024;
const [NONE, FIRST] = [new Set<number>(), new Set([0])];

/** How TensorFlow says, before anything runs, that it has no kernel for an op's dtypes. */
const NO_KERNEL =
  /Could not find device for node|No OpKernel was registered|No registered '\w+' OpKernel|is not in the list of allowed values|Op type not registered/;

function lacksKernel(error: unknown): boolean {
  return error instanceof TraceFnError && NO_KERNEL.test(error.reason);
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
    if (!callee || this.#programOf(callee) !== null) return this.execute(op, inputs, attrs);
    const invocation = this.invocationOf(callee, inputs);
    try {
      return (yield* invokeTogether([invocation]))[0];
    } catch (error) {
      return this.#recover(error, callee, invocation);
    }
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
  invocationOf(graph: Graph, inputs: readonly EagerTensor[]): Invocation {
    checkArguments(
      graph,
      inputs.map(({ type }) => type),
    );
    const device = this.device();
    const callable = functionsOf(device.session).entryFor(graph);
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

  #call(graph: Graph, inputs: readonly EagerTensor[]): EagerTensor[] {
    const program = this.#programOf(graph);
    if (program) {
      checkArguments(
        graph,
        inputs.map(({ type }) => type),
      );
      return this.#interpret(program, inputs);
    }
    const invocation = this.invocationOf(graph, inputs);
    try {
      const results = invoke(invocation);
      if (isRecording())
        notePlacement(
          this.name,
          graph.nodes.filter((node) => !constantOf(node)),
        );
      return results;
    } catch (error) {
      return this.#recover(error, graph, invocation);
    }
  }

  /** A function with an op that lacks a kernel runs node by node, so that the CPU can take that. */
  #recover(error: unknown, graph: Graph, { callable, inputs }: Invocation): EagerTensor[] {
    if (!lacksKernel(error) || xlaGraphs.has(graph))
      throw located(error, callable as NativeFunction);
    this.#programs.set(graph, graph);
    return this.#interpret(graph, inputs);
  }

  #interpret(program: GraphParts, args: readonly EagerTensor[]): EagerTensor[] {
    const made: EagerTensor[] = [];
    const step = (node: PlacedNode, inputs: EagerTensor[]): EagerTensor[] => {
      const { op, attrs, device = this.name, position } = node;
      try {
        const outputs = atPosition(position, () => engineNamed(device).execute(op, inputs, attrs));
        made.push(...outputs);
        return outputs;
      } catch (error) {
        throw blame(error, op.name);
      }
    };
    try {
      return interpret(program, args, step).map((result) => result.alias());
    } finally {
      for (const tensor of made) tensor.dispose();
    }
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
    const written = cell && op.effect === "writes" ? FIRST : NONE;
    try {
      const outputs = invoke({ device, callable, inputs, written, resultTypes, nodes: [node] });
      if (isRecording()) notePlacement(this.name, [{ op, inputs, attrs, outputs }]);
      return outputs;
    } catch (error) {
      if (isNative || !lacksKernel(error)) throw error;
      return executeOnCpu(op, inputs, attrs);
    }
  }

  #bring(tensor: EagerTensor): EagerTensor {
    return new EagerTensor(tensor.type, this.device().bring(tensor).retain());
  }
}
