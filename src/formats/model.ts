/** What `load` gives. */
import type { TensorSpec } from "../abstract/tensor-type.js";
import type { Tensor } from "../abstract/tensor.js";
import type { TensorLike } from "../ops/core/call.js";
import type { Variable } from "../ops/state/variable.js";
import type { ConcreteFunction } from "../tracing/concrete-function.js";

export type ModelFormat = "SavedModel" | "GraphDef" | "TF.js" | "FunctionDefLibrary";

/** One function of a model, from tensors by name to tensors by name. */
export interface Signature extends ConcreteFunction<
  [inputs?: Readonly<Record<string, TensorLike>>],
  Record<string, Tensor>
> {
  /** `inputs` by name, in the same order. */
  readonly inputSpecs: Readonly<Record<string, TensorSpec>>;
  /** `outputs` by name, in the same order. Without a trace, they are what the file declares. */
  readonly outputSpecs: Readonly<Record<string, TensorSpec>>;
  /** The ops that it needs and tracefn lacks. */
  readonly unsupportedOps: readonly string[];
  /** Why it cannot run, if it cannot. A call then throws this. */
  readonly error: Error | undefined;
}

export interface Model {
  readonly format: ModelFormat;
  readonly signatures: Readonly<Record<string, Signature>>;
  /** Those that the signatures use. Assigning to one changes what they compute. */
  readonly variables: Variable[];
  /** The `variables` that training should change. */
  readonly trainableVariables: Variable[];
  /** How many nodes of each op the signatures need, as the file spells them. */
  readonly opCounts: Readonly<Record<string, number>>;
  /** The tags of the graph that was loaded from a SavedModel. */
  readonly tags: readonly string[];
  /** The path of each of a SavedModel's asset files, by its name. */
  readonly assets: Readonly<Record<string, string>>;
}

export interface LoadOptions {
  /**
   * The tensors to feed, as `"node"` or `"node:1"`; what lies upstream of them is left out. Give
   * an object to state their specs too. The default is the graph's placeholders.
   */
  inputs?: readonly string[] | Readonly<Record<string, TensorSpec>>;
  /** The tensors to compute. The default is what the model declares, or else what no node reads. */
  outputs?: readonly string[];
  /** Chooses among the graphs of a SavedModel. The default is its only one, or `["serve"]`. */
  tags?: readonly string[];
}
