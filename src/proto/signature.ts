/** A function as a model serves it: with a key for each tensor that it takes and gives. */
import { describeValue, invalid } from "../abstract/errors.js";
import { formatType, type TensorType } from "../abstract/tensor-type.js";
import { Closure, type ConcreteFunction } from "../tracing/concrete-function.js";
import type { TensorKeys } from "../tracing/tensor-keys.js";
import { quote } from "./names.js";

export type AnyConcreteFunction = ConcreteFunction<never, unknown>;

export function closureOf(fn: AnyConcreteFunction): Closure {
  if (fn?.closure instanceof Closure) return fn.closure;
  if (typeof fn === "function" && "concrete" in fn) {
    throw invalid(
      "a traced function has a graph for each kind of arguments. Choose one with " +
        "its concrete(), as in fn.concrete(tf.spec([null, 784])).",
    );
  }
  throw invalid(
    `expected a concrete function, but got ${describeValue(fn)}. ` +
      "Make one with trace(fn).concrete(tf.spec(…)).",
  );
}

export interface KeyedClosure extends TensorKeys {
  readonly closure: Closure;
}

function check(role: string, keys: readonly string[], types: readonly TensorType[]): void {
  const seen = new Set<string>();
  keys.forEach((key, i) => {
    if (key === "" || seen.has(key)) {
      throw invalid(`each ${role} needs a name of its own, but ${quote(key)} is none. Rename one.`);
    }
    seen.add(key);
    if (types[i].dtype !== "variant" && types[i].dtype !== "resource") return;
    throw invalid(
      `the ${role} ${quote(key)} is ${formatType(types[i])}, which a model cannot take or give. ` +
        "Use plain tensors: stack() a list.",
    );
  });
}

export function withKeys(fn: AnyConcreteFunction): KeyedClosure {
  const closure = closureOf(fn);
  const { inputKeys, outputKeys } = fn.keys?.() ?? {
    inputKeys: closure.parameters.map(({ name }) => name),
    outputKeys: fn.outputs.map((_, i) => `output_${i}`),
  };
  check("input", inputKeys, closure.graph.parameterTypes);
  check("output", outputKeys, closure.graph.resultTypes);
  if (outputKeys.length > 0) return { closure, inputKeys, outputKeys };
  throw invalid(`${closure.graph.name} returns no tensor, but a model must. Return one.`);
}
