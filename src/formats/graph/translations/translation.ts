/**
 * A translation gives an op that only files hold its meaning in terms of tracefn's ops. What it
 * records then fuses, differentiates and exports like anything else.
 */
import type { Attrs, Effect } from "../../../abstract/attrs.js";
import { currentContext } from "../../../abstract/context.js";
import { TraceFnError } from "../../../abstract/errors.js";
import type { Tensor } from "../../../abstract/tensor.js";
import type { AttrSchema, AttrsOf } from "../../../ops/core/attr.js";
import { findForeignOp, type Op } from "../../../ops/core/op.js";
import { isList } from "../../../ops/core/signature.js";

export interface Translation<S extends AttrSchema = AttrSchema, A = Attrs> {
  /** How many it takes at least. */
  readonly inputs: number;
  /** Their names, if there are several. */
  readonly outputs?: readonly string[];
  readonly attrs: S;
  readonly effect?: Effect;
  run(inputs: readonly Tensor[], attrs: A): Tensor | readonly Tensor[];
}

const translations = new Map<string, Translation>();

/** `names` are those of ops that differ in nothing that matters here. */
export function translate<const S extends AttrSchema = Record<never, never>>(
  names: string | readonly string[],
  definition: Omit<Translation<S, AttrsOf<S>>, "attrs"> & { readonly attrs?: S },
): void {
  const translation = { ...definition, attrs: definition.attrs ?? {} } as Translation<
    S,
    never
  > as Translation;
  for (const name of [names].flat()) translations.set(name, translation);
}

/** Loading restores no state but variables, and gives an op no functions and one list at most. */
function standsAlone({ effect, inputs, outputs, attrs }: Op): boolean {
  return (
    effect === "none" &&
    [...inputs, ...outputs].every(({ type }) => type !== "resource") &&
    Object.values(attrs).every(({ kind }) => kind !== "func") &&
    (outputs.length === 1 || !outputs.some(isList))
  );
}

/** Under one of TensorFlow's devices, an op that only it has stays what it is. */
function foreignTranslation(name: string): Translation | undefined {
  try {
    const op = findForeignOp(name);
    if (op === undefined || !standsAlone(op)) return undefined;
    return {
      inputs: 0,
      outputs: op.outputs.map((output) => output.name),
      attrs: op.attrs,
      run: (inputs, attrs) => currentContext().execute(name, inputs, attrs),
    };
  } catch (error) {
    // It needs a dtype that tracefn lacks, and is then listed with the other unknown ops.
    if (error instanceof TraceFnError) return undefined;
    throw error;
  }
}

export function findTranslation(op: string): Translation | undefined {
  return translations.get(op) ?? foreignTranslation(op);
}

export function translatedOps(): string[] {
  return [...translations.keys()];
}
