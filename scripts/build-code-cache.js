// Saves V8's bytecode for the library, after some use of it: see cacheable-library.js.
import fs from "node:fs";
import vm from "node:vm";

const folder = new URL("../dist/bundle/", import.meta.url);
for (const name of fs.readdirSync(folder)) {
  if (name.endsWith(".cache")) fs.rmSync(new URL(name, folder));
}

// The library's loader finds an empty cache wherever it looks for one, and so makes a script.
const scripts = new Map();
const { existsSync } = fs;
let cache;
fs.existsSync = (path) => {
  if (String(path).endsWith(".cache")) fs.writeFileSync((cache = path), "");
  return existsSync(path);
};
vm.Script = class extends vm.Script {
  constructor(source, { filename }) {
    super(source, { filename });
    scripts.set(cache, this);
  }
};

process.env.TRACEFN_CACHE_DIR = "off";
const tf = await import("../dist/bundle/index.js");
const x = tf.tensor([[1, 2]]);
x.add(x).dataSync();
tf.trace((x) => x.matmul(tf.tensor([[1], [2]])).relu())(x).toArray();
for (const [file, script] of scripts) fs.writeFileSync(file, script.createCachedData());
