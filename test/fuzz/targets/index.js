/**
 * Each target is exported under its name by its `file`, and has:
 * - `seeds()`: valid inputs, as trees that `mutate.js` can change
 * - `prepare(input)`, optionally: makes files of an input, with the right lengths and checksums
 * - `run(prepared)`: gives them to the library
 * - `words`, optionally: what to insert into its texts
 *
 * Coverage is reported of the modules in `covers`.
 */
export const TARGETS = {
  tensorProto: { file: "graphs", covers: /^proto\/(tensor|type)-proto/ },
  functionDef: { file: "graphs", covers: /^proto\/(read-|import|attr-proto|keep|order)/ },
  debugInfo: { file: "graphs", covers: /^proto\/debug-info/ },
  graphDef: { file: "graphs", covers: /^formats\/(graph\/[\w-]+\.js|signature)/ },
  graphText: { file: "graphs", covers: /^formats\/(graph\/encodings|read-source|foreign)/ },
  savedModel: { file: "models", covers: /^formats\/saved-model\/(re|collections)/ },
  checkpoint: { file: "models", covers: /^formats\/(bundle\/[^w]|checkpoint\/(lo|ma|re))/ },
  modelJson: { file: "models", covers: /^formats\/tfjs\// },
  npy: { file: "arrays", covers: /^formats\/arrays\/npy/ },
  npz: { file: "arrays", covers: /^formats\/arrays\/npz/ },
  safetensors: { file: "arrays", covers: /^formats\/arrays\/safetensors/ },
  csv: { file: "texts", covers: /^cli\/inputs\/(csv|numbers)/ },
  json: { file: "texts", covers: /^cli\/inputs\/json/ },
  einsum: { file: "texts", covers: /^ops\/linalg\/(einsum|equation|contraction)/ },
  index: { file: "texts", covers: /^ops\/indexing\/(at|selection|strided-slice)/ },
  deviceName: { file: "texts", covers: /^(runtime\/engine|libtensorflow\/provider)/ },
  clusterSpec: { file: "texts", covers: /^libtensorflow\/cluster\/spec/ },
  path: { file: "texts", covers: /^formats\/file-system\/(glob|path|memory)/ },
  kernelCache: { file: "texts", covers: /^wasm-kernels\/kernel-cache/ },
  op: { file: "ops", covers: /^ops\// },
  translation: { file: "ops", covers: /^formats\/graph\/translations\// },
};
