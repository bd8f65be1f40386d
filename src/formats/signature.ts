/** From the part of a graph between some tensors to a function of named tensors. */
import { currentContext } from "../abstract/context.js";
import { blame, invalid, TraceFnError, unimplemented } from "../abstract/errors.js";
import { atPosition } from "../abstract/source-position.js";
import { TensorSpec, type TensorType } from "../abstract/tensor-type.js";
import type { Tensor } from "../abstract/tensor.js";
import type { TensorLike } from "../ops/core/call.js";
import { harmless, quote } from "../proto/names.js";
import type { NodeDef } from "../proto/schema.js";
import { asConcreteFunction, type Closure } from "../tracing/concrete-function.js";
import { showPath } from "./file-system/errors.js";
import { basename } from "./file-system/path.js";
import { GraphBody, type Port } from "./graph/body.js";
import { traceRoutine } from "./graph/control.js";
import { defaultOutputs, type Endpoint, typeOfFeed } from "./graph/endpoints.js";
import { type Attribution, Interpreter } from "./graph/interpreter.js";
import { checkSupported, type Survey, survey } from "./graph/survey.js";
import type { Signature } from "./model.js";
import { conformInputs, type NamedInput, nameResults } from "./named-tensors.js";
import { type Declaration, errorIn, type ModelSource } from "./source.js";

interface Input extends NamedInput {
  readonly node: NodeDef;
}

/** An error in a loaded function names the user's line if the model has it, and else its node. */
export function attributionTo(path: string): Attribution {
  const file = showPath(basename(path));
  return (node, action) =>
    atPosition(node.position ?? `the node ${quote(node.name)} of ${file}`, action);
}

function isPlaceholder({ op }: NodeDef): boolean {
  return op === "Placeholder";
}

/** A signature in the making. What goes wrong with it stays with it, and spares the others. */
export class SignatureBuilder {
  /** Undefined if the graph is not whole. */
  survey: Survey | undefined;
  error: TraceFnError | undefined;
  readonly #body: GraphBody;
  readonly #takesPlaceholders: boolean;
  #inputs: readonly Input[] = [];
  #outputs: readonly Endpoint[] = [];
  #targets: readonly Port[] = [];

  constructor(
    readonly name: string,
    declaration: Declaration,
    private readonly source: ModelSource,
  ) {
    this.#body = new GraphBody(source.graph.nodes);
    this.#takesPlaceholders = declaration.inputs === undefined;
    this.#attempt(() => this.#prune(declaration));
  }

  /** The graph must have its variables by now. */
  build(): Signature {
    const closure = this.error ? undefined : this.#attempt(() => this.#trace());
    const specs = (pairs: (readonly [string, TensorType])[]): Record<string, TensorSpec> =>
      Object.fromEntries(pairs.map(([key, type]) => [key, new TensorSpec(type.shape, type.dtype)]));
    const outputs = this.#outputs.flatMap(({ key, declared }, i) => {
      const type = closure?.graph.resultTypes[i] ?? declared;
      return type ? [[key, type] as const] : [];
    });
    const description = {
      inputSpecs: specs(this.#inputs.map(({ key, type }) => [key, type])),
      outputSpecs: specs(outputs),
      unsupportedOps: this.survey?.unsupportedOps ?? [],
      error: this.error,
    };
    const fn = closure ? this.#callable(closure) : refusing(this.name, this.error!, description);
    return Object.assign(fn, description);
  }

  #attempt<T>(action: () => T): T | undefined {
    try {
      return action();
    } catch (error) {
      if (!(error instanceof TraceFnError)) throw error;
      const place = this.source.signatures.size > 1 ? `in the signature ${quote(this.name)}: ` : "";
      this.error = errorIn(this.source.path, error, place);
      return undefined;
    }
  }

  #prune({ inputs, outputs }: Declaration): void {
    const [{ graph }, body] = [this.source, this.#body];
    const byName = (tensor: string): Endpoint => ({ key: tensor, tensor });
    this.#outputs = outputs ?? defaultOutputs(graph).map(byName);
    if (!outputs && this.#outputs.length === 0) {
      // A cycle has no end, and is the better explanation.
      body.ancestorsOf(Array.from(graph.nodes.values(), (node) => ({ node, index: 0 })));
      throw invalid("the graph has no evident result. Name the tensors to compute in outputs.");
    }
    const feeds = inputs ?? this.#placeholders().map(({ name }) => this.#endpointOf(name));
    const composite = [...feeds, ...this.#outputs].find(({ tensor }) => tensor === "");
    if (composite) throw unimplemented(`${quote(composite.key)} is a sparse or ragged tensor.`);
    const nodes = feeds.map(({ tensor }) => body.feed(tensor));
    this.#targets = this.#outputs.map(({ tensor }) => body.portOf(tensor));
    this.survey = survey(graph, body, this.#targets);
    try {
      this.#inputs = feeds.map((feed, i) => {
        const type = typeOfFeed(graph, body.originalPortOf(feed.tensor), feed);
        return { key: feed.key, fallback: feed.fallback, type, node: nodes[i] };
      });
    } finally {
      // The list of ops says more than a complaint about one input's dtype.
      checkSupported(this.survey);
    }
  }

  /** Those that the outputs need, in the file's order. */
  #placeholders(): NodeDef[] {
    const { nodes } = this.source.graph;
    const whole = new GraphBody(nodes);
    const needed = new Set(whole.ancestorsOf(this.#outputs.map((y) => whole.portOf(y.tensor))));
    return [...nodes.values()].filter((node) => isPlaceholder(node) && needed.has(node));
  }

  /** A SavedModel's placeholders keep the names that its signature gives them. */
  #endpointOf(tensor: string): Endpoint {
    const { format, aliases = [] } = this.source;
    const alias = aliases.find((other) => other.tensor === `${tensor}:0`);
    return format === "SavedModel" && alias ? alias : { key: tensor, tensor };
  }

  #trace(): Closure {
    const { graph, path } = this.source;
    const interpreter = new Interpreter(graph, this.survey!, attributionTo(path));
    const inputs = this.#inputs;
    return traceRoutine(
      harmless(this.name),
      inputs.map(({ key, type }) => [harmless(key), type]),
      (args) =>
        interpreter.run(
          this.#body,
          this.#targets,
          inputs.map((x, i) => [x.node, args[i]]),
        ),
    );
  }

  #callable(closure: Closure): Omit<Signature, keyof Description> & Call {
    const [inputs, keys] = [this.#inputs, this.#outputs.map(({ key }) => key)];
    // TF.js has one integer dtype, so its users pass int32 whatever the graph says.
    const castsIntegers = this.source.format === "TF.js";
    const placeholders = [...this.source.graph.nodes.values()].filter(isPlaceholder);
    const spare = new Set(this.#takesPlaceholders ? placeholders.map(({ name }) => name) : []);
    const call: Call = (given = {}) => {
      let args: Tensor[];
      try {
        args = conformInputs(inputs, given, { castsIntegers, spare });
      } catch (error) {
        throw blame(error, closure.graph.name);
      }
      return nameResults(keys, closure.invoke(currentContext(), args));
    };
    const inputKeys = inputs.map(({ key }) => key);
    return asConcreteFunction(closure, call, () => ({ inputKeys, outputKeys: keys }));
  }
}

type Call = (inputs?: Readonly<Record<string, TensorLike>>) => Record<string, Tensor>;
type Description = Pick<Signature, "inputSpecs" | "outputSpecs" | "unsupportedOps" | "error">;

/** Stands in for a signature that cannot run: calling, exporting or saving it says why. */
function refusing(
  name: string,
  { code, reason, location }: TraceFnError,
  { inputSpecs, outputSpecs }: Description,
): Omit<Signature, keyof Description> & Call {
  const refuse = (): never => {
    throw new TraceFnError(code, reason, { location });
  };
  return Object.defineProperties(() => refuse(), {
    name: { value: harmless(name) },
    inputs: { value: Object.values(inputSpecs) },
    outputs: { value: Object.values(outputSpecs) },
    invoke: { value: refuse },
    explain: { value: refuse },
    graph: { get: refuse },
    closure: { get: refuse },
  }) as unknown as Signature;
}
