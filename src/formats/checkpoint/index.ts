/** The public functions of checkpoints. */
import { asyncApi } from "../../abstract/public.js";
import { randomState } from "../../ops/random/state.js";
import { checkPath } from "../file-system/file-system.js";
import { withSnapshot } from "../snapshot.js";
import { holdersOf, variablesIn } from "./holders.js";

/** How `restoreCheckpoint` treats a checkpoint that fits only in part. */
export interface RestoreOptions {
  /** Lets variables that the checkpoint lacks keep their values. */
  allowMissing?: boolean;
  /** Lets the checkpoint hold tensors that no variable takes. */
  allowExtra?: boolean;
  /** Whether random draws go on from where they were at the save. The default is true. */
  randomState?: boolean;
}

/** What `allowMissing` and `allowExtra` let pass, by path. */
export interface RestoreReport {
  readonly missing: string[];
  readonly extra: string[];
}

/**
 * Writes the variables and optimizers in `root`, as they are at the call, and the random state, as a
 * TensorFlow checkpoint. `path` is the prefix of its files, or a folder. Gives the prefix.
 */
export const saveCheckpoint = asyncApi(
  "saveCheckpoint",
  "path, root",
  (path: string | URL, root: object): Promise<string> => {
    const [checked, holders] = [checkPath(path), holdersOf(root)];
    return withSnapshot([...holders.flatMap(variablesIn), randomState()], async (values) =>
      (await import("./write.js")).writeCheckpoint(checked, holders, values),
    );
  },
);

/**
 * Sets the variables and optimizers in `root` from a checkpoint, or from the latest in a folder. If
 * any is missing, extra, misshapen or damaged, it reports them all and changes none.
 */
export const restoreCheckpoint = asyncApi(
  "restoreCheckpoint",
  "path, root, { allowMissing, allowExtra, randomState }",
  (path: string | URL, root: object, options: RestoreOptions = {}): Promise<RestoreReport> => {
    const [checked, holders] = [checkPath(path), holdersOf(root)];
    return import("./restore.js").then((code) => code.readCheckpoint(checked, holders, options));
  },
);
