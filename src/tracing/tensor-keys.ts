/** What a model calls the tensors that a traced function takes and gives. */
import { mapLeaves, type Path } from "../abstract/nest.js";
import { TensorSpec } from "../abstract/tensor-type.js";
import type { Recording } from "./record.js";

/** In the order of the flat arguments and results. */
export interface TensorKeys {
  readonly inputKeys: readonly string[];
  readonly outputKeys: readonly string[];
}

const PARAMETER_LIST = /^(?:([\w$]+)\s*=>|[^(]*\(([^]*))/;

/** The names in the function's source, up to the first that is not a plain one. */
function parameterNamesOf(fn: CallableFunction): string[] {
  const [, lone, list = ""] = PARAMETER_LIST.exec(Function.prototype.toString.call(fn)) ?? [];
  const matches = list.matchAll(/\s*([A-Za-z]\w*)\s*(?:,|(?=[=)]))/gy);
  return lone ? [lone] : Array.from(matches, ([, name]) => name);
}

/** An object's keys say enough. What is not in an object goes by `name`. */
function keyFor(path: Path, name: string): string {
  return (typeof path[0] === "string" ? path : [name, ...path]).join("_");
}

/** `args` has a spec for each tensor. */
export function tensorKeysOf(
  fn: CallableFunction,
  args: readonly unknown[],
  recording: Recording,
): TensorKeys {
  const names = parameterNamesOf(fn);
  const inputKeys: string[] = [];
  mapLeaves(args, (leaf, [index, ...path]) => {
    const name = names[Number(index)] ?? `arg${index}`;
    if (leaf instanceof TensorSpec) inputKeys.push(keyFor(path, name));
  });
  const paths = recording.resultPaths();
  return { inputKeys, outputKeys: paths.map((x) => keyFor(x.length > 0 ? x : [0], "output")) };
}
