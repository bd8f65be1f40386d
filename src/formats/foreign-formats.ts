/** Recognises the files that people take for a model that tracefn reads. */

const KERAS_REMEDY = 'In Python, load it and call model.export("folder"), and load that folder.';

/** By their first bytes, read as Latin-1. */
/* eslint-disable no-control-regex -- these are binary signatures */
const SIGNATURES: readonly (readonly [RegExp, string])[] = [
  [/^\x89HDF\r\n/, `this is a Keras HDF5 file (.h5), which holds no graph. ${KERAS_REMEDY}`],
  [
    /^PK\x03\x04.*(metadata\.json|config\.json|model\.weights)/s,
    `this is a Keras archive (.keras), which holds no graph. ${KERAS_REMEDY}`,
  ],
  [
    /^(PK\x03\x04.*data\.pkl|\x80[\x02-\x05])/s,
    "this is a Python pickle, such as PyTorch writes. Convert the model to a SavedModel.",
  ],
  [
    /^(PK\x03\x04.*\.npy|\x93NUMPY|.{4}\0{4}\{\s*")/s,
    "this is a file of arrays (NumPy or safetensors), which holds no graph.",
  ],
  [/^PK\x03\x04/, "this is a zip archive. Unpack it, or if it is a Keras model, export that."],
  [/^(\x1f\x8b|.{257}ustar)/s, "this is a gzip or tar archive. Unpack it first."],
  [/^.{4}TFL3/s, "this is a TensorFlow Lite model. Load the SavedModel that it was made from."],
  [/^GGUF/, "this is a GGUF file, which holds no TensorFlow graph."],
  // An IR version, and then any later field but the message that a SavedModel has there.
  [
    /^\x08[\x02-\x1f]|^\x08\x01(\x12[\0-\x7f][a-z]|[\x1a\x22\x28\x32\x3a])/i,
    "this is an ONNX model, which tracefn does not read. Convert it to a SavedModel.",
  ],
];
/* eslint-enable no-control-regex */

/** What a table such as a checkpoint's index ends in. */
const TABLE_MAGIC = "57fb808b247547db";

/** What the file is and what to do about it, if it is of a format that `load` does not read. */
export function describeForeign(bytes: Uint8Array, text: string | undefined): string | undefined {
  if (bytes.length === 0) return "the file is empty.";
  const checkpoint = "this belongs to a checkpoint, which holds no graph. Load a SavedModel.";
  if (text !== undefined) {
    if (/^\s*</.test(text)) return "this is HTML or XML, perhaps a page in place of a download.";
    return text.startsWith("model_checkpoint_path") ? checkpoint : undefined;
  }
  if (Buffer.from(bytes.subarray(-8)).toString("hex") === TABLE_MAGIC) return checkpoint;
  const head = Buffer.from(bytes.subarray(0, 512)).toString("latin1");
  return SIGNATURES.find(([pattern]) => pattern.test(head))?.[1];
}
