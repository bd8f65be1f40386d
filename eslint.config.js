import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

/** The folders of `src/`, lowest first. Each imports only from the rows above its own. */
const LAYERS = [
  ["abstract"],
  ["metrics"],
  ["kernel-ir"],
  ["ops"],
  ["tracing"],
  ["transforms"],
  ["lowering"],
  ["wasm-kernels", "webgpu"],
  ["runtime"],
  ["proto"],
  ["training"],
  ["formats"],
  ["libtensorflow", "debugging"],
  ["autograph", "standalone", "portable"],
  ["cli"],
];
const DEVICES = ["wasm-kernels", "webgpu"];

function layerRule(folder, row) {
  const higher = LAYERS.slice(row).flat();
  // Devices know kernels, not ops, and only src/index.ts wires a device in.
  // A standalone module does so too: it is made of the CPU device.
  const devices = folder === "standalone" ? ["webgpu"] : DEVICES;
  const apart = DEVICES.includes(folder) ? ["ops", "tracing", "transforms"] : devices;
  const banned = [...higher, ...apart].filter((other) => other !== folder);
  const pattern = {
    regex: `^(\\.\\./)+(${banned.join("|")})/`,
    message: `src/${folder} may not import this layer: see docs/architecture.md.`,
  };
  return {
    files: [`src/${folder}/**`],
    rules: { "no-restricted-imports": ["error", { patterns: [pattern] }] },
  };
}

export default defineConfig(
  globalIgnores(["**/dist/", "**/build/"]),
  js.configs.recommended,
  typescript.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ["src/**"],
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
    },
  },
  LAYERS.flatMap((folders, row) => folders.map((folder) => layerRule(folder, row))),
);
