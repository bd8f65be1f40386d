/** The public function that writes a SavedModel. */
import { describeValue, invalid } from "../../abstract/errors.js";
import { isPlainObject } from "../../abstract/nest.js";
import { asyncApi } from "../../abstract/public.js";
import { Variable } from "../../ops/state/variable.js";
import { capturedVariables } from "../../proto/freeze.js";
import { quote, within } from "../../proto/names.js";
import { type AnyConcreteFunction, type KeyedClosure, withKeys } from "../../proto/signature.js";
import { checkPath } from "../file-system/file-system.js";
import { withSnapshot } from "../snapshot.js";

/** What `save` writes. */
export interface SaveOptions {
  /** Concrete functions by name. Servers look for `serving_default`. */
  signatures: Readonly<Record<string, AnyConcreteFunction>>;
}

function checkSignatures(signatures: SaveOptions["signatures"]): Map<string, KeyedClosure> {
  if (!isPlainObject(signatures) || Object.keys(signatures).length === 0) {
    throw invalid(
      `signatures must name at least one function, but is ${describeValue(signatures)}. ` +
        "Pass { signatures: { serving_default: traced.concrete(…) } }.",
    );
  }
  return new Map(
    Object.entries(signatures).map(([name, fn]) => {
      if (name === "") throw invalid("a signature needs a name, such as serving_default.");
      const place = (): string => `the signature ${quote(name)}`;
      return [name, within(place, () => withKeys(fn))];
    }),
  );
}

/**
 * Writes a SavedModel, with the variables that its signatures use as they are at the call. It
 * replaces a SavedModel in `folder` only once the new one is whole, and nothing else.
 */
export const save = asyncApi(
  "save",
  "folder, { signatures }",
  (folder: string | URL, options: SaveOptions): Promise<void> => {
    const [path, signatures] = [checkPath(folder), checkSignatures(options?.signatures)];
    const captures = [...signatures.values()].flatMap(({ closure }) => capturedVariables(closure));
    return withSnapshot(
      captures.map(({ handle }) => Variable.ofHandle(handle)),
      async (values) => (await import("./write.js")).writeSavedModel(path, signatures, values),
    );
  },
);
