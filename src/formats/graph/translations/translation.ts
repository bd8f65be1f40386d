/**
 * A translation gives an op that only files hold its meaning in terms of tracefn's ops. What it
 * records then fuses, differentiates and exports like anything else.
 */
import type { Attrs, Effect } from "../../../abstract/attrs.js";
import type { Tensor } from "../../../abstract/tensor.js";
import type { AttrSchema, AttrsOf } from "../../../ops/core/attr.js";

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

export function findTranslation(op: string): Translation | undefined {
  return translations.get(op);
}

export function translatedOps(): string[] {
  return [...translations.keys()];
}
