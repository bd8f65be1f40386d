/** What runs when a module is imported. It is to a module what `src/index.ts` is to the library. */
import { currentContext, setDefaultContext } from "../../abstract/context.js";
import { Cell, EagerTensor } from "../../abstract/eager-tensor.js";
import { allocateElements } from "../../abstract/elements.js";
import { blame, describeValue, invalid, TraceFnError, warn } from "../../abstract/errors.js";
import { sizeOf } from "../../abstract/shape.js";
import { Storage } from "../../abstract/storage.js";
import type { TensorType } from "../../abstract/tensor-type.js";
import type { Plan } from "../../kernel-ir/plan.js";
import type { Variable } from "../../ops/state/variable.js";
import { EagerContext, setDevice } from "../../runtime/eager-context.js";
import { callGraph } from "../../tracing/call.js";
import type { Graph } from "../../tracing/graph.js";
import { machine, wasmDevice } from "../../wasm-kernels/device.js";
import { code } from "./code.js";
import { buildGraph, buildTensors, type Description } from "./description.js";
import type { Opening } from "./opening.js";
import { hasThreads, prepareBuiltIns, readPart } from "./platform.js";
import { loadForFirstCall } from "./straight.js";
import { fromPlain, type PlainTensor, toPlain } from "./values.js";
import { fitStep } from "./variants.js";

const MAX_THREADS = 256;
/** Interpreting this many turns takes some milliseconds. */
const NOTICEABLE_TURNS = 2 ** 15;

export interface Parts {
  readonly description: Description;
  readonly openings: readonly Opening[];
  readonly wasm: URL;
  readonly wasmBytes: number;
  readonly weights: URL;
  readonly worker: string;
  /** Linked only into a module that draws random numbers. */
  readonly randomState?: () => Variable;
}

export interface PlainVariable {
  read(): PlainTensor;
  assign(value: unknown): void;
}

export interface Exports {
  call(...args: unknown[]): unknown;
  readonly variables: Readonly<Record<string, PlainVariable>>;
}

/** The size of the largest loop that was planned for the interpreter during this call. */
let interpretedTurns = 0;
let hasWarned = false;

function fitPlan(plan: Plan, names: readonly string[]): Plan {
  const steps = plan.steps.map((step) => {
    if (step.kind !== "loop") return step;
    const fitted = fitStep(step, names);
    if (!fitted) interpretedTurns = Math.max(interpretedTurns, sizeOf(step.sizes));
    return fitted ?? step;
  });
  return { ...plan, steps };
}

function warnIfSlow({ name }: Graph, args: readonly EagerTensor[]): void {
  if (interpretedTurns < NOTICEABLE_TURNS || hasWarned) return;
  hasWarned = true;
  const shapes = JSON.stringify(args.map(({ shape }) => shape));
  warn(
    `${name} lacks a kernel for this call, which is slow. Compile it with --shapes '${shapes}'.`,
  );
}

/** A variable of the module. Without a first value, it can be used only once it is assigned. */
class State {
  readonly handle: EagerTensor;
  readonly #cell: Cell;
  #isSet: boolean;

  constructor(
    readonly name: string,
    private readonly type: TensorType,
    value: EagerTensor | undefined,
  ) {
    this.#isSet = value !== undefined;
    const blank = new EagerTensor({ ...type, shape: [0] }, Storage.of(allocateElements("bool", 0)));
    this.#cell = new Cell(value ?? blank, name, false);
    this.handle = new EagerTensor({ dtype: "resource", shape: [], contents: [type] }, this.#cell);
  }

  expectValue(): void {
    if (this.#isSet) return;
    const reason = `an export holds no value for the variable ${JSON.stringify(this.name)}. Give it one with variables[name].assign().`;
    throw new TraceFnError("FAILED_PRECONDITION", reason);
  }

  readonly face: PlainVariable = {
    read: () => (this.expectValue(), toPlain(this.#cell.value)),
    assign: (value) => {
      this.#cell.replace(fromPlain(value, this.type, `the value of ${JSON.stringify(this.name)}`));
      this.#isSet = true;
    },
  };
}

/** The arguments in order, whether they came so or in one object with these keys. */
function flatten(args: unknown[], names: readonly string[], isKeyed: boolean): unknown[] {
  const list = names.join(", ");
  if (!isKeyed) {
    if (args.length === names.length) return args;
    throw invalid(`it takes (${list}), but was given ${args.length} arguments.`);
  }
  const [given = {}] = args as Record<string, unknown>[];
  const isObject = Object.prototype.toString.call(given) === "[object Object]";
  const keys = isObject ? Object.keys(given) : [];
  const isRight = keys.length === names.length && names.every((name) => keys.includes(name));
  if (args.length <= 1 && isObject && isRight) return names.map((name) => given[name]);
  const got = isObject ? `{ ${keys.join(", ")} }` : describeValue(given);
  throw invalid(`it takes one object, { ${list} }, but was given ${got}.`);
}

export async function start(parts: Parts): Promise<Exports> {
  const { description, openings, worker } = parts;
  await prepareBuiltIns();
  const [bytes, weights] = await Promise.all([
    readPart(parts.wasm, parts.wasmBytes),
    readPart(parts.weights, description.weightBytes),
  ]);
  const module = new WebAssembly.Module(bytes);
  Object.assign(code, { bytes, module, worker, openings, isFirstCall: true });
  const kernels = WebAssembly.Module.exports(module).map(({ name }) => name);
  setDevice({
    ...wasmDevice,
    load: (plan) => (code.isFirstCall ? loadForFirstCall : wasmDevice.load)(fitPlan(plan, kernels)),
  });
  setDefaultContext(new EagerContext());

  const tensors = buildTensors(description, weights);
  const graph = (code.entry = buildGraph(description, tensors));
  const { keys } = description;
  const count = graph.parameters.length - description.state.length;
  const names = keys?.inputs ?? graph.parameters.slice(0, count).map(({ name }) => name);
  const states: State[] = [];
  const handles = description.state.map((entry, i) => {
    if (entry === "random") return parts.randomState!().handle;
    const [type] = graph.parameterTypes[count + i].contents!;
    states.push(new State(entry.name, type, tensors[entry.value ?? -1]?.alias()));
    return states[states.length - 1].handle;
  });

  function call(...args: unknown[]): unknown {
    const inputs: EagerTensor[] = [];
    let outputs: EagerTensor[] = [];
    try {
      flatten(args, names, keys !== undefined).forEach((arg, i) => {
        inputs.push(fromPlain(arg, graph.parameterTypes[i], `the argument ${names[i]}`));
      });
      for (const state of states) state.expectValue();
      interpretedTurns = 0;
      outputs = callGraph(currentContext(), graph, [...inputs, ...handles]) as EagerTensor[];
      code.isFirstCall = false;
      warnIfSlow(graph, inputs);
      const results = outputs.map(toPlain);
      if (keys) return Object.fromEntries(keys.outputs.map((key, i) => [key, results[i]]));
      return results.length === 1 ? results[0] : results;
    } catch (error) {
      throw blame(error, graph.name);
    } finally {
      for (const tensor of [...inputs, ...outputs]) tensor.dispose();
    }
  }
  return { call, variables: Object.fromEntries(states.map(({ name, face }) => [name, face])) };
}

export function configure(settings: { threads?: number } = {}): { threads: number } {
  const { pool } = machine();
  const { threads = pool.threads, ...others } = Object(settings) as typeof settings;
  const isCount = Number.isInteger(threads) && threads >= 1 && threads <= MAX_THREADS;
  if (!isCount || typeof settings !== "object" || Object.keys(others).length > 0) {
    throw invalid(`configure() takes { threads }, an integer from 1 to ${MAX_THREADS}.`);
  }
  if (hasThreads()) pool.threads = threads;
  return { threads: pool.threads };
}
