import { asyncApi } from "../abstract/public.js";
import { checkPath } from "./file-system/file-system.js";
import type { LoadOptions, Model } from "./model.js";

/**
 * Reads a SavedModel, a frozen GraphDef or a TF.js graph model, which it tells apart by their
 * content. With `inputs` or `outputs`, the one signature `serving_default` runs between those.
 */
export const load = asyncApi(
  "load",
  "path, { inputs, outputs, tags }",
  (path: string | URL, options: LoadOptions = {}): Promise<Model> => {
    const checked = checkPath(path);
    return import("./load-model.js").then(({ loadModel }) => loadModel(checked, options));
  },
);
