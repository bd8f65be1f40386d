/** The public functions of files of tensors. */
import { isDense } from "../../abstract/dtype.js";
import { type Cell, EagerTensor } from "../../abstract/eager-tensor.js";
import { describeValue, invalid } from "../../abstract/errors.js";
import { isPlainObject } from "../../abstract/nest.js";
import { asyncApi } from "../../abstract/public.js";
import { formatType } from "../../abstract/tensor-type.js";
import { Tensor } from "../../abstract/tensor.js";
import { Variable } from "../../ops/state/variable.js";
import { quote } from "../../proto/names.js";
import { checkPath } from "../file-system/file-system.js";

/** A handle of its own on the value now, which neither an assignment nor `dispose` can reach. */
function valueOf(tensor: Tensor, what: string): EagerTensor {
  const value = tensor instanceof Variable ? (tensor.handle.payload as Cell).settledValue : tensor;
  if (value instanceof EagerTensor && isDense(value.dtype)) return value.alias();
  const kind = value instanceof EagerTensor ? "" : "symbolic ";
  const found =
    value instanceof Tensor ? `a ${kind}${formatType(value.type)}` : describeValue(value);
  throw invalid(`${what} must be a tensor that has numbers or bools, but is ${found}.`);
}

/** The tensor in a `.npy` file, or the only one in any file that `loadTensors` reads. */
export const loadTensor = asyncApi("loadTensor", "path", (path: string | URL): Promise<Tensor> => {
  const checked = checkPath(path);
  return import("./files.js").then(({ readTensor }) => readTensor(checked));
});

/** The tensors in a `.npz` or safetensors file, or in a checkpoint, by name. */
export const loadTensors = asyncApi(
  "loadTensors",
  "path",
  (path: string | URL): Promise<Record<string, Tensor>> => {
    const checked = checkPath(path);
    return import("./files.js").then(async ({ readTensors }) =>
      Object.fromEntries(await readTensors(checked)),
    );
  },
);

/** Writes a tensor as a `.npy` file. */
export const saveTensor = asyncApi(
  "saveTensor",
  "path, tensor",
  (path: string | URL, tensor: Tensor): Promise<void> => {
    const [checked, value] = [checkPath(path), valueOf(tensor, "the second argument")];
    return import("./files.js")
      .then(({ writeTensor }) => writeTensor(checked, value))
      .finally(() => value.dispose());
  },
);

/** Writes tensors by name, as `.npz` or `.safetensors`: the path's end says which. */
export const saveTensors = asyncApi(
  "saveTensors",
  "path, tensors",
  (path: string | URL, tensors: Readonly<Record<string, Tensor>>): Promise<void> => {
    const checked = checkPath(path);
    if (!isPlainObject(tensors)) {
      throw invalid(`expected an object of tensors by name, but got ${describeValue(tensors)}.`);
    }
    const values = new Map(
      Object.entries(tensors).map(([key, x]) => [key, valueOf(x, quote(key))]),
    );
    return import("./files.js")
      .then(({ writeTensors }) => writeTensors(checked, values))
      .finally(() => values.forEach((value) => value.dispose()));
  },
);
