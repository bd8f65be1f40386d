/** Restores a checkpoint: it checks all, then reads all, and only then assigns. */
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { formatType, sameType } from "../../abstract/tensor-type.js";
import { zerosLike } from "../../ops/array/creation.js";
import { randomState } from "../../ops/random/state.js";
import { listOf, quote } from "../../proto/names.js";
import { BundleReader } from "../bundle/reader.js";
import { fileError } from "../file-system/errors.js";
import { type Holder, variablesIn } from "./holders.js";
import type { RestoreOptions, RestoreReport } from "./index.js";
import { locateCheckpoint } from "./location.js";
import { type Assignment, Match } from "./match.js";
import { isBookkeeping, RANDOM_STATE_KEY, readObjectGraph, VALUE_SUFFIX } from "./object-graph.js";

const MAX_LISTED = 50;

type Found = Assignment & { readonly key: string };

function misfitsOf(bundle: BundleReader, found: readonly Found[]): string[] {
  return found.flatMap(({ path, key, type }) => {
    const stored = bundle.typeOf(key);
    if (sameType(stored, type)) return [];
    return `${quote(path)} is ${formatType(type)} but was saved as ${formatType(stored)}`;
  });
}

function line(title: string, items: readonly string[], remedy: string): string {
  if (items.length === 0) return "";
  return `\n  ${title}: ${listOf(items, String, MAX_LISTED)}. ${remedy}`;
}

export async function readCheckpoint(
  path: string,
  holders: readonly Holder[],
  { allowMissing, allowExtra, randomState: takesRandomState = true }: RestoreOptions,
): Promise<RestoreReport> {
  const bundle = await BundleReader.open(await locateCheckpoint(path));
  const names = new Set(bundle.names);
  const { assignments, resets, ignoredKeys } = new Match(
    holders,
    await readObjectGraph(bundle),
    names,
  );
  const found = assignments.filter((each): each is Found => each.key !== undefined);
  const used = new Set([...ignoredKeys, ...found.map(({ key }) => key)]);
  const missing = assignments.filter(({ key }) => key === undefined).map(({ path }) => path);
  const extra = [...names]
    .filter((key) => !used.has(key) && !isBookkeeping(key))
    .map((key) => key.replace(VALUE_SUFFIX, ""));

  if (takesRandomState && names.has(RANDOM_STATE_KEY)) {
    const state = randomState();
    const assign: Found["assign"] = (stored) => state.assign(stored);
    found.push({ path: state.name, key: RANDOM_STATE_KEY, type: state.type, assign });
  }
  // If nothing fits, the options would only hide a wrong path or a wrong structure.
  const isPartial = missing.length < assignments.length;
  const refused = (keys: string[], isAllowed?: boolean): string[] =>
    isAllowed && isPartial ? [] : keys.map(quote);
  const remedy = (text: string): string => (isPartial ? text : "Hold them as they were saved.");
  const problems =
    line("Missing from it", refused(missing, allowMissing), remedy("allowMissing skips them.")) +
    line("Extra in it", refused(extra, allowExtra), remedy("allowExtra skips them.")) +
    line("Of another shape or dtype", misfitsOf(bundle, found), "Leave them out of the root.");
  if (problems) {
    const summary = "the checkpoint does not fit these variables, and none was changed.";
    throw fileError("INVALID_ARGUMENT", bundle.prefix, summary + problems);
  }

  const values: EagerTensor[] = [];
  for (const { key } of found) values.push(await bundle.read(key));
  // This fails for a variable that was disposed of.
  for (const { handle } of holders.flatMap(variablesIn)) void handle.payload;
  found.forEach(({ assign }, i) => {
    assign(values[i]);
    values[i].dispose();
  });
  for (const slot of resets) slot.assign(zerosLike(slot));
  return { missing, extra };
}
